package workspace

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/stamp"
)

// Topics in the index whose paths are absolute begin with outsidePrefix.
const (
	outsidePrefix = "/"
	programTopic  = outsidePrefix + "program"
)

// OnPath returns the file that a bare name runs, with links resolved, or "" if there is none.
func (v *View) OnPath(name string) string {
	if known, ok := v.onPath.Load(name); ok {
		return known.(string)
	}
	abs, _ := v.env.LookPath(name)
	if abs != "" {
		abs, _ = filepath.EvalSymlinks(abs)
	}
	v.onPath.Store(name, abs)
	return abs
}

// location digests the folder in which a bare name is found, and the file that it leads to.
func (v *View) location(name string) depgraph.Digest {
	// For its hooks, git puts a folder with a copy of itself in front.
	path := strings.TrimPrefix(v.env.Get("PATH"), v.env.Get("GIT_EXEC_PATH")+string(filepath.ListSeparator))
	found, _ := v.env.With("PATH=" + path).LookPath(name)
	if found == "" {
		return depgraph.Digest{}
	}
	dir, _ := filepath.EvalSymlinks(filepath.Dir(found)) // it has just been found there
	file, _ := filepath.EvalSymlinks(found)
	return depgraph.SumFields(v.portable(dir), v.portable(file))
}

// portable returns a path as other checkouts and users would name it.
func (v *View) portable(abs string) string {
	if rel, inside := v.Relative(abs); inside {
		return rel
	} else if rest, inHome := strings.CutPrefix(abs, v.env.Get("HOME")+separator); inHome && v.env.Get("HOME") != "" {
		return "~/" + rest
	}
	return abs
}

// programPath returns the file that the name of a Program, or of another path outside the workspace, stands for, or "".
func (v *View) programPath(name string) string {
	switch {
	case filepath.IsAbs(name):
		return name
	case name == ".." || strings.HasPrefix(name, "../"):
		return filepath.Join(v.root, name)
	case strings.HasPrefix(name, "~/"):
		return filepath.Join(v.env.Get("HOME"), name[1:])
	}
	return v.OnPath(name)
}

// program digests a file outside the workspace, given by its path or
// its name on PATH. A folder is digested by the names in it.
func (v *View) program(name string) (entry, error) {
	abs := v.programPath(name)
	if abs == "" {
		return entry{}, nil
	}
	return v.cachedByStamp(programTopic, abs, func(e *entry, st stamp.Stamp) error {
		if st.Kind != stamp.Folder {
			return read(e, abs, st)
		}
		entries, err := os.ReadDir(abs)
		names := make([]string, len(entries))
		for i, n := range entries {
			names[i] = n.Name()
		}
		e.digest = namesDigest(names)
		return err
	})
}

func namesDigest(names []string) depgraph.Digest {
	return depgraph.SumFields(append([]string{"folder"}, slices.DeleteFunc(names, func(name string) bool { return name == BytecodeFolder })...)...)
}

func linkOutside(abs string) (entry, error) {
	target, _ := os.Readlink(abs) // what is no link any more has no target
	st, err := stamp.Of(abs)
	return entry{digest: linkDigest(target, kindDigest(st.Kind)), sum: st.Sum, changed: st.Changed}, err
}

// cachedByStamp returns a digest that compute makes from the path abs, and keeps it under that path's stamp.
func (v *View) cachedByStamp(topic, abs string, compute func(*entry, stamp.Stamp) error) (entry, error) {
	st, err := stamp.Follow(abs)
	if err != nil || st.Kind == stamp.Absent {
		return entry{}, err
	}
	return v.cachedUnder(st, topic, abs, compute)
}

// cachedUnder is cachedByStamp for a path whose stamp has just been taken.
func (v *View) cachedUnder(st stamp.Stamp, topic, abs string, compute func(*entry, stamp.Stamp) error) (entry, error) {
	e := entry{sum: st.Sum, changed: st.Changed}
	var key depgraph.Digest
	binary.LittleEndian.PutUint64(key[:], st.Sum)
	if value, ok := v.index().lookup(topic, abs, key); ok {
		copy(e.digest[:], value)
		return e, nil
	}
	e.settled = settled(st) // unless reading it shows otherwise
	if err := compute(&e, st); err != nil {
		return entry{}, err
	}
	after, err := stamp.Follow(abs)
	if e.sum, e.changed = after.Sum, after.Changed; err == nil && e.settled && after.Sum == st.Sum {
		v.save(topic, abs, key, string(e.digest[:]))
	}
	return e, err
}
