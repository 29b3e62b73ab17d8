package engine_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
)

const (
	logVariable      = "ORACLE_LOG"
	declaredVariable = "ORACLE_DECLARED"
	otherVariable    = "ORACLE_OTHER"
)

// modelCheck is a check of the config, with what the oracle expects of it.
type modelCheck struct {
	name string
	// keys and script are its definition. The script logs `logs`, and sets r to fail.
	keys, script, logs string
	traced             bool
	salt               int
	// schedule and needs are keys that invalidate nothing.
	schedule string
	needs    []string
	// after names the check whose output it declares, and output the file that it makes itself.
	after, output string
	// batched says that a unit may run with others, and several times while a failure is pinned.
	batched bool
	units   func(t tree) []modelUnit
}

type modelUnit struct {
	name string
	// logged is what its run appends to the log, if that is not its name.
	logged string
	// inputs describes what it depends on. It has to run when that is new.
	inputs string
	// leeway describes what else may cause a run. It must not run when neither is new.
	leeway string
	// missing says that it has no verdict, as a declared input is not there.
	fails, missing bool
}

// prelude defines `ok`, which reads the files that exist among its arguments. It starts no process.
const prelude = `r=0; ok() { for f; do if [ -f "$f" ]; then read -r w <"$f"; [ "$w" != bad ] || r=1; fi; done; }`

func (c modelCheck) definition() string {
	return fmt.Sprintf("%s\ntrace = %v\nrun = '''\n%s\n%s\necho \"%s:%s\" >>\"$%s\"\nexit $r # %d\n'''\n",
		c.keys, c.traced, prelude, c.script, c.name, c.logs, logVariable, c.salt)
}

func (c modelCheck) toml() string {
	return fmt.Sprintf("[checks.%s]\n%s\nneeds = %s\n%s\n", c.name, c.schedule, tomlList(c.needs...), c.definition())
}

func tomlList(items ...string) string {
	return strings.ReplaceAll(fmt.Sprintf("%q", items), `" "`, `", "`)
}

func okCall(paths ...string) string {
	if len(paths) == 0 {
		return ":"
	}
	return "ok '" + strings.Join(paths, "' '") + "'"
}

// reading adds files that the script opens to what a unit depends on.
func (u modelUnit) reading(t tree, paths ...string) modelUnit {
	for _, p := range paths {
		u.inputs += t.file(p)
		switch {
		case !strings.HasPrefix(p, folderLink+"/"):
		case t.has(t.physical(p)):
			u.inputs += t[folderLink].text
		default: // a path that was missing before the link was made is missing still
			u.leeway += t[folderLink].text
		}
	}
	return u.readingDeclared(t, paths...)
}

// readingDeclared is like reading, for files that the unit's inputs take in already.
func (u modelUnit) readingDeclared(t tree, paths ...string) modelUnit {
	for _, p := range paths {
		u.leeway += t.way(p)
	}
	u.fails = u.fails || t.anyBad(paths...)
	return u
}

func single(unit func(t tree) modelUnit) func(tree) []modelUnit {
	return func(t tree) []modelUnit { return []modelUnit{unit(t)} }
}

type dice struct{ *rand.Rand }

func pick[T any](d dice, from []T) T { return from[d.IntN(len(from))] }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// checkKind makes a check that comes after the given ones.
type checkKind func(d dice, name string, earlier []modelCheck) modelCheck

// checkKinds holds all kinds but wholeWorkspace, which would race with another check's outputs.
var checkKinds = []checkKind{
	wholeFiles, globbed, markdownRegion, jsonRegion, eachFile, eachFolder, eachText, eachBatch,
	tracedFiles, tracedListing, tracedPointer, variable, tool, producer, producer, consumer, consumer,
}

func wholeFiles(d dice, _ string, _ []modelCheck) modelCheck {
	required, optional := pick(d, filePaths), pick(d, filePaths)
	c := modelCheck{keys: "inputs = " + tomlList(required) + "\noptional_inputs = " + tomlList(optional), traced: !d.oneIn(3)}
	read := []string{required, optional}
	if c.traced && d.oneIn(2) {
		read = append(read, pick(d, filePaths)) // the one that its author forgot
	}
	c.script = okCall(read...)
	c.units = single(func(t tree) modelUnit { return modelUnit{missing: !t.has(required)}.reading(t, read...) })
	return c
}

var globs = []string{"src/**", "src/*.txt", "src/old/**", "**/*.txt", "pkg/*/x.txt", "pkg/{p,q}/*.{txt,log}", "**/[l-y].txt"}

