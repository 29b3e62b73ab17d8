// Package probe makes Go functions record that they were entered. It touches only the mark files that it is given.
//
// Each function sets one byte of a mark file, which the process maps before any other
// variable of the package is initialised. So the marks survive a panic or an exit,
// and children that run the same binary add theirs.
//
// A package's instrumented source depends on nothing but that package, so the
// go command's cache works as it does without probes.
package probe

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"

	"revalidate/depgraph"
)

// Variable is the environment variable that names a process's mark file.
const Variable = "REVALIDATE_PROBES"

// FallbackSymbol is the string variable of each package that the linker sets to
// the mark file for processes which have lost Variable.
const FallbackSymbol = "_rvFallback"

// SupportName begins the names of the added files. It sorts first, so the mark file is mapped first.
const SupportName = "0.0.revalidate"

// Site is a function to probe.
type Site struct {
	// Offset is just past its opening brace, and Index its place among the sites of its folder.
	Offset, Index int
	// Test says that it also marks where its own part of a shared process begins and ends.
	Test bool
}

// Instrument returns src with a probe at each site. No line moves. With race
// set, the probe is a call that the race detector does not watch.
func Instrument(src []byte, sites []Site, race bool) []byte {
	out, done := make([]byte, 0, len(src)+24*len(sites)), 0
	for _, s := range sites {
		out, done = append(out, src[done:s.Offset]...), s.Offset
		if s.Test {
			out = fmt.Appendf(out, "_rvCut(%d,1);defer _rvCut(%[1]d,2);", s.Index)
		}
		if race {
			out = fmt.Appendf(out, "_rvHit(%d);", s.Index)
		} else {
			out = fmt.Appendf(out, "_rvHits[%d]=1;", s.Index)
		}
	}
	return append(out, src[done:]...)
}

// Needs reports whether the support file uses a predeclared name, and so cannot join a package that redeclares it.
func Needs(name string) bool {
	return slices.Contains([]string{"string", "uint8", "uint32", "uint64", "int", "nil", "new", "append"}, name)
}

func key(folder string) uint64 {
	sum := depgraph.SumFields(folder)
	return binary.LittleEndian.Uint64(sum[:])
}

// Support returns the file that a package in the folder needs beside its instrumented ones.
func Support(packageName, folder string) []byte {
	return bytes.TrimLeft(fmt.Appendf(nil, support, packageName, Variable, key(folder), FallbackSymbol), "\n")
}

// support has to compile under the oldest language version. See Layout for the mark file's format.
const support = `
package %s

import (
	_rvsyscall "syscall"
	_rvunsafe "unsafe"
)

var _rvHits = _rvOpen()

var (
	%[4]s string
	_rvPath string
	_rvBase uint32
	_rvFile *[1 << 28]uint8
)

//go:norace
func _rvHit(i int) { _rvHits[i] = 1 }

func _rvOpen() *[1 << 24]uint8 {
	own, _ := _rvsyscall.Getenv(%[2]q)
	for _, path := range [...]string{own, %[4]s} {
		fd, err := _rvsyscall.Open(path, _rvsyscall.O_RDWR|_rvsyscall.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		var size uint32
		_rvsyscall.Read(fd, (*[4]uint8)(_rvunsafe.Pointer(&size))[:])
		mapped, err := _rvsyscall.Mmap(fd, 0, int(size), _rvsyscall.PROT_READ|_rvsyscall.PROT_WRITE, _rvsyscall.MAP_SHARED)
		_rvsyscall.Close(fd)
		if err != nil {
			continue
		}
		words := (*[1 << 26]uint32)(_rvunsafe.Pointer(&mapped[0]))
		for at := uint32(4); at < words[1]/4; at += 3 {
			if uint64(words[at])<<32|uint64(words[at+1]) == %[3]d {
				words[3]++
				_rvPath, _rvBase, _rvFile = path, words[at+2], (*[1 << 28]uint8)(_rvunsafe.Pointer(&mapped[0]))
				return (*[1 << 24]uint8)(_rvunsafe.Pointer(&mapped[_rvBase]))
			}
		}
	}
	return new([1 << 24]uint8)
}

//go:norace
func _rvCut(site, edge uint32) {
	if _rvFile == nil {
		return
	}
	words := (*[4]uint32)(_rvunsafe.Pointer(_rvFile))
	if words[2] == 0 {
		return
	}
	record := []uint32{edge, _rvBase + site, 0}
	for at := words[1]; at < words[0]; at++ {
		if _rvFile[at] != 0 {
			record = append(record, at)
			record[2]++
		}
	}
	fd, err := _rvsyscall.Open(_rvPath, _rvsyscall.O_WRONLY|_rvsyscall.O_APPEND|_rvsyscall.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	var data []uint8
	for i := range record {
		data = append(data, (*[4]uint8)(_rvunsafe.Pointer(&record[i]))[:]...)
	}
	n, _ := _rvsyscall.Write(fd, data)
	_rvsyscall.Close(fd)
	if n == 4*int(3+record[2]) {
		for _, at := range record[3:] {
			_rvFile[at] = 0
		}
	}
}
`

