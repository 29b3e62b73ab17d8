package findings

import "strings"

// locate reads a line that starts with a place, in any of these forms:
//
//	file:line:column: message    file:line: message    file:line:text
//	file(line,column): message   file(line): message   file:line:column - message
func locate(text string) (Finding, bool) {
	for i := 1; i < len(text); i++ {
		var f Finding
		var ok bool
		switch text[i] {
		case ':':
			f, ok = afterColon(text[i+1:])
		case '(':
			f, ok = inParentheses(text[i+1:])
		}
		if !ok {
			continue
		}
		if endsInHour(text[:i]) && text[i] == ':' {
			continue
		}
		// A later place on the line would be part of a message, so this one decides.
		f.File = withoutPrefix(text[:i])
		return f, f.Line > 0 && isFileName(f.File)
	}
	return Finding{}, false
}

func afterColon(text string) (f Finding, ok bool) {
	if f.Line, text, ok = number(text); !ok {
		return f, false
	}
	if text, ok = strings.CutPrefix(text, ":"); !ok {
		return f, false
	}
	if column, rest, ok := number(text); ok {
		for _, separator := range [...]string{":", " - "} {
			if message, ok := strings.CutPrefix(rest, separator); ok || rest == "" {
				f.Column, text = column, message
				break
			}
		}
	}
	f.Message = strings.TrimSpace(text)
	return f, true
}

func inParentheses(text string) (f Finding, ok bool) {
	if f.Line, text, ok = number(text); !ok {
		return f, false
	}
	for i := 0; i < 3 && strings.HasPrefix(text, ","); i++ { // a column, then perhaps where the range ends
		var n int
		if n, text, ok = number(text[1:]); !ok {
			return f, false
		}
		if i == 0 {
			f.Column = n
		}
	}
	if text, ok = strings.CutPrefix(text, ")"); !ok {
		return f, false
	}
	text, ok = strings.CutPrefix(strings.TrimPrefix(text, " "), ":")
	f.Message = strings.TrimSpace(text)
	return f, ok
}

// number reads up to nine digits, which fit any int.
func number(text string) (n int, rest string, ok bool) {
	i := 0
	for ; i < len(text) && isDigit(text[i]); i++ {
		if i == 9 {
			return 0, text, false
		}
		n = n*10 + int(text[i]-'0')
	}
	return n, text[i:], i > 0
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// endsInHour reports whether text, followed by a colon and a number, is the start of a time of day
// or its hour and minute.
func endsInHour(text string) bool {
	n := len(text)
	for n > 0 && len(text)-n < 2 && isDigit(text[n-1]) {
		n--
	}
	if n == len(text) {
		return false
	}
	return n == 0 || strings.IndexByte(" \t[(:=\"", text[n-1]) >= 0 || n > 1 && text[n-1] == 'T' && isDigit(text[n-2])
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
		!strings.Contains(name, "://") && !hasTime(name)
}

func hasTime(name string) bool {
	for i := 1; i+1 < len(name); i++ {
		if name[i] == ':' && isDigit(name[i-1]) && isDigit(name[i+1]) {
			return true
		}
	}
	return false
}
