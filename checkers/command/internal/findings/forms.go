package findings

import (
	"slices"
	"strconv"
	"strings"

	"revalidate/depgraph"
)

// In these patterns a number has at most nine digits, which fit any int.
var (
	// position matches the line and column after a file's name. In parentheses, the end of a range may follow them.
	position = lazy(`^(?::(\d{1,9}):(?:(\d{1,9})(?::| - |$))?|\((\d{1,9})(?:,(\d{1,9})(?:,\d{1,9}){0,2})?\) ?:)`)
	// endsInHour matches text that ends in the hour, or the hour and minute, of a time of day.
	endsInHour = lazy(`(?:^|[ \t[(:="]|\dT)\d\d?$`)
	hasTime    = lazy(`\d:\d`)

	stylishRow        = lazy(`^(\d{1,9}):(\d{1,9})(  .*)`)
	shellcheckHeading = lazy(`^In (.+) line (\d{1,9}):$`)
	pythonFrame       = lazy(`^File "(.*?)", line (?:(\d{1,9})(?:\D|$))?`)
)

// locate reads a line that starts with a place, in any of these forms:
//
//	file:line:column: message    file:line: message    file:line:text
//	file(line,column): message   file(line): message   file:line:column - message
func locate(text string) (depgraph.Finding, bool) {
	for i := 1; i < len(text); i++ {
		if text[i] != ':' && text[i] != '(' {
			continue
		}
		m := position().FindStringSubmatch(text[i:])
		if m == nil || text[i] == ':' && endsInHour().MatchString(text[max(0, i-len("0T00")):i]) {
			continue
		}
		// A later place on the line would be part of a message, so this one decides.
		f := depgraph.Finding{File: withoutPrefix(text[:i]), Line: number(m[1] + m[3]), Column: number(m[2] + m[4]), Message: strings.TrimSpace(text[i+len(m[0]):])}
		return f, f.Line > 0 && isFileName(f.File)
	}
	return depgraph.Finding{}, false
}

// number returns the value of digits that a pattern matched, or 0 if there are none.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// withoutPrefix drops what tools print before the name: "vet: ", "[ERROR] ", a time of day.
func withoutPrefix(name string) string {
	for _, end := range [...]string{": ", "\t", " panicked at "} {
		if i := strings.LastIndex(name, end); i >= 0 {
			name = name[i+len(end):]
		}
	}
	for {
		word, rest, ok := strings.Cut(name, " ")
		tag := strings.HasPrefix(word, "[") && strings.HasSuffix(word, "]") && !strings.HasPrefix(rest, "-")
		if !ok || !tag && !isTimestamp(word) && word != "" {
			return name
		}
		name = rest
	}
}

// isTimestamp accepts a time, and a date as Go's log package prints it.
func isTimestamp(word string) bool {
	return strings.Trim(word, "0123456789:/.,-+TZ") == "" && (strings.Count(word, ":") >= 2 || strings.Count(word, "/") == 2)
}

// isFileName tells a path from a URL, a network address and a number.
func isFileName(name string) bool {
	const longest = 4096
	host := name[strings.LastIndexByte(name, ' ')+1:]
	address := host == "localhost" || strings.Count(host, ".") == 3 && strings.Trim(host, "0123456789.") == ""
	if len(name) > 2 && name[1] == ':' && (name[2] == '\\' || name[2] == '/') {
		name = name[2:]
	}
	return len(name) <= longest && !address && strings.Trim(name, "0123456789.-/: ") != "" &&
		!strings.Contains(name, "://") && !hasTime().MatchString(name)
}

// arrow reads the form of rustc and ruff:
//
//	error[E0425]: cannot find value `x` in this scope
//	 --> src/main.rs:2:13
func (p *parser) arrow(text string) bool {
	place, ok := strings.CutPrefix(text, "--> ")
	if !ok {
		return false
	}
	if f, ok := locate(place + ":"); ok {
		f.Message = p.previous
		p.add(f)
	}
	return true
}

// stylish reads a row of eslint's table:
//
//	src/app.js
//	  1:10  error  'x' is never used  no-unused-vars
func (p *parser) stylish(text string) bool {
	m := stylishRow().FindStringSubmatch(text)
	if m == nil {
		return false
	}
	line, column, words := number(m[1]), number(m[2]), strings.Fields(m[3])
	if len(words) < 2 || !slices.Contains([]string{"error", "warning", "✖", "⚠"}, words[0]) {
		return false
	}
	// The heading is checked only while it is short, since many rows may share it.
	if line > 0 && len(p.heading) <= 1024 && isFileName(p.heading) {
		p.add(depgraph.Finding{File: p.heading, Line: line, Column: column, Message: strings.Join(words, " ")})
	}
	return true
}

// shellcheck reads a heading, the line that it quotes, and the remarks under that:
//
//	In deploy.sh line 3:
//	echo $1
//	     ^-- SC2086 (info): Double quote to prevent globbing and word splitting.
func (p *parser) shellcheck(line string) bool {
	if m := shellcheckHeading().FindStringSubmatch(line); m != nil && number(m[2]) > 0 {
		p.excerpt = depgraph.Finding{File: m[1], Line: number(m[2])}
		return true
	}
	if p.excerpt.File == "" {
		return false
	}
	if text := strings.TrimLeft(line, " "); text[0] == '^' {
		f := p.excerpt
		f.Column, f.Message = len(line)-len(text)+1, strings.TrimLeft(text, "^-")
		p.add(f)
	}
	return true
}

// traceback reads Python's frames, up to the exception on the first line that is indented less:
//
//	  File "app.py", line 3, in main
//	    run()
//	ValueError: no input
func (p *parser) traceback(line string) bool {
	text := strings.TrimLeft(line, " \t|") // exception groups have a bar down the side
	indent := len(line) - len(text)
	if m := pythonFrame().FindStringSubmatch(text); m != nil && number(m[2]) > 0 && m[1] != "" && m[1][0] != '<' {
		if len(p.frames) == maxFrames {
			p.frames = slices.Delete(p.frames, maxFrames/2, maxFrames/2+1)
		}
		p.frames, p.frameIndent = append(p.frames, depgraph.Finding{File: m[1], Line: number(m[2])}), indent
		return true
	}
	if len(p.frames) == 0 {
		return false
	}
	if indent >= max(p.frameIndent, 1) {
		return true
	}
	p.endTraceback(text)
	return false
}

// endTraceback reports every frame, innermost first: the innermost ones are often in a library, and
// the caller then keeps the nearest that is the user's.
func (p *parser) endTraceback(exception string) {
	for _, f := range slices.Backward(p.frames) {
		f.Message = exception
		p.add(f)
	}
	p.frames = p.frames[:0]
}
