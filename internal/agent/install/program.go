package install

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"revalidate/internal/config"
)

// GitAlias is the setting by which hooks start a revalidate that is installed in the project.
//
// One committed command must serve sh and PowerShell, start in any folder, and find .venv/bin on one machine
// and .venv\Scripts on another. No syntax does all that, but git runs an alias in sh, at the top of the repository, on every system.
const GitAlias = "alias.revalidate"

// program says how committed settings start revalidate. The zero value takes it from PATH.
type program struct {
	// path is a value for PATH in sh that has the project's own programs first.
	path string
	// outsideGit says that there is no repository to whose top git could go.
	outsideGit bool
}

// plainFolder matches the names that need no quotes in an alias, which can hold none: PowerShell 5.1 would drop them.
var plainFolder = regexp.MustCompile(`^[\pL\pN ._/@+-]*$`)

// findProgram looks for revalidate in node_modules and virtual environments, from the workspace up to the top of its repository.
func (p *plan) findProgram() program {
	r, outsideGit := findRepository(p.root)
	if outsideGit != nil {
		r.top = p.root
	}
	_, noGit := exec.LookPath("git")
	var found program
	switch folders := programFolders(os.DirFS(r.top), path.Clean(r.prefix)); {
	case folders == nil:
		if _, err := exec.LookPath("revalidate"); err != nil {
			p.note("revalidate is not on PATH, where hooks and agents look for it")
		} else if self, _ := os.Executable(); inEnvironment(self) {
			p.note("revalidate is in an environment outside the project; activate that before you start an agent or commit")
		}
	case noGit != nil:
		p.note("hooks need git to find the revalidate in %s; install git, or have that folder on PATH", folders[0])
	case !plainFolder.MatchString(folders[0]):
		p.note("hooks cannot name the folder %q, which has revalidate; rename it, or have it on PATH", folders[0])
	default:
		found.outsideGit = outsideGit != nil
		found.path = "$PWD/" + strings.ReplaceAll(strings.Join(folders, ":$PWD/"), " ", `\ `) + ":$PATH"
	}
	return found
}

// programFolders returns the nearest folder of programs that has revalidate, under its name on each system.
func programFolders(top fs.FS, dir string) []string {
	has := func(name string) bool {
		_, err := fs.Stat(top, name)
		return err == nil
	}
	// On Windows, npm writes a script of this name too.
	if bin := path.Join(dir, "node_modules/.bin"); has(bin + "/revalidate") {
		return []string{bin}
	}
	entries, _ := fs.ReadDir(top, dir) // what cannot be listed has no environment for us
	for _, entry := range entries {
		if env := path.Join(dir, entry.Name()); has(env+"/bin/revalidate") || has(env+"/Scripts/revalidate.exe") {
			return []string{env + "/bin", env + "/Scripts"}
		}
	}
	if dir == "." {
		return nil
	}
	return programFolders(top, path.Dir(dir))
}

func inEnvironment(binary string) bool {
	_, err := os.Stat(filepath.Join(binary, "..", "..", "pyvenv.cfg"))
	return err == nil
}

// inShell returns the start of a command for sh at the top of the repository.
func (r program) inShell() string {
	if r.path == "" {
		return "revalidate"
	}
	return "PATH=" + r.path + " revalidate"
}

// words returns the program and its first arguments, for a host that uses no shell.
func (r program) words() []string {
	if r.path == "" {
		return []string{"revalidate"}
	}
	script := r.inShell()
	if r.outsideGit {
		script = "until [ -f " + config.FileName + " -o . -ef .. ]; do cd ..; done; " + script
	}
	return []string{"git", "-c", GitAlias + "=!" + script, "revalidate"}
}

// launcher returns what precedes the word revalidate in a command for any shell.
func (r program) launcher() string {
	if r.path == "" {
		return ""
	}
	return "git -c '" + r.words()[2] + "' "
}

// anyLauncher matches each text that launcher can return.
var anyLauncher = regexp.MustCompile(`git -c '` + regexp.QuoteMeta(GitAlias) + `=![^']*' `)
