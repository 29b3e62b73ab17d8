package engine

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"os"
	"path/filepath"

	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// XXH3 can be made to collide, so a receipt from another machine is taken only
// if a SHA-256 over the content of all its inputs is the same here as it was there.

type seal = [sha256.Size]byte

// sealOf is the key under which a world keeps the seal of an input or a manifest.
type sealOf struct{ what any }

// seal returns that of a receipt which holds.
func (w *world) seal(t *checkRun, r *depgraph.Receipt) (seal, error) {
	h := sha256.New()
	fmt.Fprintf(h, "revalidate seal 1 %q %q %d %q\n", r.Check, r.Unit, r.Verdict, t.definition())
	for _, m := range r.Shared {
		sum, err := w.Once(sealOf{m.Digest}, func() (any, error) {
			h := sha256.New()
			err := w.sealAll(h, m.Observations)
			return h.Sum(nil), err
		})
		if err != nil {
			return seal{}, err
		}
		h.Write(sum.([]byte))
	}
	err := w.sealAll(h, r.Inputs)
	return seal(h.Sum(nil)), err
}

func (w *world) sealAll(h hash.Hash, observations []depgraph.Observation) error {
	for _, o := range observations {
		sum, err := w.Once(sealOf{o.Input}, func() (any, error) { return w.sealInput(o) })
		if err != nil {
			return err
		}
		writeSealed(h, o, sum.(seal))
	}
	return nil
}

func writeSealed(h hash.Hash, o depgraph.Observation, content seal) {
	var record wire.Writer
	record.Byte(byte(o.Input.Kind))
	record.Strings([]string{o.Input.Name, o.Input.Selector, depgraph.EncodeQualifier(o.Input.Qualifier)})
	record.Digest(o.Digest)
	h.Write(append(record, content[:]...))
}

// sealInput digests the content behind an observation. For a tool and for a
// checker's own facts there is none: their digests are made with SHA-256.
func (w *world) sealInput(o depgraph.Observation) (_ seal, err error) {
	h, in := sha256.New(), o.Input
	switch {
	case o.Digest.Absent():
	case in.Kind == depgraph.File || in.Kind == depgraph.Stat:
		err = w.view.Stream(in.Name, h)
	case in.Kind == depgraph.Region:
		_, err = w.identifyRegion(h, in)
	case in.Kind == depgraph.Env:
		h.Write([]byte(os.Getenv(in.Name)))
	case in.Kind == depgraph.Program:
		err = w.view.StreamProgram(in, h)
	case in.Kind.Composite():
		members := w.Members(in)
		w.journal.addMembers(o.Digest, func() []depgraph.Observation { return members })
		for _, m := range members {
			var sum seal
			if sum, err = w.sealInput(w.asFile(m)); err != nil {
				break
			}
			writeSealed(h, m, sum)
		}
	}
	return seal(h.Sum(nil)), err
}

// asFile returns the observation of a file if that is what a checker's fact repeats.
func (w *world) asFile(o depgraph.Observation) depgraph.Observation {
	if file := (depgraph.Input{Kind: depgraph.File, Name: o.Input.Name}); o.Input.Kind == depgraph.Fact && filepath.IsLocal(file.Name) {
		if digest, err := w.view.Digest(file); err == nil && digest == o.Digest {
			o.Input = file
		}
	}
	return o
}
