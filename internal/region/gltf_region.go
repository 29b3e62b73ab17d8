package region

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"revalidate/depgraph"
)

func (s *scene) outline() error {
	// Each node is taken out once now, so that every broken reference shows.
	used := map[sceneItem]bool{}
	uses, names := map[string]int{}, make([]string, len(s.parents))
	for i, n := range s.list("nodes") {
		x := s.extract(i, false)
		if x.err != nil {
			return x.err
		}
		for item := range x.taken {
			used[item] = true
		}
		uses[stringAt(n, "name")]++
	}
	for i, n := range s.list("nodes") {
		if names[i] = stringAt(n, "name"); uses[names[i]] > 1 || !addressable(names[i]) {
			for names[i] = strconv.Itoa(i); uses[names[i]] > 0; {
				names[i] = "0" + names[i]
			}
		}
	}
	count := 1
	var regionOf func(i int) node
	regionOf = func(i int) node {
		r, first := s.region(func() *subscene { return s.extract(i, true) }), count
		count++
		for _, child := range listAt(s.list("nodes")[i], "children") {
			r.subs = append(r.subs, regionOf(integer(child)))
		}
		r.place, s.nodes["node="+names[i]] = spanned("node="+names[i], "node", span(first, count)), i
		r.setRest(s.region(func() *subscene { return s.extract(i, false) }), false)
		return r
	}
	var tops []node
	for i, parent := range s.parents {
		if parent < 0 {
			tops = append(tops, regionOf(i))
		}
	}
	rest := s.remainder(used, names)
	if rest.err != nil {
		return rest.err
	}
	root := joined(span(0, count), tops, s.region(func() *subscene { return rest }))
	root.measure = func() Measures { return Measures{} }
	s.namedOutline = newNamedOutline(root, strings.ToLower, "the scene has no nodes")
	return nil
}

// remainder returns what no node draws on: the scenes, the notes on the file, and whatever is unused.
func (s *scene) remainder(used map[sceneItem]bool, names []string) *subscene {
	x := s.newSubscene()
	for _, list := range []string{"meshes", "materials", "textures", "images", "cameras", "lights", "skins", "accessors"} {
		for i := range s.list(list) {
			if !used[sceneItem{list, i}] {
				x.take(list, json.Number(strconv.Itoa(i)))
			}
		}
	}
	notes := maps.Clone(s.json)
	maps.DeleteFunc(notes, func(key string, _ any) bool {
		return among("nodes meshes materials textures samplers images cameras skins accessors bufferViews buffers animations extensionsUsed extensionsRequired", key)
	})
	var stages []any
	for _, stage := range s.list("scenes") {
		named, members := object{}, []string{}
		maps.Copy(named, objectAt(stage))
		for _, index := range listAt(stage, "nodes") {
			members = append(members, names[integer(index)])
		}
		named["nodes"], stages = members, append(stages, named)
	}
	notes["scenes"] = stages
	x.out["extras"] = notes
	return x
}

func (s *scene) region(extract func() *subscene) *made {
	return &made{
		sum:      func() depgraph.Digest { return extract().digest() },
		asPart:   func() ([]byte, error) { return extract().file() },
		identify: func(w io.Writer) { extract().identify(w) },
		measure:  func() Measures { return Measures{} },
		asText: func() []byte {
			var text bytes.Buffer
			_ = json.Indent(&text, encodeJSON(extract().out), "", "  ") // it was just encoded
			return text.Bytes()
		},
	}
}

// harmScene moves nodes, or takes away what they show.
func harmScene(t target) (harms []harm) {
	s := t.outline.(*scene)
	for i, what := range []string{"moved and scaled", "meshes removed"} {
		var damaged object
		if decodeJSON(encodeJSON(s.json), &damaged) != nil {
			return nil
		}
		for selector, index := range s.nodes {
			n, at := objectAt(listAt(damaged, "nodes")[index]), s.lookup(selector).where().spans[0].Start
			if n == nil || !t.covers(span(at, at+1)) {
				continue
			}
			for _, key := range [][]string{{"matrix"}, {"mesh", "skin", "weights", "camera"}}[i] {
				delete(n, key)
			}
			if i == 0 {
				n["translation"], n["scale"] = []int{1000, 1000, 1000}, []int{7, 7, 7}
			}
		}
		data := encodeJSON(damaged)
		if s.packed {
			data = packGLB(data, s.chunk)
		}
		harms = append(harms, harm{what: what, data: data})
	}
	return harms
}

func packGLB(text, chunk []byte) []byte {
	word := func(n int) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(n)) }
	body := slices.Concat(word((len(text)+3)&^3), []byte("JSON"), text, bytes.Repeat([]byte(" "), -len(text)&3))
	if len(chunk) > 0 {
		body = slices.Concat(body, word((len(chunk)+3)&^3), []byte("BIN\x00"), chunk, make([]byte, -len(chunk)&3))
	}
	return slices.Concat([]byte("glTF"), word(2), word(12+len(body)), body)
}
