package probe

import (
	"debug/elf"
	"slices"
	"strings"
)

// State is what a program can change for all its tests. The linker has dropped whatever no code uses.
type State struct {
	// Variables are the symbols of its writable and thread-local data.
	Variables []string
	// SetsProcess says that it can set a variable of the environment, or the working folder.
	SetsProcess bool
}

// StateOf reads a program's symbols. It is an error if they were stripped.
func StateOf(file string) (state State, err error) {
	f, err := elf.Open(file)
	if err != nil {
		return state, err
	}
	defer func() { _ = f.Close() }()
	symbols, err := f.Symbols()
	for _, s := range symbols {
		switch kind := elf.ST_TYPE(s.Info); {
		case int(s.Section) >= len(f.Sections):
		case kind == elf.STT_FUNC:
			state.SetsProcess = state.SetsProcess || slices.ContainsFunc([]string{"3env7set_var", "3env15set_current_dir"}, func(name string) bool { return strings.Contains(s.Name, name) })
		case kind == elf.STT_OBJECT || kind == elf.STT_TLS:
			// Only the loader writes to .data.rel.ro.
			if in := f.Sections[s.Section]; in.Flags&elf.SHF_WRITE != 0 && !strings.HasPrefix(in.Name, ".data.rel.ro") && !strings.HasPrefix(in.Name, "__llvm") {
				state.Variables = append(state.Variables, s.Name)
			}
		}
	}
	return state, err
}