// Layout places the sites of several folders in a mark file. Sites are numbered
// through all folders, in the order in which those were added.
//
// A mark file is made of 32-bit words: its size, the offset of its marks, whether
// tests cut it, and how often it was mapped; then a key of two words and an
// offset for each folder; then a byte for each site. A cut moves the marks into
// a record at the end of the file: an edge, the test's site, a count and the sites.
type Layout struct {
	folders []string
	starts  []int
	sites   int
}

const (
	headerWords = 4
	edgeBegin   = 1
)

// Add makes room for a folder's sites.
func (l *Layout) Add(folder string, sites int) {
	l.folders, l.starts, l.sites = append(l.folders, folder), append(l.starts, l.sites), l.sites+sites
}

func (l *Layout) marksAt() int { return 4 * (headerWords + 3*len(l.folders)) }

// size leaves a byte at the end, for a last folder without sites to point to.
func (l *Layout) size() int { return l.marksAt() + l.sites + 1 }

// Create writes a blank mark file. With cut set, it tells the tests of one process apart.
func (l *Layout) Create(path string, cut bool) error {
	words := []uint32{uint32(l.size()), uint32(l.marksAt()), 0, 0}
	if cut {
		words[2] = 1
	}
	for i, folder := range l.folders {
		words = append(words, uint32(key(folder)>>32), uint32(key(folder)), uint32(l.marksAt()+l.starts[i]))
	}
	data, err := binary.Append(make([]byte, 0, l.size()), binary.NativeEndian, words)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data[:l.size()], 0o600)
}

// Marks is what a mark file recorded.
type Marks struct {
	// Mapped counts the packages that mapped the mark file. Processes that race may count as one.
	Mapped int
	// All lists every site that was entered.
	All []int
	// Before lists those entered before the first test, and During those entered
	// between the start and the return of a test, by that test's site.
	Before []int
	During map[int][]int
}

// Read returns the marks in a mark file.
func (l *Layout) Read(path string) (Marks, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Marks{}, err
	}
	damaged := errors.New("the record of the functions that it executed is damaged")
	if len(data) < l.size() || (len(data)-l.size())%4 != 0 {
		return Marks{}, damaged
	}
	word := func(at int) int { return int(binary.NativeEndian.Uint32(data[at:])) }
	m := Marks{Mapped: word(12), During: map[int][]int{}}
	began := map[int]int{} // by site, how long All was
	for at := l.size(); at < len(data); {
		if at+12 > len(data) || at+12+4*word(at+8) > len(data) {
			return Marks{}, damaged
		}
		edge, test, count := word(at), word(at+4)-l.marksAt(), word(at+8)
		for at += 12; count > 0; at, count = at+4, count-1 {
			site := word(at) - l.marksAt()
			if site < 0 || site >= l.sites {
				return Marks{}, damaged
			}
			m.All = append(m.All, site)
		}
		if len(began) == 0 {
			m.Before = slices.Clone(m.All)
		}
		if edge == edgeBegin {
			began[test] = len(m.All)
		} else if from, ok := began[test]; ok {
			m.During[test] = append(m.During[test], m.All[from:]...)
		}
	}
	for site, mark := range data[l.marksAt():][:l.sites] {
		if mark != 0 {
			m.All = append(m.All, site)
		}
	}
	slices.Sort(m.All)
	m.All = slices.Compact(m.All)
	return m, nil
}
