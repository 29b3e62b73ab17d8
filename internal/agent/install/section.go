package install

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// section is lines of ours in a text file of the user's, between two comments.
type section struct{ begin, body, end string }

// find returns where the section's lines are, less the last line ending. Both offsets are -1 if it is not there.
func (s section) find(f *file) (from, to int) {
	from, offset := -1, 0
	for line := range bytes.Lines(f.text) {
		switch text := string(bytes.TrimRight(line, blank)); {
		case text == s.begin && from < 0:
			from = offset
		case text == s.end && from >= 0:
			return from, offset + len(text)
		}
		offset += len(line)
	}
	if from >= 0 {
		f.refuse(f.lineAt(from), "revalidate's section begins here and has no end", "put the line "+s.end+" after it")
	}
	return -1, -1
}

// write brings the section up to date or, if it is not there, inserts it at the start of a line or at the end of the file.
func (s section) write(f *file, at int) {
	from, to := s.find(f)
	text := s.begin + "\n" + s.body + "\n" + s.end
	if from < 0 {
		switch from, to = at, at; {
		case at == 0 && len(f.text) == 0:
			text += "\n"
		case at == 0:
			text += "\n\n"
		case f.text[at-1] == '\n':
			text = "\n" + text + "\n"
		default:
			text = "\n\n" + text
		}
	}
	f.text = slices.Concat(f.text[:from], []byte(strings.ReplaceAll(text, "\n", f.newline())), f.text[to:])
}

// remove removes the section with the line endings that write added.
func (s section) remove(f *file) {
	from, to := s.find(f)
	if from < 0 {
		return
	}
	newline := []byte(f.newline())
	before := f.text[:from]
	after, ended := bytes.CutPrefix(f.text[to:], newline)
	switch gap := slices.Concat(newline, newline); {
	case from == 0:
		after = bytes.TrimPrefix(after, newline)
	case !ended:
		before = bytes.TrimSuffix(before, gap)
	case bytes.HasSuffix(before, gap):
		before = bytes.TrimSuffix(before, newline)
	}
	f.text = slices.Concat(before, after)
	f.removable = len(f.text) == 0
}

// agentsText has ' in place of each backquote.
const agentsText = `## Checks

This project runs its checks through 'revalidate', which reruns only those that an edit could affect.

- 'revalidate handoff' says where the work stands. Read it before you take over.
- Where you would call the test runner, call 'revalidate run FILE' with the test file, or with a test id as the runner writes it.
- Run 'revalidate' before you say that you are done. Exit code 0 means that everything holds.
- For a failure, 'revalidate log NAME' has the full output and 'revalidate why NAME' what changed.
- A test backs a requirement by citing its id in its name, its docstring or the comment above it, as in '# FR-001'. Write that test before you tick the task.
- Call something verified only if a receipt backs it. Cite only receipt ids that 'revalidate' printed.
- Do not skip or weaken a test, a check or a commitment to get a pass. If one is wrong, tell the user.
- If you cannot fix a failure, you may stop. Record it with 'revalidate note --kind failure --receipt ID TEXT', and tell the user.
- 'revalidate approve' and 'revalidate waive' are for the user to decide.
- If you stop with work left, record what only you know: 'revalidate note --kind next TEXT'.`

// agentsFile keeps a section in AGENTS.md.
func (p *plan) agentsFile() {
	f := p.open("AGENTS.md")
	s := section{"<!-- begin revalidate -->", strings.ReplaceAll(agentsText, "'", "`"), "<!-- end revalidate -->"}
	if p.remove {
		s.remove(f)
		return
	}
	ignoresAgentsFile := func(name string) bool {
		path := filepath.Join(p.root, name)
		text, err := os.ReadFile(path)
		physical, _ := filepath.EvalSymlinks(path)
		return err == nil && physical != f.path && !strings.Contains(string(text), "AGENTS.md")
	}
	if ignoresAgentsFile("CLAUDE.md") {
		p.note("Claude Code reads CLAUDE.md instead; add the line @AGENTS.md to it")
	}
	if ignoresAgentsFile(".gemini/settings.json") {
		p.note("Gemini CLI reads AGENTS.md only if context.fileName in .gemini/settings.json names it")
	}
	s.write(f, len(f.text))
}
