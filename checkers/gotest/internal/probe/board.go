package probe

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
)

// Layout places the sites of several folders on a board. Sites are numbered
// through all folders, in the order in which those were added.
//
// A board is made of 32-bit words: its size, the offset of its marks, whether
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

// Create writes a blank board. With cut set, it will tell the tests of one process apart.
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

// Marks is what a board recorded.
type Marks struct {
	// Mapped counts the packages that mapped the board. Processes that race may count as one.
	Mapped int
	// All lists every site that was entered.
	All []int
	// Before lists those entered before the first test, and During those entered
	// between the start and the return of a test, by that test's site.
	Before []int
	During map[int][]int
}

// Read returns the marks on a board.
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
