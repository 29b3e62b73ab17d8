package outline

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
	"revalidate/internal/region/syntax"
)

// These words stand for what some code can do beyond naming things.
const (
	anyName     = "#any name"     // it uses a macro whose source is not known, and which may make up names
	unknownDocs = "#unknown docs" // it has documentation that is not written as a comment
	anyByte     = "#any byte"     // it may read source or line numbers, or run code that is not counted
	process     = "#process"      // it may change something for the whole process
)

const (
	builtinMacros = "assert assert_eq assert_ne cfg column compile_error concat dbg debug_assert debug_assert_eq debug_assert_ne env eprint eprintln file " +
		"format format_args include_bytes include_str line macro_rules matches module_path option_env panic print println stringify thread_local todo try " +
		"unimplemented unreachable vec write writeln addr_of addr_of_mut offset_of pin ready"
	builtinAttributes = "allow bench cfg clippy cold coverage default deny deprecated diagnostic doc expect export_name feature forbid " +
		"global_allocator ignore inline link link_name link_section macro_export macro_use must_use no_main no_mangle no_std non_exhaustive panic_handler path " +
		"recursion_limit repr rustfmt should_panic target_feature test track_caller type_length_limit unsafe used warn crate_name crate_type"
	builtinDerives = "Clone Copy Debug Default Eq Hash Ord PartialEq PartialOrd ( ) ,"
	// processChangers are the functions of the standard library that change the process, and the names under which libraries install themselves.
	processChangers = "set_var remove_var set_current_dir set_hook take_hook set_logger set_boxed_logger set_max_level set_global_default set_handler " +
		"set_override unset_override init try_init install install_default build_global"
	plainTypes = "& ' 'static static [ ] ( ) , ; str bool char u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64"
)

// tokens collects those of some nodes, and apart from them the doc comments.
type tokens struct {
	tree *syntax.Tree
	list []string
	docs string
}

func isDoc(comment string) bool {
	return slices.ContainsFunc([]string{"///", "//!", "/**", "/*!"}, func(mark string) bool { return strings.HasPrefix(comment, mark) })
}

// add leaves out one node. A macro sees doc comments and spaces, so in its arguments they count.
func (t *tokens) add(n, except *syntax.Node, inMacro bool) {
	switch {
	case n == except:
	case n.IsComment():
		if text := t.tree.Text(n); isDoc(text) {
			if t.docs += text; inMacro {
				t.list = append(t.list, text)
			}
		}
	case n.Type == syntax.Unparsed:
		t.list = append(t.list, t.tree.Text(n), anyByte)
	case len(n.Children) == 0 || strings.HasSuffix(n.Type, "_literal") && n.Type != "negative_literal":
		t.list = append(t.list, t.tree.Text(n))
	default:
		end := n.Start
		inMacro = inMacro || strings.HasPrefix(n.Type, "token_")
		for _, child := range append(slices.Clip(n.Children), &syntax.Node{Type: "comment", Start: n.End, End: n.End}) {
			// The grammar has no node for a few tokens.
			if gap := string(t.tree.Source[end:max(end, child.Start)]); strings.TrimSpace(gap) != "" || inMacro && gap != "" && !child.IsComment() {
				t.list = append(t.list, strings.TrimSpace(gap))
			}
			t.add(child, except, inMacro)
			end = child.End
		}
	}
}

func partOf(list []string, context ...string) Part {
	return Part{depgraph.SumFields(slices.Concat(list, context)...), mentions(list)}
}

var roughToken = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pN_]+|::|\.rs"|\S`) })

// examplesIn returns the part for a doc comment, which is empty if that has no block of code.
func examplesIn(docs string) Part {
	if !slices.ContainsFunc([]string{"```", "~~~", "    ", "\t"}, func(mark string) bool { return strings.Contains(docs, mark) }) {
		return Part{}
	}
	return Part{depgraph.SumFields(docs), mentions(roughToken().FindAllString(docs, -1))}
}

func withoutSpaces(list []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(token string) bool { return token == "" })
}