func globbed(d dice, _ string, _ []modelCheck) modelCheck {
	pattern, exclusion := pick(d, globs), pick(d, []string{"nothing", "src/x.txt", "pkg/q/**", "**/l.txt"})
	// The script cannot know the ignore rules, so it reads only what no rule applies to.
	everyRule := tree{".gitignore": {text: strings.Join(ignoreRules, "\n")}}
	read := slices.DeleteFunc(slices.Clone(filePaths), func(p string) bool { return !globMatches(pattern, exclusion, p) || everyRule.ignored(p) })
	return modelCheck{
		keys: "inputs = " + tomlList(pattern, "!"+exclusion), script: okCall(read...), traced: d.oneIn(2),
		units: single(func(t tree) modelUnit {
			found := t.glob(pattern, exclusion)
			return modelUnit{inputs: t.files(found), missing: len(found) == 0}.readingDeclared(t, read...)
		}),
	}
}

// slurp puts the words of a file in w, with nothing between them, whatever its line endings.
func slurp(file string) string {
	return `w=; while read -r a b; do w=$w${a%[[:cntrl:]]}${b%[[:cntrl:]]}; done <` + file
}

func markdownRegion(d dice, _ string, _ []modelCheck) modelCheck {
	doc, heading := pick(d, docPaths), pick(d, headings)
	return modelCheck{
		keys: "inputs = " + tomlList(doc+"#"+heading), traced: !d.oneIn(3),
		script: slurp(doc) + "; case $w in *" + heading + "bad*) r=1; esac",
		units: single(func(t tree) modelUnit {
			for _, s := range t.sections(doc) {
				if s.heading == heading {
					return modelUnit{inputs: s.word, fails: s.word == "bad"}
				}
			}
			return modelUnit{missing: true}
		}),
	}
}

func jsonRegion(d dice, _ string, _ []modelCheck) modelCheck {
	key := pick(d, headings)
	return modelCheck{
		keys: "inputs = " + tomlList(dataPath+"#/"+key), traced: !d.oneIn(3),
		script: slurp(dataPath) + "; case $w in *" + key + `?:?bad*) r=1; esac`,
		units: single(func(t tree) modelUnit {
			word := t.data()[key]
			return modelUnit{inputs: word, fails: word == "bad", missing: word == ""}
		}),
	}
}

var eachGlobs = []string{"src/*.txt", "pkg/*/x.txt", "pkg/p/*.*", "pkg/q/*", "src/**/x.txt"}

func eachFile(d dice, _ string, _ []modelCheck) modelCheck {
	pattern, withSibling := pick(d, eachGlobs), d.oneIn(2)
	c := modelCheck{keys: fmt.Sprintf("each = %q", pattern), script: "ok {file}", logs: "{address}", traced: !d.oneIn(3)}
	if withSibling {
		c.keys += "\noptional_inputs = " + tomlList("{dir}/z.log")
		c.script += " {dir}/z.log"
	}
	c.units = func(t tree) (units []modelUnit) {
		for _, p := range t.glob(pattern, "") {
			u := modelUnit{name: p}.reading(t, p)
			if withSibling {
				u = u.reading(t, path.Dir(p)+"/z.log")
			}
			units = append(units, u)
		}
		return units
	}
	return c
}

func eachFolder(d dice, _ string, _ []modelCheck) modelCheck {
	return modelCheck{
		keys: "each = \"pkg/*/\"\ndir = \"{dir}\"", script: "ok x.txt", logs: "{address}", traced: !d.oneIn(3),
		units: func(t tree) (units []modelUnit) {
			for _, dir := range t.paths() {
				if path.Dir(dir) == "pkg" && t[dir].kind == fs.ModeDir {
					units = append(units, modelUnit{name: dir, inputs: t.files(t.glob(dir+"/**", ""))}.readingDeclared(t, dir+"/x.txt"))
				}
			}
			return units
		},
	}
}

func eachText(d dice, _ string, _ []modelCheck) modelCheck {
	pattern := pick(d, []string{"*.md", docPaths[0]})
	return modelCheck{
		keys: fmt.Sprintf("each = %q", pattern+"#*"), script: slurp("{text}") + "; case $w in *bad*) r=1; esac", logs: "$w", traced: !d.oneIn(3),
		units: func(t tree) (units []modelUnit) {
			for _, doc := range t.glob(pattern, "") {
				for _, s := range t.sections(doc) {
					units = append(units, modelUnit{name: doc + "#" + s.heading, logged: "##" + s.heading + s.word, fails: s.word == "bad"})
				}
			}
			return units
		},
	}
}

func eachBatch(d dice, name string, _ []modelCheck) modelCheck {
	pattern := pick(d, eachGlobs)
	return modelCheck{
		keys: fmt.Sprintf("each = %q", pattern), traced: !d.oneIn(3), batched: true,
		script: `for p in {files}; do ok "$p"; echo "` + name + `:$p" >>"$` + logVariable + `"; done; exit $r`,
		units: func(t tree) (units []modelUnit) {
			// A trace cannot tell for which file of a batch a missing path was tried.
			found, tried := t.glob(pattern, ""), ""
			for _, p := range found {
				if !t.has(t.final(p)) {
					tried += t.final(p) + t.way(p)
				}
			}
			for _, p := range found {
				units = append(units, modelUnit{name: p, leeway: tried}.reading(t, p))
			}
			return units
		},
	}
}

