package starter

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"revalidate/internal/region/outline"
	"revalidate/internal/scripts"
)

// These commands reach beyond the project or change its source, or may not end. Each is a program with any of its first arguments.
const unsafeCommands = "sudo,docker,docker-compose,podman,kubectl,helm,terraform,ssh,scp,rsync,curl,wget,psql,mysql,apt,apt-get,brew,nodemon,serve,pre-commit,lint-staged,tox,nox," +
	"sed -i,go install,go get,go generate,cargo install,cargo publish,cargo update,pip install,pip3 install,uv sync,uv pip,poetry install,twine," +
	"npm install,npm i,npm ci,npm publish,npm version,pnpm install,pnpm i,pnpm publish,yarn install,yarn add,yarn publish,playwright,cypress,karma," +
	"git add,git checkout,git clean,git clone,git commit,git pull,git push,git reset,git restore,git stash,git submodule"

var unsafeVariable = regexp.MustCompile(`^\w*(?i:update|overwrite|regen|bless)\w*=`)

// hazard says why a command should not run after every edit, if it should not.
func hazard(c call) string {
	text := strings.Join(slices.Concat(c.env, c.launcher, texts(c.words)), " ")
	quoted := "`" + brief(text) + "`"
	t, args := toolBehind(c)
	switch {
	case hasFlag(c.words, "--watch --watchAll --ui --looponfail --pdb --inspect-brk"), c.startsWith("vitest watch"), c.startsWith("vitest dev"):
		return quoted + " may not end"
	case hasFlag(c.words, "--fix --write --update --updateSnapshot --in-place"), hasFlag(args, t.rewrites), t.needs != "" && !hasFlag(args, t.needs),
		slices.ContainsFunc(c.env, unsafeVariable.MatchString):
		return quoted + " may rewrite files"
	case slices.ContainsFunc(strings.Split(unsafeCommands, ","), c.startsWith), c.startsWith("go run") && strings.Contains(text, "@"):
		return quoted + " does more than check the project"
	}
	return ""
}

// toolBehind is [toolOf] for a tool that may have a path or a version, or come after a program that starts it, as in `uvx ruff@1 format`.
func toolBehind(c call) (tool, []word) {
	for i, w := range c.words {
		name, _, _ := strings.Cut(path.Base(w.value), "@")
		if t, args, known := toolOf(call{words: slices.Concat([]word{{name, name}}, c.words[i+1:])}); known {
			return t, args
		}
		if i == 0 && len(c.launcher) == 0 && !strings.HasPrefix(name, "-") && !outline.InList("uv uvx pipx hatch go pnpm yarn", name) {
			break
		}
	}
	return tool{}, nil
}

var commandSeparator = regexp.MustCompile("[;&|\n`(),]|(?m)(^|\\s)#.*|\\b(then|do|else|xargs|exec)\\b")

// hazardBehind looks at the words of all the scripts and recipes that a command leads to. It does not look into programs.
func (p *project) hazardBehind(dir, command string) (why string) {
	for _, s := range scripts.Behind(command, dir, p) {
		first, rest, _ := strings.Cut(s.Text, "\n")
		text := s.Text
		switch {
		case s.Name == "" && path.Ext(s.File) != ".sh" && (!strings.HasPrefix(first, "#!") || !strings.Contains(first, "sh")):
			continue
		case s.IsVariable():
			_, text, _ = strings.Cut(text, "=")
		case s.Name != "" && path.Base(s.File) != "package.json":
			_, inline, _ := strings.Cut(first, ";")
			text = scripts.ReadMakefile(p.text(s.File)).Expand(inline + "\n" + rest)
		}
		for _, simple := range commandSeparator.Split(strings.ReplaceAll(text, "\\\n", " "), -1) {
			if found := hazard(looseCall(simple).unwrapped()); found != "" {
				why = cmp.Or(why, found+" (in "+cmp.Or(s.Name, s.File)+")")
			}
		}
	}
	return why
}

// looseCall splits a simple command at spaces, whatever its quotes and variables.
func looseCall(simple string) (c call) {
	for field := range strings.FieldsSeq(strings.TrimLeft(simple, " \t@+-")) {
		if field = strings.Trim(field, `"'`); len(c.words) == 0 && strings.Contains(field, "=") {
			c.env = append(c.env, field)
		} else {
			c.words = append(c.words, word{field, field})
		}
	}
	return c
}

func brief(text string) string {
	if runes := []rune(text); len(runes) > 50 {
		return string(runes[:47]) + "..."
	}
	return text
}
