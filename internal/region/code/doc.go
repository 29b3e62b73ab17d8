// Package code divides source code into the symbols that it declares: Go with the standard library's parser, and
// other languages with package syntax. It touches no file, clock or variable.
//
// # What a symbol covers
//
// A symbol covers its declaration, with its decorators and adjoining comments, and what gives that its meaning in the
// rest of the file:
//
//   - the headers around it, such as its class's bases, an if or #ifdef, a namespace, or Go's build constraints;
//   - the imports that name one of its words;
//   - whatever assigns it or a part of it, including any exec or write to globals();
//   - for a list or an object, whatever could change it in place, such as a method call, an alias or a return;
//   - for a function or class of Python, JavaScript or Ruby, the calls that are given it when the file loads;
//   - the callers of a function that is covered for one of these reasons, and the variables that all these read.
//
// Names are matched by spelling, so a symbol may cover more than it needs. Past about a thousand statements it covers
// the whole file. Declarations of one name share a region, as overloads do. In Go a method is no part of its type, all
// init functions share #init, and blank declarations share #_. In Rust a type includes its impl blocks. Namespaces of
// C++ and C# are no part of a name.
//
// In JavaScript, TypeScript and Rust, a file with a syntax error keeps its symbols if the error lies in a function's
// body, an argument list or the like, and the brackets and quotes there still pair up.
package code
