package share

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"path/filepath"
	"slices"

	"revalidate/depgraph"
	"revalidate/internal/snapshot"
	"revalidate/internal/wire"
)

// XXH3 can be made to collide, so a receipt from another machine is taken only
// if a SHA-256 over the content of all its inputs is the same here as it was there.
// Shared caches hold these hashes, so the bytes that go into them never change.

type sha256Sum = [sha256.Size]byte

// hashOf is the key under which a snapshot keeps the hash of an input or a manifest.
type hashOf struct{ what any }

// contentHash returns the SHA-256 of the inputs of a receipt that holds.
func contentHash(snap *snapshot.Snapshot, r *depgraph.Receipt) (sha256Sum, error) {
	h := sha256.New()
	fmt.Fprintf(h, "revalidate seal 1 %q %q %d %q\n", r.Check, r.Unit, r.Verdict, snap.Source.Project.Checks[r.Check].Definition())
	for _, m := range r.Shared {
		part, err := snapshot.Once(snap, hashOf{m.Digest}, func() ([]byte, error) {
			h := sha256.New()
			err := hashAll(snap, h, m.Observations)
			return h.Sum(nil), err
		})
		if err != nil {
			return sha256Sum{}, err
		}
		h.Write(part)
	}
	err := hashAll(snap, h, r.Inputs)
	return sha256Sum(h.Sum(nil)), err
}

func hashAll(snap *snapshot.Snapshot, h hash.Hash, observations []depgraph.Observation) error {
	for _, o := range observations {
		content, err := snapshot.Once(snap, hashOf{o.Input}, func() (sha256Sum, error) { return hashInput(snap, o) })
		if err != nil {
			return err
		}
		writeHashed(h, o, content)
	}
	return nil
}

func writeHashed(h hash.Hash, o depgraph.Observation, content sha256Sum) {
	var record wire.Writer
	record.Byte(byte(o.Input.Kind))
	record.Strings([]string{o.Input.Name, o.Input.Selector, depgraph.EncodeQualifier(o.Input.Qualifier)})
	record.Digest(o.Digest)
	h.Write(append(record, content[:]...))
}

// hashInput hashes the content behind an observation. For a tool and for a
// checker's own facts there is none: their digests are made with SHA-256.
func hashInput(snap *snapshot.Snapshot, o depgraph.Observation) (_ sha256Sum, err error) {
	h, in, view := sha256.New(), o.Input, snap.Files()
	switch {
	case o.Digest.Absent(), in.Qualifier == depgraph.Presence{}:
	case in.Kind == depgraph.File || in.Kind == depgraph.Stat:
		err = view.Stream(in.Name, h)
	case in.Kind == depgraph.Region:
		_, err = view.StreamRegion(in, h)
	case in.Kind == depgraph.Env:
		h.Write([]byte(view.PublicValue(in.Name)))
	case in.Kind == depgraph.Program || in.Kind == depgraph.Outside:
		err = view.StreamProgram(in, h)
	case in.Kind.Composite():
		// They are sorted, since variables come in another order on each machine.
		members := depgraph.NewManifest(slices.Clone(snap.Members(in))).Observations
		if !snap.Explains(in) {
			snap.Source.Journal.AddMembers(o.Digest, func() []depgraph.Observation { return members })
		}
		for _, m := range members {
			var content sha256Sum
			if content, err = hashInput(snap, asFile(snap, m)); err != nil {
				break
			}
			writeHashed(h, m, content)
		}
	}
	return sha256Sum(h.Sum(nil)), err
}

// asFile returns the observation of a file, if a checker's fact has that file's name and digest.
func asFile(snap *snapshot.Snapshot, o depgraph.Observation) depgraph.Observation {
	if file := (depgraph.Input{Kind: depgraph.File, Name: o.Input.Name}); o.Input.Kind == depgraph.Fact && filepath.IsLocal(file.Name) {
		if digest, err := snap.Digest(file); err == nil && digest == o.Digest {
			o.Input = file
		}
	}
	return o
}
