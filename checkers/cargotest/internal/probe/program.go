package probe

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"crypto/md5"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
)

// Place is where a function begins.
type Place struct {
	File string
	Line int
}

// Program says what the counters of a program mean. The formats are those of LLVM 14 and later: see its
// "Code Coverage Mapping Format" and "Instrumentation Profile Format".
type Program struct {
	// Unsure are the functions whose entry has no counter of its own, so that they may panic before any is raised.
	Unsure []Place
	// Examples has the names that rustdoc gave to the doc tests in it, such as "src_lib_rs_12" for the one at that line.
	Examples []string
	// functions are sorted by their first counters.
	functions []function
}

type function struct {
	first int
	place Place
}

var errFormat = errors.New("its coverage data is in a format that is not known")

// Open reads a program.
func Open(file string) (*Program, error) {
	f, err := elf.Open(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	section := func(name string) (data []byte, address uint64) {
		if s := f.Section(name); s != nil {
			data, problem := s.Data()
			err = cmp.Or(err, problem)
			return data, s.Addr
		}
		return nil, 0
	}
	files, _ := section("__llvm_covmap")
	mappings, _ := section("__llvm_covfun")
	records, recordsAt := section("__llvm_prf_data")
	counters, countersAt := section("__llvm_prf_cnts")
	symbols, _ := section(".strtab")
	if err != nil || f.Class != elf.ELFCLASS64 || f.Data != elf.ELFDATA2LSB || len(records) == 0 {
		return nil, cmp.Or(err, errFormat)
	}
	p, err := decode(files, mappings, records, int64(recordsAt-countersAt), len(counters))
	if err != nil {
		return nil, err
	}
	for _, rest := range bytes.Split(symbols, []byte("_doctest_main_"))[1:] {
		if m := exampleName().FindSubmatch(rest); m != nil {
			p.Examples = append(p.Examples, string(m[1]))
		}
	}
	return p, nil
}

// exampleName matches the rest of the symbol for a doc test: its file, its line, a number, and perhaps the hash of the older mangling.
var exampleName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\w+_\d+)_\d+(?:17h[0-9a-f]{16}E)?\x00`) })

// ExampleName returns the name under which Examples has the doc test at a line.
func ExampleName(file string, line int) string {
	return string(bytes.Map(func(r rune) rune {
		if r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, []byte(file))) + "_" + strconv.Itoa(line)
}

// Executed returns the functions that some counters belong to.
func (p *Program) Executed(counters []int) (places []Place) {
	for _, counter := range counters {
		if i, _ := slices.BinarySearchFunc(p.functions, counter+1, func(f function, n int) int { return f.first - n }); i > 0 {
			places = append(places, p.functions[i-1].place)
		}
	}
	return slices.Compact(places)
}

// decode reads the sections. distance is how far that of the records lies after that of the counters, which has size bytes.
func decode(files, mappings, records []byte, distance int64, size int) (*Program, error) {
	tables, ok := fileTables(files)
	if !ok {
		return nil, errFormat
	}
	p, places := &Program{}, map[string]Place{}
	// A mapping has the hashes of a function's name and code, its size, the hash of its table of files, and its regions.
	for r := (reader{rest: mappings}); len(r.rest) > 0; r.align(len(mappings)) {
		name, length := string(r.take(8)), r.fixed32()
		r.take(8)
		table := tables[string(r.take(8))]
		place, counter, ok := firstRegion(r.take(length), table)
		if r.broken || !ok {
			return nil, errFormat
		}
		const kind, never, direct = 3, 0, 1
		if places[name] = place; counter&kind != never && counter&kind != direct {
			p.Unsure = append(p.Unsure, place)
		}
	}
	// A record begins with the same two hashes and the distance to its first counter. The fields after those differ by version.
	for stride := 48; stride <= 96; stride += 8 {
		p.functions = p.functions[:0]
		for at := 0; at+stride <= len(records); at += stride {
			offset := distance + int64(at) + int64(binary.LittleEndian.Uint64(records[at+16:]))
			if offset < 0 || offset >= int64(size) || offset%8 != 0 {
				break
			}
			p.functions = append(p.functions, function{int(offset / 8), places[string(records[at:at+8])]})
		}
		if len(p.functions)*stride == len(records) {
			slices.SortFunc(p.functions, func(a, b function) int { return a.first - b.first })
			return p, nil
		}
	}
	return nil, errFormat
}

// fileTables returns the paths of each compilation unit, by the hash that its functions have.
func fileTables(section []byte) (tables map[string][]string, ok bool) {
	tables = map[string][]string{}
	for r := (reader{rest: section}); len(r.rest) > 0; r.align(len(section)) {
		_, length, _, version := r.fixed32(), r.fixed32(), r.fixed32(), r.fixed32()
		encoded := r.take(length)
		names := reader{rest: encoded}
		count, size, compressed := names.number(), names.number(), names.number()
		if compressed > 0 {
			z, err := zlib.NewReader(bytes.NewReader(names.take(compressed)))
			if err != nil {
				return nil, false
			}
			names.rest, _ = io.ReadAll(io.LimitReader(z, int64(size))) // too little of it breaks the reader
		}
		var table []string
		for i := 0; i < count && !names.broken; i++ {
			name := string(names.take(names.number()))
			if i > 0 && !filepath.IsAbs(name) { // the first is the compiler's working folder
				name = filepath.Join(table[0], name)
			}
			table = append(table, name)
		}
		if version < 5 || r.broken || names.broken { // version 6 is stored as 5
			return nil, false
		}
		sum := md5.Sum(encoded)
		tables[string(sum[:8])] = table
	}
	return tables, true
}

// firstRegion returns where a function begins, and the counter of that region.
func firstRegion(mapping []byte, table []string) (place Place, counter int, ok bool) {
	r := reader{rest: mapping}
	files, file := r.number(), r.number()
	r.skip(files - 1)
	r.skip(2 * r.number()) // the expressions
	regions, counter, line := r.number(), r.number(), r.number()
	if r.broken || regions == 0 || file >= len(table) {
		return place, 0, false
	}
	return Place{table[file], line}, counter, true
}

type reader struct {
	rest   []byte
	broken bool
}

func (r *reader) take(n int) (data []byte) {
	if n > len(r.rest) {
		r.rest, r.broken = nil, true
		return nil
	}
	data, r.rest = r.rest[:n], r.rest[n:]
	return data
}

func (r *reader) fixed32() int {
	if data := r.take(4); data != nil {
		return int(binary.LittleEndian.Uint32(data) & (1<<31 - 1))
	}
	return 0
}

func (r *reader) number() int {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 || n >= 1<<30 {
		r.rest, r.broken = nil, true
		return 0
	}
	r.rest = r.rest[size:]
	return int(n)
}

func (r *reader) skip(numbers int) {
	for ; numbers > 0 && !r.broken; numbers-- {
		r.number()
	}
}

// align goes on to the next multiple of eight in a section of some size.
func (r *reader) align(size int) { r.take(min(len(r.rest), (len(r.rest)-size)&7)) }
