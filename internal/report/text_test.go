package report

import (
	"errors"
	"strings"
	"testing"
	"time"

	"revalidate/internal/config"
)

func TestText(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Plain("\x1b[31mred\x1b[0m\tok\n\u202e\xff"), `red` + "\t" + `ok\n\u202e\xff`},
		{plainLines("a\r\nb\x01"), "a\nb\\x01"},
		{Clip("abcdef", 6), "abcdef"},
		{Clip("aéééé", 7), "aé..."},
		{ShellWord("tests:a/b.go#X"), "tests:a/b.go#X"},
		{ShellWord("it's *"), `'it'\''s *'`},
		{ShellWord("#a"), "'#a'"},
		{ShellWord("-a"), "-- -a"},
		{JoinFirst([]string{"a", "b", "c"}, 2), "a, b and 1 more"},
		{JoinFirst([]string{"a", "b", "c"}, 0), "a, b, c"},
		{Count(1, "unit") + ", " + Count(0, "unit"), "1 unit, 0 units"},
		{seconds(1240 * time.Millisecond), "1.2s"},
		{seconds(61400 * time.Millisecond), "1m1s"},
		{byteSize(1023), "1023 B"},
		{byteSize(3 << 19), "1.5 MiB"},
		{Markdown("# [a](b) <i>"), `\# \[a](b) \<i>`},
		{MarkdownCode("a `b`"), "`` a `b` ``"},
		{fit("ab日本", 5), "ab日"},
		{fit("\x1b[31mabcd\x1b[0m", 2), "\x1b[31mab\x1b[0m"},
		{shorten("abcdefgh", 6), "abc..."},
		{strings.Join(wrap("first second third", 13), "|"), "first second|    third"},
		{strings.Join(Partition([]string{"B", "a", "A", "b"}, func(s string) bool { return s < "a" }), ""), "abBA"},
		{ProblemText(errors.New("no such check\ntry lint\n  or test")), "revalidate: no such check\n  try lint\n  or test"},
		{ProblemText(&config.Error{Line: 3, Message: "unknown key"}), "revalidate.toml:3: unknown key"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
