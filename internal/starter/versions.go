package starter

import (
	"cmp"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"revalidate/checkers/jstest"
	"revalidate/checkers/python"
)

// majorVersion finds that of an exact version, or of a range that stays within one.
var majorVersion = regexp.MustCompile(`^[~^=]?(\d+)(\.[\w.+-]*)?$`)

// hasOtherVersion reports whether a step's runner is known to be of a version that its checker does not support.
func (s *step) hasOtherVersion() bool {
	version, supported := s.packageVersion(), jstest.Majors(s.tool)
	if s.tool == "pytest" {
		version, supported = s.pytestVersion(), python.PytestMajors()
	}
	m := majorVersion.FindStringSubmatch(version)
	if m == nil {
		return false
	}
	major, _ := strconv.Atoi(m[1]) // one that is too long is not supported
	return !slices.Contains(supported, major)
}

// packageVersion returns that of the installed npm package of a step's tool, or else the one that the project asks for.
func (s *step) packageVersion() (version string) {
	var wanted string
	for _, above := range upward(s.Dir) {
		installed, _ := s.manifest(path.Join(above, "node_modules", s.tool)) // most folders have none
		m, _ := s.manifest(above)                                            // nodeScripts says so if it is unreadable
		have, _ := installed.Version.(string)
		development, _ := m.DevDependencies[s.tool].(string)
		production, _ := m.Dependencies[s.tool].(string)
		version, wanted = cmp.Or(version, have), cmp.Or(wanted, development, production)
	}
	return cmp.Or(version, wanted)
}

// pytestVersion goes by the packages beside the pytest of the project's environment, or else of PATH.
func (s *step) pytestVersion() string {
	program, _ := exec.LookPath("pytest") // it may not be installed yet
	if bin := s.localBin(s.Dir, "pytest"); bin != "" {
		program = s.path(s.Dir, bin)
	}
	for _, packages := range []string{"lib/python3*/*-packages", "Lib/site-packages"} {
		if found, _ := filepath.Glob(filepath.Join(filepath.Dir(filepath.Dir(program)), packages, "pytest-[0-9]*-info")); len(found) == 1 {
			return filepath.Base(found[0])[len("pytest-"):]
		}
	}
	return ""
}
