package probe

import (
	"debug/elf"
	"errors"
	"slices"
	"strings"
)

// Variable is a writable static of a program. Its offset is from a symbol of the probe.
type Variable struct{ offset, size int64 }

// The limits on what is watched. The probe reads each byte after each test, and its list has to fit in a variable of the environment.
const (
	maxVariables = 4000
	maxBytes     = 1 << 20
)

// Variables returns the writable statics of a program whose symbols are wanted. The linker has dropped those that no code uses,
// and thread-local ones end with the thread of their test. It is an error if watching them would not show all that
// a test leaves behind: if the symbols were stripped, or the program can set the environment or the working folder.
func Variables(file string, wanted func(symbol string) bool) (variables []Variable, err error) {
	f, err := elf.Open(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	symbols, _ := f.Symbols() // without any, there is no anchor
	anchor, total := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "revalidate_nowhere" }), uint64(0)
	if anchor < 0 {
		return nil, errors.New("its program has no symbols")
	}
	for _, s := range symbols {
		switch kind := elf.ST_TYPE(s.Info); {
		case int(s.Section) >= len(f.Sections):
		case kind == elf.STT_FUNC && (strings.Contains(s.Name, "3env7set_var") || strings.Contains(s.Name, "3env15set_current_dir")):
			return nil, errors.New("its program can set the environment or the working folder")
		case kind == elf.STT_OBJECT:
			// Only the loader writes to .data.rel.ro.
			if in := f.Sections[s.Section]; in.Flags&elf.SHF_WRITE != 0 && !strings.HasPrefix(in.Name, ".data.rel.ro") && !strings.HasPrefix(in.Name, "__llvm") && wanted(s.Name) {
				variables, total = append(variables, Variable{int64(s.Value - symbols[anchor].Value), int64(s.Size)}), total+s.Size
			}
		}
	}
	if len(variables) > maxVariables || total > maxBytes {
		return nil, errors.New("its program has too many statics to watch")
	}
	return variables, nil
}
