// Package depgraph holds the vocabulary of revalidate, the graph of
// commitments, checks and inputs, and every decision about them.
//
// It reads no file, clock or variable. What a decision needs to know about
// the present comes in through a [Snapshot], and every decision returns its
// reasons, so running and explaining cannot disagree.
package depgraph
