package findings

import (
	"slices"
	"strings"
)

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
	line, text, isLine := number(text)
	text, hasColon := strings.CutPrefix(text, ":")
	column, text, isColumn := number(text)
	if !isLine || !hasColon || !isColumn || !strings.HasPrefix(text, "  ") {
		return false
	}
	words := strings.Fields(text)
	if len(words) < 2 || !slices.Contains([]string{"error", "warning", "✖", "⚠"}, words[0]) {
		return false
	}
	// The heading is checked only while it is short, since many rows may share it.
	if line > 0 && len(p.heading) <= 1024 && isFileName(p.heading) {
		p.add(Finding{p.heading, line, column, strings.Join(words, " ")})
	}
	return true
}

// shellcheck reads a heading, the line that it quotes, and the remarks under that:
//
//	In deploy.sh line 3:
//	echo $1
//	     ^-- SC2086 (info): Double quote to prevent globbing and word splitting.
func (p *parser) shellcheck(line string) bool {
	if rest, ok := strings.CutPrefix(line, "In "); ok {
		if i := strings.LastIndex(rest, " line "); i > 0 {
			if n, end, ok := number(rest[i+len(" line "):]); ok && n > 0 && end == ":" {
				p.excerpt = Finding{File: rest[:i], Line: n}
				return true
			}
		}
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
	if f, ok := frame(text); ok {
		if len(p.frames) == maxFrames {
			p.frames = slices.Delete(p.frames, maxFrames/2, maxFrames/2+1)
		}
		p.frames, p.frameIndent = append(p.frames, f), indent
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

func frame(text string) (f Finding, ok bool) {
	if text, ok = strings.CutPrefix(text, `File "`); !ok {
		return f, false
	}
	f.File, text, _ = strings.Cut(text, `", line `)
	f.Line, _, _ = number(text)
	return f, f.Line > 0 && f.File != "" && f.File[0] != '<'
}