var reachablePaths = append([]string{folderLink + "/x.txt", folderLink + "/l.txt"}, filePaths...)

// tracedFiles declares nothing. It reads one file, and wants another not to be executable.
func tracedFiles(d dice, _ string, _ []modelCheck) modelCheck {
	read, tested := pick(d, reachablePaths), pick(d, reachablePaths)
	return modelCheck{
		script: okCall(read) + "; if [ -x '" + tested + "' ]; then r=1; fi", traced: true,
		units: single(func(t tree) modelUnit {
			u := modelUnit{}.reading(t, read, tested)
			u.fails = t.anyBad(read) || t[t.final(tested)].exec
			return u
		}),
	}
}

// tracedListing reads what it finds in a folder. A listing leaves out ignored
// entries, so the folder is one where no rule picks among the files that it reads.
func tracedListing(d dice, _ string, _ []modelCheck) modelCheck {
	dir := pick(d, []string{"pkg/p", "pkg/q", "src/old"})
	return modelCheck{
		script: `for p in ` + dir + `/*; do case $p in *[!*].txt) ok "$p"; esac; done`, traced: true,
		units: single(func(t tree) modelUnit {
			read := slices.DeleteFunc(t.paths(), func(p string) bool { return !globMatches(dir+"/*.txt", "", p) })
			return modelUnit{inputs: t.listing(dir, read), leeway: t.way(dir)}.reading(t, read...)
		}),
	}
}

// tracedPointer reads a file to learn which other to read.
func tracedPointer(dice, string, []modelCheck) modelCheck {
	return modelCheck{
		script: `if read -r p <` + pointerPath + `; then ok "$p"; fi`, traced: true,
		units: single(func(t tree) modelUnit {
			if !t.has(pointerPath) {
				return modelUnit{}
			}
			return modelUnit{}.reading(t, pointerPath, t.text(pointerPath))
		}),
	}
}

func variable(dice, string, []modelCheck) modelCheck {
	return modelCheck{
		keys: "env = " + tomlList(declaredVariable), script: `[ "$` + declaredVariable + `" != bad ] || r=1`, traced: true,
		units: single(func(tree) modelUnit {
			value, set := os.LookupEnv(declaredVariable)
			return modelUnit{inputs: fmt.Sprint(value, set), fails: value == "bad"}
		}),
	}
}

// tool takes the word in a file for the version of a tool.
func tool(d dice, _ string, _ []modelCheck) modelCheck {
	file := pick(d, filePaths)
	return modelCheck{
		keys: "tools = " + tomlList(`w=; [ ! -f '`+file+`' ] || read -r w <'`+file+`'; echo "v$w"`), script: ":", traced: true,
		units: single(func(t tree) modelUnit { return modelUnit{inputs: t.text(file)} }),
	}
}

// producer makes the same output from several inputs, and fails on one without making any.
func producer(d dice, name string, _ []modelCheck) modelCheck {
	source, output := pick(d, filePaths), name+".out"
	return modelCheck{
		keys: "optional_inputs = " + tomlList(source) + "\noutputs = " + tomlList(output), output: output, traced: !d.oneIn(3),
		script: "w=; " + okCall(source) + "; r=0; case $w in bad) r=1;; ccc) echo bad >" + output + ";; *) echo aaa >" + output + "; esac",
		units:  single(func(t tree) modelUnit { return modelUnit{}.reading(t, source) }),
	}
}

// consumer reads an earlier check's output. It declares it, or else needs that check and is traced.
func consumer(d dice, name string, earlier []modelCheck) modelCheck {
	producers := slices.DeleteFunc(slices.Clone(earlier), func(c modelCheck) bool { return c.output == "" })
	if len(producers) == 0 {
		return producer(d, name, earlier)
	}
	from, declared := pick(d, producers), d.oneIn(2)
	c := modelCheck{script: okCall(from.output), traced: true, needs: []string{from.name}}
	if declared {
		c.keys, c.after, c.needs, c.traced = "inputs = "+tomlList(from.output), from.name, nil, d.oneIn(2)
	}
	c.units = single(func(t tree) modelUnit {
		return modelUnit{missing: declared && !t.has(from.output)}.reading(t, from.output)
	})
	return c
}

// wholeWorkspace declares nothing and is not traced.
func wholeWorkspace(dice, string, []modelCheck) modelCheck {
	return modelCheck{
		script: okCall(plainPaths[0]),
		units: single(func(t tree) modelUnit {
			return modelUnit{inputs: t.files(t.glob("**", "")), fails: t.anyBad(plainPaths[0])}
		}),
	}
}
