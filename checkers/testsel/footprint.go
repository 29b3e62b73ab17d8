package testsel

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// Key stands for a path or a name in a receipt, which would be too large with the names themselves.
type Key uint32

// KeyOf returns the key of a path or a name. Receipts store keys, so this never changes.
func KeyOf(name string) Key { return Key(xxh3.HashString(name)) }

// How says in which way a test used a root. Receipts store these numbers.
type How uint8

// The ways to use a root. The first two have a File and the Name of a function's selector, and the next five only a File.
const (
	Executed  How = iota // the test, its fixtures or its imports executed the function
	Inherited            // the function may have run for the test, which is no evidence for a commitment
	Entry                // the runner loaded the module for the test, and it loaded others in turn
	Loaded               // the module was loaded
	Reflected            // the module was loaded by a computed name, so any of its names may be read
	Verbatim             // every byte of the module counts, as when line numbers were read
	Checked              // whatever could keep the module from loading counts
	Mentioned            // code that has no source file mentioned the Name
	AtStartup            // the function with the File and Name was executed before the first test began
	// Watched is Loaded, where it was seen what the loading changed: only the module itself and the variables with the Names of such roots.
	Watched
	// Registering is for a function that ran before the tests, and that hands on nothing of what such a variable holds.
	Registering
	// Holds is for a module whose variables the test can get hold of, where they are one [Slot] with only a File.
	Holds
)

// Root is something that a test was seen to use. All else that it depends on is found from its roots, by name.
type Root struct {
	File, Name Key
	How        How
}

// Function returns the root for a function that was executed.
func Function(file, selector string) Root { return Root{KeyOf(file), KeyOf(selector), Executed} }

// Loads reports whether the root says that its module was loaded.
func (r Root) Loads() bool { return r.How == Loaded || r.How == Entry || r.How == Watched }

// Module returns the root for a whole module.
func Module(file string, how How) Root { return Root{File: KeyOf(file), How: how} }

func compareRoots(a, b Root) int {
	if a.File != b.File {
		return cmp.Compare(a.File, b.File)
	}
	return cmp.Compare(uint64(a.How)<<32|uint64(a.Name), uint64(b.How)<<32|uint64(b.Name))
}

func sortRoots(roots []Root) []Root {
	slices.SortFunc(roots, compareRoots)
	return slices.Compact(roots)
}

// Item is a piece of source that a test can notice: a function's body, its signature, a constant.
type Item struct {
	// File and Selector are its address. An item that is no region of a file has only words for people, in File.
	File, Selector string
	Digest         depgraph.Digest
	// Unshared says that the test cannot notice what other tests write to the variable at this address.
	Unshared bool
	// aspect tells apart the items of one address, and sum mixes all the other fields.
	aspect string
	sum    [2]uint64
	// address is the hash of its File and Selector.
	address uint64
}

// NewItem returns an item. The aspect, such as "body", tells it from others that have the same address.
func NewItem(file, selector, aspect string, digest depgraph.Digest) *Item {
	sum := depgraph.SumFields(file, selector, aspect, string(digest[:]))
	return &Item{file, selector, digest, false, aspect, [2]uint64{binary.LittleEndian.Uint64(sum[:]), binary.LittleEndian.Uint64(sum[8:])}, Slot{file, selector}.hash()}
}

// footprint is what a receipt keeps of the code that its test used.
type footprint struct {
	suite string
	// version is that of the source when the test ran. It serves only to explain a change.
	version depgraph.Digest
	roots   []Root
	// base, unless it is zero, is the hash of a footprint that this one goes on from. The receipt has that just before it.
	base uint64
	// saw has the versions of the shared state that the test could reach when it ran.
	saw []Key
}

// encode needs the roots sorted. It writes each run of them with the same file and use under one heading.
func (f *footprint) encode() string {
	var w wire.Writer
	w.String(f.suite)
	w.Digest(f.version)
	w.Uint(f.base)
	w.String(string(appendKeys(nil, f.saw...)))
	for rest := f.roots; len(rest) > 0; {
		first, names := rest[0], []byte{}
		for ; len(rest) > 0 && rest[0].File == first.File && rest[0].How == first.How; rest = rest[1:] {
			if rest[0].Name != 0 {
				names = appendKeys(names, rest[0].Name)
			}
		}
		w.String(string(append(append(appendKeys(nil, first.File), byte(first.How)), names...)))
	}
	return string(w)
}

// hasBase reports whether an encoded footprint goes on from another.
func hasBase(stored string) bool {
	r := wire.NewReader(stored)
	_, _ = r.String(), r.Digest()
	return r.Uint() != 0
}

// sourceVersionOf returns the version in the footprint of an input, without decoding its roots.
func sourceVersionOf(in depgraph.Input) depgraph.Digest {
	key, _ := in.Qualifier.(depgraph.FactKey)
	r := wire.NewReader(key.Key[len(footprintMark):])
	_ = r.String()
	return r.Digest()
}

func appendKeys(data []byte, keys ...Key) []byte {
	for _, k := range keys {
		data = binary.LittleEndian.AppendUint32(data, uint32(k))
	}
	return data
}

func keyAt(s string) Key { return Key(s[0]) | Key(s[1])<<8 | Key(s[2])<<16 | Key(s[3])<<24 }

func decodeFootprint(stored string) (f footprint, ok bool) {
	r := wire.NewReader(stored)
	f.suite, f.version, f.base, f.roots = r.String(), r.Digest(), r.Uint(), make([]Root, 0, len(stored)/4)
	for saw := r.String(); len(saw) >= 4; saw = saw[4:] {
		f.saw = append(f.saw, keyAt(saw))
	}
	for r.More() {
		run := r.String()
		if len(run)%4 != 1 || len(run) < 5 {
			return f, false
		}
		root := Root{File: keyAt(run), How: How(run[4])}
		if run = run[5:]; run == "" {
			f.roots = append(f.roots, root)
		}
		for ; run != ""; run = run[4:] {
			root.Name = keyAt(run)
			f.roots = append(f.roots, root)
		}
	}
	return f, r.OK()
}
