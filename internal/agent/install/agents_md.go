package install

import (
	"os"
	"path/filepath"
	"strings"
)

const agentsText = `## Checks

This project runs its checks through ` + "`revalidate`" + `, which reruns only those that an edit could affect.

- ` + "`revalidate handoff`" + ` says where the work stands. Read it before you take over.
- Run ` + "`revalidate`" + ` after editing and before you say that you are done. Exit code 0 means that everything holds.
- For a failure, ` + "`revalidate log NAME`" + ` has the full output and ` + "`revalidate why NAME`" + ` what changed.
- Call something verified only if a receipt backs it. Cite only receipt ids that ` + "`revalidate`" + ` printed.
- Do not remove or weaken a check or commitment in ` + "`revalidate.toml`" + ` to get a pass. If one is wrong, tell the user.
- ` + "`revalidate approve`" + ` and ` + "`revalidate waive`" + ` are the user's decisions, not yours.
- If you stop with work left, record what only you know: ` + "`revalidate note --kind next TEXT`" + `.`

// agentsFile keeps a section in AGENTS.md.
func (p *plan) agentsFile() error {
	f, err := p.open("AGENTS.md")
	if err != nil {
		return err
	}
	s := section{"<!-- begin revalidate -->", agentsText, "<!-- end revalidate -->"}
	if p.remove {
		return s.remove(f)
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
	return s.write(f, len(f.text))
}
