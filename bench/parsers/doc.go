// Command parsers counts, by language, the source files in some checkouts that get no syntax tree.
//
//	go run ./bench/parsers -list -skip 'node_modules|rustc_fixtures|fixtures/.*(syntax-error|broken|fatal-error|failing\.js)' CHECKOUT...
//
// The pattern leaves out installed packages and fixtures that are broken on purpose. The workarounds for the grammars'
// gaps were written against 31 projects, among them zustand, Effect, Svelte, typeshed, Cargo and Bevy. The published run
// had nine others: Vitest, ESLint, Polars, Nushell, libuv, Ninja, Jekyll, Serilog and Gson.
package main
