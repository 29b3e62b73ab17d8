// Package probe makes Go functions record that they were entered.
//
// Each function sets one byte of a board: a file that the process maps before
// any other variable of the package is initialised. The marks so outlive a
// panic or an exit, and children that run the same binary add theirs.
//
// A package's instrumented source depends on nothing but that package, so the
// go command's cache works as it does without probes.
package probe

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"revalidate/depgraph"
)

// Variable is the environment variable that names a process's board.
const Variable = "REVALIDATE_PROBES"

// StraySymbol is the string variable of each package that the linker sets to
// the board for processes which have lost Variable.
const StraySymbol = "_rvStray"

// SupportName begins the names of the added files. It sorts first, so the board is mapped first.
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
	return bytes.TrimLeft(fmt.Appendf(nil, support, packageName, Variable, key(folder), StraySymbol), "\n")
}

// support has to compile under the oldest language version. See Layout for the board's format.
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
	_rvBoard *[1 << 28]uint8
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
		board, err := _rvsyscall.Mmap(fd, 0, int(size), _rvsyscall.PROT_READ|_rvsyscall.PROT_WRITE, _rvsyscall.MAP_SHARED)
		_rvsyscall.Close(fd)
		if err != nil {
			continue
		}
		words := (*[1 << 26]uint32)(_rvunsafe.Pointer(&board[0]))
		for at := uint32(4); at < words[1]/4; at += 3 {
			if uint64(words[at])<<32|uint64(words[at+1]) == %[3]d {
				words[3]++
				_rvPath, _rvBase, _rvBoard = path, words[at+2], (*[1 << 28]uint8)(_rvunsafe.Pointer(&board[0]))
				return (*[1 << 24]uint8)(_rvunsafe.Pointer(&board[_rvBase]))
			}
		}
	}
	return new([1 << 24]uint8)
}

//go:norace
func _rvCut(site, edge uint32) {
	if _rvBoard == nil {
		return
	}
	words := (*[4]uint32)(_rvunsafe.Pointer(_rvBoard))
	if words[2] == 0 {
		return
	}
	record := []uint32{edge, _rvBase + site, 0}
	for at := words[1]; at < words[0]; at++ {
		if _rvBoard[at] != 0 {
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
			_rvBoard[at] = 0
		}
	}
}
`
