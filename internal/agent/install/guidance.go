package install

import (
	"os"
	"path/filepath"
	"strings"
)

const guidanceText = `## Checks

This project runs its checks through ` + "`revalidate`" + `, which reruns only those that an edit could affect.

- ` + "`revalidate handoff`" + ` says where the work stands. Read it before you take over.
- Run ` + "`revalidate`" + ` after editing and before you say that you are done. Exit code 0 means that everything holds.
- For a failure, ` + "`revalidate log NAME`" + ` has the full output and ` + "`revalidate why NAME`" + ` what changed.
- Call something verified only if a receipt backs it. Cite only receipt ids that ` + "`revalidate`" + ` printed.
- Do not remove or weaken a check or commitment in ` + "`revalidate.toml`" + ` to get a pass. If one is wrong, tell the user.
- ` + "`revalidate approve`" + ` and ` + "`revalidate waive`" + ` are the user's decisions, not yours.
- If you stop with work left, record what only you know: ` + "`revalidate note --kind next TEXT`" + `.`

// guidance keeps a section in AGENTS.md.
func (p *plan) guidance() error {
	f, err := p.open("AGENTS.md")
	if err != nil {
		return err
	}
	s := section{"<!-- begin revalidate -->", guidanceText, "<!-- end revalidate -->"}
	if p.remove {
		return s.cut(f)
	}
	unaware := func(name string) bool {
		path := filepath.Join(p.root, name)
		text, err := os.ReadFile(path)
		physical, _ := filepath.EvalSymlinks(path)
		return err == nil && physical != f.path && !strings.Contains(string(text), "AGENTS.md")
	}
	if unaware("CLAUDE.md") {
		p.note("Claude Code reads CLAUDE.md instead; add the line @AGENTS.md to it")
	}
	if unaware(".gemini/settings.json") {
		p.note("Gemini CLI reads AGENTS.md only if context.fileName in .gemini/settings.json names it")
	}
	return s.put(f, len(f.text))
}
