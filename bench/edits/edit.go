package main

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"revalidate/bench/harness"
)

// An edit replaces the text Old at Offset with New.
type edit struct {
	Class  string `json:"class"`
	Kind   string `json:"kind"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	Offset int    `json:"offset"`
	Old    string `json:"old"`
	New    string `json:"new"`
	// Within names the function or declaration that it changes.
	Within  string `json:"within,omitempty"`
	Covered bool   `json:"covered,omitempty"`
}

const (
	classBody        = "body"
	classDeclaration = "declaration"
	classTest        = "test"
	classData        = "data"
	classComment     = "comment"

	safetyMix = "body=60,declaration=28,test=5,data=5,comment=2"
	speedMix  = "body=2,declaration=1"
)

func (e edit) String() string {
	return fmt.Sprintf("%s:%d %s %s: %.40q -> %.40q", e.File, e.Line, e.Class, e.Kind, e.Old, e.New)
}

// apply makes the edit under root, and returns how to undo it.
func (e edit) apply(root string) (undo func()) {
	file := filepath.Join(root, e.File)
	data := harness.Must(os.ReadFile(file))
	end := e.Offset + len(e.Old)
	if end > len(data) || string(data[e.Offset:end]) != e.Old {
		harness.Failf("%s was rewritten by the project's tests, so it cannot be edited", e.File)
	}
	harness.Check(os.WriteFile(file, slices.Concat(data[:e.Offset], []byte(e.New), data[end:]), 0o666))
	return func() { harness.Check(os.WriteFile(file, data, 0o666)) }
}

// dataEdits changes one letter in the middle of each file under dir, if there is such a folder.
func dataEdits(root, dir string) (edits []edit) {
	for _, file := range regularFiles(root, dir) {
		data := harness.Must(os.ReadFile(filepath.Join(root, file)))
		middle := len(data) / 2
		if i := bytes.IndexFunc(data[middle:], func(r rune) bool { return 'a' <= r && r < 'z' }); i >= 0 {
			at := middle + i
			edits = append(edits, edit{
				Class: classData, Kind: "letter", File: file, Line: 1 + bytes.Count(data[:at], []byte("\n")),
				Offset: at, Old: string(data[at]), New: string(data[at] + 1),
			})
		}
	}
	return edits
}

type share struct {
	class  string
	weight int
}

func parseMix(text string) (mix []share) {
	classes := []string{classBody, classDeclaration, classTest, classData, classComment}
	for part := range strings.SplitSeq(text, ",") {
		class, number, _ := strings.Cut(part, "=")
		weight, err := strconv.Atoi(number)
		if err != nil || weight < 1 || weight > 1000 || !slices.Contains(classes, class) {
			harness.Failf("-mix has %q, not CLASS=WEIGHT with a weight up to 1000 and one of %s", part, strings.Join(classes, ", "))
		}
		mix = append(mix, share{class, weight})
	}
	return mix
}

// order returns the edits of the mix's classes, each once, in an order that only the seed decides.
//
// It draws a class by weight, then a group, then an edit of the group. Body edits are grouped by
// function, so that long functions do not dominate; the others by kind, so that rare kinds get their
// turn. If coverage is known, nine body edits in ten are drawn from covered code.
func order(edits []edit, mix []share, seed uint64) []edit {
	const uncovered = " uncovered"
	known := slices.ContainsFunc(edits, func(e edit) bool { return e.Covered })
	grouped := map[string]map[string][]edit{}
	for _, e := range edits {
		pool, group := e.Class, e.Kind
		if e.Class == classBody {
			if group = e.File + "#" + e.Within; known && !e.Covered {
				pool += uncovered
			}
		}
		if grouped[pool] == nil {
			grouped[pool] = map[string][]edit{}
		}
		grouped[pool][group] = append(grouped[pool][group], e)
	}
	pools := map[string][][]edit{}
	for pool, groups := range grouped {
		for _, group := range slices.Sorted(maps.Keys(groups)) {
			pools[pool] = append(pools[pool], groups[group])
		}
	}
	var weighted []string
	for _, s := range mix {
		if s.class == classBody && known {
			weighted = append(weighted, slices.Repeat([]string{s.class}, 9*s.weight)...)
			weighted = append(weighted, slices.Repeat([]string{s.class + uncovered}, s.weight)...)
		} else {
			weighted = append(weighted, slices.Repeat([]string{s.class}, 10*s.weight)...)
		}
	}
	random := rand.New(rand.NewPCG(seed, 0))
	var ordered []edit
	for len(weighted) > 0 {
		pool := weighted[random.IntN(len(weighted))]
		groups := pools[pool]
		if len(groups) == 0 {
			weighted = slices.DeleteFunc(weighted, func(entry string) bool { return entry == pool })
			continue
		}
		g := random.IntN(len(groups))
		i := random.IntN(len(groups[g]))
		ordered = append(ordered, groups[g][i])
		if groups[g] = slices.Delete(groups[g], i, i+1); len(groups[g]) == 0 {
			pools[pool] = slices.Delete(groups, g, g+1)
		}
	}
	return ordered
}
