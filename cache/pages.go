package cache

import (
	"bytes"
	"encoding/binary"
	"unsafe"

	bolt "go.etcd.io/bbolt"
)

// The database library trusts its pages. A wrong link between two can send it
// round a loop until the stack overflows, and a wrong length can take all
// memory, neither of which a process survives. So a file in doubt is first
// walked here, with every number checked. See TestDamagedPageStructure.

// The layout of version 2 of the library's file format, which is the only one that it opens.
const (
	pageHeaderSize   = 16 // id (8 bytes), type (2), count of elements (2), count of further pages (4)
	elementSize      = 16 // branch: offset, key size, child (8); leaf: flags, offset, key size, value size
	bucketHeaderSize = 16 // root page (8), or 0 if the only page follows inline; sequence (8)
	metaRootAt       = pageHeaderSize + 16
	metaFreelistAt   = pageHeaderSize + 32

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketLeaf   = 0x01
	longFreelist = 0xFFFF // in place of the count, which is then the first entry
)

var native = binary.NativeEndian

// pages is a walk through a database file.
type pages struct {
	data []byte
	size uint64
	// claimed marks the pages that are in use or free. In a sound file, each is one or the other, once.
	claimed []bool
	torn    bool
}

// walkPages calls visit, in key order, for each record that can be reached, and
// reports whether the structure around them is sound. The bytes are valid while db is open.
func walkPages(tx *bolt.Tx, fileSize int64, visit func(bucket string, key, value []byte)) bool {
	info := tx.DB().Info()
	mapped := *(**byte)(unsafe.Pointer(&info.Data))
	p := &pages{data: unsafe.Slice(mapped, min(fileSize, tx.Size())), size: uint64(info.PageSize), torn: fileSize < tx.Size()}
	p.claimed = make([]bool, uint64(len(p.data))/p.size)
	if len(p.claimed) < 2 {
		return false
	}
	p.claimed[0], p.claimed[1] = true, true
	meta := p.data[uint64(tx.ID())%2*p.size:]

	// Free pages come first. They hold earlier versions of records, which must not come back.
	p.freelist(native.Uint64(meta[metaFreelistAt:]))
	expected := allBuckets
	p.tree(p.page(native.Uint64(meta[metaRootAt:])), bucketLeaf, func(name, bucket []byte) {
		if len(expected) > 0 && bytes.Equal(name, expected[0]) {
			expected = expected[1:]
		}
		if p.need(len(bucket) >= bucketHeaderSize) {
			root, in := bucket[bucketHeaderSize:], string(name)
			if id := native.Uint64(bucket); id != 0 {
				root = p.page(id)
			} else if len(root) >= pageHeaderSize && !p.need(native.Uint16(root[8:]) == leafPage) {
				return
			}
			var sum uint64
			p.tree(root, 0, func(key, value []byte) {
				sum += storedChecksum(value)
				visit(in, key, value)
			})
			p.need(sum == native.Uint64(bucket[8:]))
		}
	})
	p.need(len(expected) == 0)
	for _, claimed := range p.claimed {
		p.need(claimed)
	}
	return !p.torn
}

func (p *pages) need(ok bool) bool {
	p.torn = p.torn || !ok
	return ok
}

func (p *pages) claim(id uint64) bool {
	if !p.need(id < uint64(len(p.claimed)) && !p.claimed[id]) {
		return false
	}
	p.claimed[id] = true
	return true
}

// page claims a page with those that continue it. It returns nil if it cannot, so no walk comes round.
func (p *pages) page(id uint64) []byte {
	if !p.claim(id) || !p.need(native.Uint64(p.data[id*p.size:]) == id) {
		return nil
	}
	end := id + 1 + uint64(native.Uint32(p.data[id*p.size+12:]))
	if !p.need(end <= uint64(len(p.claimed))) {
		return nil
	}
	for next := id + 1; next < end; next++ {
		if !p.claim(next) {
			return nil
		}
	}
	return p.data[id*p.size : end*p.size]
}

func (p *pages) freelist(id uint64) {
	page := p.page(id)
	if page == nil || !p.need(native.Uint16(page[8:]) == freelistPage) {
		return
	}
	count, ids := uint64(native.Uint16(page[10:])), page[pageHeaderSize:]
	if count == longFreelist {
		count, ids = native.Uint64(ids), ids[8:]
	}
	if p.need(count <= uint64(len(ids))/8) {
		for i := range count {
			p.claim(native.Uint64(ids[8*i:]))
		}
	}
}

// tree visits the leaves under a page, which must all have the given flags.
func (p *pages) tree(root []byte, flags uint32, visit func(key, value []byte)) {
	var walk func(page []byte) (first []byte)
	walk = func(page []byte) (first []byte) {
		if !p.need(len(page) >= pageHeaderSize) {
			return nil
		}
		kind, count := native.Uint16(page[8:]), int(native.Uint16(page[10:]))
		if !p.need((kind == leafPage || kind == branchPage && count > 0) && pageHeaderSize+count*elementSize <= len(page)) {
			return nil
		}
		p.need(count > 0 || len(page) == pageHeaderSize) // an empty bucket is always inline
		for i := range count {
			element := page[pageHeaderSize+i*elementSize:]
			field := func(n int) uint64 { return uint64(native.Uint32(element[4*n:])) }
			offset, keySize, valueSize := field(1), field(2), field(3)
			if kind == branchPage {
				offset, keySize, valueSize = field(0), field(1), 0
			}
			// The keys follow the last element, which is what shows a count that was made smaller.
			p.need(i > 0 || offset == uint64(count*elementSize))
			var key []byte
			if p.need(keySize > 0 && offset+keySize+valueSize <= uint64(len(element))) {
				key = element[offset : offset+keySize]
			}
			if i == 0 {
				first = key
			}
			if kind == branchPage {
				p.need(bytes.Equal(key, walk(p.page(native.Uint64(element[8:])))))
			} else if key != nil && p.need(field(0) == uint64(flags)) {
				visit(key, element[offset+keySize:][:valueSize])
			}
		}
		return first
	}
	walk(root)
}
