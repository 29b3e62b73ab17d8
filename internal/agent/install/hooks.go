package install

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tailscale/hujson"

	"revalidate/internal/agent/host"
)

// hookCommand returns an event's command, which means the same in sh and in PowerShell 5.1. The latter has no ||.
func (p *plan) hookCommand(h *host.Host, e host.Event) string {
	command := p.program.launcher() + h.Command()
	switch h {
	case host.Copilot:
		return command + " " + e.Name
	case host.Gemini: // it takes the exit code of a missing program for a block. With 0, it shows the error to the user.
		return command + "; exit 0"
	}
	return command
}

// asyncFlag marks the second hook after a tool, which waits beside the agent for what the first left running.
const asyncFlag = " --async"

// handler is a hook in the settings of any host, which gets only the fields that it knows.
// Codex and Gemini CLI ask for trust again when a definition changes, so these should not change lightly.
type handler struct {
	Name       string `json:"name,omitempty"`
	Type       string `json:"type,omitempty"`
	Command    string `json:"command"`
	Matcher    string `json:"matcher,omitempty"`
	Cwd        string `json:"cwd,omitempty"`
	Timeout    int64  `json:"timeout,omitempty"`
	TimeoutSec int64  `json:"timeoutSec,omitempty"`
	Async      bool   `json:"async,omitempty"`
	LoopLimit  any    `json:"loop_limit,omitempty"`
}

type group struct {
	Matcher string    `json:"matcher,omitempty"`
	Hooks   []handler `json:"hooks"`
}

// definition returns the entry for the list of an event's hooks.
func definition(h *host.Host, e host.Event, command, cwd string) any {
	timeout := host.Timeout(e.Moment)
	seconds := int64(timeout / time.Second)
	switch h {
	case host.Cursor:
		entry := handler{Command: command, Matcher: e.Matcher, Timeout: seconds}
		if e.Moment == host.Stop || e.Moment == host.SubagentStop { // Cursor's own limit counts the blocks of a whole conversation, so null lifts it
			entry.LoopLimit = (*int)(nil)
		}
		return entry
	case host.Copilot:
		return handler{Type: "command", Command: command, Matcher: e.Matcher, Cwd: cwd, TimeoutSec: seconds}
	case host.Gemini:
		return group{e.Matcher, []handler{{Name: "revalidate-" + e.Name, Type: "command", Command: command, Timeout: timeout.Milliseconds()}}}
	}
	return group{e.Matcher, []handler{{Type: "command", Command: command, Timeout: seconds, Async: strings.HasSuffix(command, asyncFlag)}}}
}

func (p *plan) hooks(h *host.Host) {
	path, cwd := h.Settings, ""
	if h == host.Copilot { // it reads hooks only at the top of the repository
		if r, err := findRepository(p.root); err == nil {
			path, cwd = filepath.Join(r.top, filepath.FromSlash(path)), r.prefix
		}
	}
	s := p.openSettings(path, h == host.Gemini || h == host.Cursor)
	if p.remove {
		p.removeHooks(s, h)
		return
	}
	p.addHooks(s, h, cwd)
	if textOf(member(&s.root, "disableAllHooks")) == "true" || textOf(member(member(&s.root, "hooksConfig"), "enabled")) == "false" {
		p.note("%s switches all hooks off, so these will not run either", s.name)
	}
	switch {
	case !s.changed():
	case h == host.Codex:
		p.note("Codex skips these hooks until you trust the project, and them in /hooks")
	case h == host.Copilot:
		p.note("Copilot runs these hooks only in a trusted folder; its cloud agent needs revalidate installed in its setup steps")
	default:
		p.note("%s runs these hooks only in a trusted folder; start a new conversation there", h.Title)
	}
}

// addHooks adds a hook for each event that has none of ours. One that the user has adapted stays.
func (p *plan) addHooks(s *settings, h *host.Host, cwd string) {
	if (h == host.Cursor || h == host.Copilot) && member(&s.root, "version") == nil {
		s.append(&s.root, "version", 1)
	}
	differs := false
	for _, e := range h.Events {
		flags := []string{""}
		if h.Async && e.Moment == host.AfterTool {
			flags = append(flags, asyncFlag)
		}
		for _, flag := range flags {
			list, command := s.ensure('[', "hooks", e.Name), p.hookCommand(h, e)+flag
			all := handlers(list)
			i := slices.IndexFunc(all, func(at handlerRef) bool {
				return strings.Contains(at.commandLine(), h.Command()) && strings.Contains(at.commandLine(), asyncFlag) == (flag != "")
			})
			if i < 0 {
				s.append(list, "", definition(h, e, command, cwd))
			} else if all[i].runsOnlyOurHook(h) && textOf(member(all[i].handler, "command")) != command {
				differs = true
			}
		}
	}
	if differs {
		p.note("%s starts revalidate in another way, which was kept; to renew it, run `revalidate uninstall %s` and install again", s.name, h.Name)
	}
}

// handlerRef is a handler with the group that holds it, if the host has groups.
type handlerRef struct{ group, handler *hujson.Value }

func handlers(list *hujson.Value) []handlerRef {
	var all []handlerRef
	for _, e := range entries(list) {
		all = append(all, handlerRef{nil, e.value})
		for _, inner := range entries(member(e.value, "hooks")) {
			all = append(all, handlerRef{e.value, inner.value})
		}
	}
	return all
}

// commandLine returns a handler's command line, without a launcher, and with the program's name as it is on any system.
func (at handlerRef) commandLine() string {
	var words []string
	for _, key := range []string{"command", "bash", "exec"} {
		words = append(words, strings.Fields(anyLauncher.ReplaceAllString(textOf(member(at.handler, key)), ""))...)
	}
	for _, argument := range entries(member(at.handler, "args")) {
		words = append(words, textOf(argument.value))
	}
	return strings.NewReplacer(`"`, "", "'", "", "revalidate.exe", "revalidate").Replace(strings.Join(words, " "))
}

// finalExit matches the end of a command that only sets its exit code.
var finalExit = regexp.MustCompile(`(;| \|\|) exit \d$`)

// runsOnlyOurHook reports whether a handler runs our hook and nothing else.
func (at handlerRef) runsOnlyOurHook(h *host.Host) bool {
	commandLine := finalExit.ReplaceAllString(at.commandLine(), "")
	before, _, found := strings.Cut(commandLine, h.Command())
	return found && !strings.ContainsAny(commandLine, ";&|") && (before == "" || strings.HasSuffix(before, "/") || strings.HasSuffix(before, `\`))
}

func (p *plan) removeHooks(s *settings, h *host.Host) {
	removed := false
	for p.err == nil && removeHook(s, h) {
		removed = true
	}
	if removed {
		s.dropIfEmpty(&s.root, "hooks")
		s.markIfRemovable()
	}
	if strings.Contains(string(s.text), h.Command()) {
		p.note("%s still mentions `%s`, in something of your own", s.name, h.Command())
	}
}

// removeHook removes one of our handlers, with the group and the list that it was alone in.
func removeHook(s *settings, h *host.Host) (found bool) {
	for _, event := range entries(member(&s.root, "hooks")) {
		for _, at := range handlers(event.value) {
			switch siblings := member(at.group, "hooks"); {
			case !at.runsOnlyOurHook(h):
				continue
			case at.group == nil:
				s.drop(event.value, at.handler)
			case len(entries(siblings)) == 1:
				s.drop(event.value, at.group)
			default:
				s.drop(siblings, at.handler)
			}
			s.dropIfEmpty(member(&s.root, "hooks"), event.name)
			return true
		}
	}
	return false
}
