package record

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"revalidate/cache"
	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/failtext"
	"revalidate/internal/secret"
	"revalidate/internal/snapshot"
)

// rootMark stands for the workspace's path in stored logs and findings, so that each checkout reads its own.
const rootMark = "\x00root\x00"

// markRoot returns text as it is stored.
func markRoot(text, root string) string {
	if filepath.Dir(root) == root {
		return text
	}
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, root)
		if b.WriteString(before); !found {
			return b.String()
		}
		// It may only begin a longer name, as /src/app does /src/app2.
		if next, _ := utf8.DecodeRuneInString(after); unicode.IsLetter(next) || unicode.IsDigit(next) || next == '-' || next == '_' {
			b.WriteString(root)
		} else {
			b.WriteString(rootMark)
		}
		text = after
	}
}

// secretsFor returns the masker for what runs in some folders of the workspace. It knows their .env files and the root's.
func secretsFor(source *snapshot.Source, dirs ...string) *secret.Masker {
	folders := []string{source.Workspace.Root()}
	for _, dir := range dirs {
		folders = append(folders, source.Workspace.Absolute(dir))
	}
	return source.Secrets.WithFiles(folders...)
}

// secrets returns the masker for the output of an attempt.
func (a *Attempt) secrets() *secret.Masker {
	dirs := make([]string, len(a.units))
	for i, u := range a.units {
		dirs[i] = a.owner.check.DirFor(u.Unit)
	}
	return secretsFor(a.Before.Source, dirs...)
}

// Masked returns a result without secrets. Checkers parse output as it was printed, so
// no value can change a verdict, and all that they hand on is masked here.
func Masked(r checkers.Result, secrets *secret.Masker) checkers.Result {
	r.Log, r.Findings, r.Cases = secrets.Bytes(r.Log), slices.Clone(r.Findings), slices.Clone(r.Cases)
	for i, c := range r.Cases {
		r.Cases[i].Name = secrets.String(c.Name)
	}
	for i, f := range r.Findings {
		r.Findings[i].Message = secrets.String(f.Message)
	}
	return r
}

// MaskErrors returns reasons without secrets in the names of inputs, or in messages that may quote a program's output.
func MaskErrors(reasons []depgraph.Reason, secrets *secret.Masker) []depgraph.Reason {
	reasons = slices.Clone(reasons)
	for i, r := range reasons {
		if reasons[i].Input = secrets.Name(r.Input); r.Kind == depgraph.NoVerdict || r.Kind == depgraph.Unreadable || reasons[i].Input != r.Input {
			reasons[i].Message = secrets.String(r.Message)
		}
	}
	return reasons
}

// Log returns the output behind a receipt, as it reads in this workspace. Like all that
// comes from the store it is masked again, since whoever stored it may not have known a secret.
func Log(source *snapshot.Source, r *depgraph.Receipt) ([]byte, error) {
	log, err := source.Store.Log(r)
	return source.Secrets.Bytes(bytes.ReplaceAll(log, []byte(rootMark), []byte(source.Workspace.Root()))), err
}

// Findings returns a copy of a receipt's findings, as they read in the workspace at root.
func Findings(r *depgraph.Receipt, root string, secrets *secret.Masker) []depgraph.Finding {
	findings := slices.Clone(r.Findings)
	for i, f := range findings {
		findings[i].Message = secrets.String(strings.ReplaceAll(f.Message, rootMark, root))
		if secrets.IndexInName(f.Region) >= 0 {
			findings[i].Region = ""
		}
	}
	return findings
}

// Shown returns a copy of a receipt, if there is one, without secrets in the names of its inputs. It is fit only to be shown.
func Shown(r *depgraph.Receipt, secrets *secret.Masker) *depgraph.Receipt {
	if r == nil {
		return nil
	}
	mask := func(observations []depgraph.Observation) []depgraph.Observation {
		observations = slices.Clone(observations)
		for i, o := range observations {
			observations[i].Input.Name = secrets.Name(o.Input.Name)
		}
		return observations
	}
	shown := *r
	shown.Inputs, shown.Shared = mask(r.Inputs), nil
	for _, m := range r.Shared {
		shown.Shared = append(shown.Shared, &depgraph.Manifest{Digest: m.Digest, Observations: mask(m.Observations)})
	}
	return &shown
}

// LastInconclusiveRun returns a unit's latest run if that gave no verdict.
func LastInconclusiveRun(source *snapshot.Source, check, unit string) (cache.InconclusiveRun, bool) {
	run, found := source.Store.LastInconclusiveRun(check, unit)
	run.Message, run.Log = source.Secrets.String(run.Message), source.Secrets.Bytes(run.Log)
	return run, found
}

// Tail returns the end of a log, after those of its earlier lines that say what failed.
func Tail(log []byte) []byte {
	const length = 16 << 10
	var earlier failtext.Collector
	cut := max(0, len(log)-length)
	earlier.Add(log[:cut])
	return slices.Concat(earlier.Lines(), log[cut:])
}