var (
	namesSource = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.rs(:\d|"#*$)`) })
	seesLines   = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(^| )((line|column|file) !|Location :: caller|\. location \( \)|Backtrace ::|fork \( \)|\[ coverage \()`)
	})
)

// mentions returns the words of some tokens, sorted. Those in strings count, since a format string or an attribute can name things.
func mentions(list []string) []string {
	list = withoutSpaces(list)
	at := func(i int) string {
		if i < 0 || i >= len(list) {
			return ""
		}
		return list[i]
	}
	words := map[string]bool{anyByte: seesLines().MatchString(strings.Join(list, " "))}
	for i, token := range list {
		switch {
		case token == anyByte, namesSource().MatchString(token) && at(i-2) != "path":
			words[anyByte] = true
		case token == "[" && (at(i-1) == "#" || at(i-1) == "!" && at(i-2) == "#"):
			words[anyName] = words[anyName] || isForeign(list[i+1:])
		case token == "doc" && at(i+1) == "=":
			words[unknownDocs] = true
		case at(i+1) == "!" && outline.InList("( [ {", at(i+2)) && token[0] == '$': // a macro that was given as an argument
			words[anyName] = true
		case at(i+1) == "!" && outline.InList("( [ {", at(i+2)) && isName(token) && !outline.InList("if while match return in else break", token):
			words[token+"!"] = true
			words[anyName] = words[anyName] || at(i-1) == "::" && !outline.InList("std core alloc crate $crate self super mem ptr", at(i-2))
			continue
		case at(i-1) == "static" && at(i-2) != "'" || at(i-2) == "static" && outline.InList("mut ref", at(i-1)) && at(i+1) == ":":
			continue
		}
		for word := range syntax.Words([]byte(token)) {
			if name := strings.TrimSuffix(string(word), "$"); name != "" && !isNumber(name) { // a format string can have "width$"
				words[name] = true
			}
		}
		words[process] = words[process] || outline.InList(processChangers, token) && at(i-1) != "fn" && at(i+1) == "("
	}
	var sorted []string
	for word, mentioned := range words {
		if mentioned {
			sorted = append(sorted, word)
		}
	}
	slices.Sort(sorted)
	return sorted
}

// isOtherMacro reports whether a word is the name of a macro that the standard library does not have.
func isOtherMacro(word string) bool {
	name, isMacro := strings.CutSuffix(word, "!")
	return isMacro && !outline.InList(builtinMacros, name)
}

func isNumber(token string) bool { return token[0] >= '0' && token[0] <= '9' }

func isName(token string) bool {
	for word := range syntax.Words([]byte(token)) {
		return len(word) == len(token) && token[0] != '$'
	}
	return false
}

// isForeign reports whether the attribute that some tokens begin with may be a macro.
func isForeign(list []string) bool {
	if len(list) == 0 {
		return false
	}
	depth := 0
	for i, token := range list[1:] {
		depth += map[string]int{"(": 1, "[": 1, ")": -1, "]": -1}[token]
		switch {
		case depth <= 0:
			return !outline.InList(builtinAttributes+" derive cfg_attr ) ]", list[0]) || list[1] == "::" && !outline.InList("clippy rustfmt diagnostic", list[0])
		case list[0] == "derive" && !outline.InList(builtinDerives, token), list[0] == "cfg_attr" && depth == 1 && token == "," && isForeign(list[i+2:]):
			return true
		}
	}
	return false
}

// staticsIn returns the names of the static variables in some tokens, apart from those whose type cannot change.
func staticsIn(list []string) (names []string) {
	list = withoutSpaces(list)
	for i, token := range list {
		rest := list[i+1:]
		if token != "static" || i > 0 && list[i-1] == "'" || len(rest) < 3 {
			continue
		}
		if outline.InList("mut ref", rest[0]) && rest[2] == ":" {
			names = append(names, rest[1])
		} else if end := slices.Index(rest, "="); rest[1] == ":" && (end < 2 || slices.ContainsFunc(rest[2:end], func(t string) bool { return !outline.InList(plainTypes, t) && !isNumber(t) })) {
			names = append(names, rest[0])
		}
	}
	return names
}
