package media

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/region/data"
	"revalidate/internal/region/jsontree"
	"revalidate/internal/region/outline"
)

// scene is a glTF or GLB file with the files that it refers to.
type scene struct {
	*outline.Named
	json  jsontree.Object
	isGLB bool
	// chunk is the binary part of a GLB file.
	chunk []byte
	// files has the content of buffers and images, by their list and index.
	files map[sceneItem][]byte
	// parents has the parent of each node, or -1, and nodes the index of each by its selector.
	parents []int
	nodes   map[string]int
	// channels has the channels that animate each node, as the indexes of an animation and of a channel in it.
	channels map[int][][2]int
	// inScene has the nodes that a scene lists.
	inScene map[int]bool
	// whole digests the JSON and all files.
	whole depgraph.Digest
	// blobs maps the key of each [blob] to a func() *blob that computes it once.
	blobs sync.Map
	// err is the first failure. Parsing follows every reference, so it is never set afterwards.
	err error
}

// sceneItem is an entry of one of the lists of a glTF file.
type sceneItem struct {
	list  string
	index int
}

func (i sceneItem) String() string { return "/" + i.list + "/" + strconv.Itoa(i.index) }

// brokenf records a broken reference.
func (s *scene) brokenf(format string, args ...any) {
	s.err = cmp.Or(s.err, fmt.Errorf("%w: %s", outline.ErrBroken, fmt.Sprintf(format, args...)))
}

// integer returns a JSON value as an integer that is not negative, or else -1. A missing value is 0.
func integer(v any) int {
	if v == nil {
		return 0
	}
	number, _ := v.(json.Number)
	if n, err := number.Float64(); err == nil && n >= 0 && n < 1<<40 && n == float64(int(n)) {
		return int(n)
	}
	return -1
}

func (s *scene) list(name string) []any {
	if name == "lights" {
		return jsontree.ListAt(jsontree.ObjectAt(s.json, "extensions", "KHR_lights_punctual"), name)
	}
	return jsontree.ListAt(s.json, name)
}

// item returns the entry of a list that a value indexes, with that index. For a broken reference it returns nil.
func (s *scene) item(list string, index any) (jsontree.Object, int) {
	i := integer(index)
	if index == nil || i < 0 || i >= len(s.list(list)) || jsontree.ObjectAt(s.list(list)[i]) == nil {
		s.brokenf("/%s/%s is named, but the list has %d", list, outline.Shorten(fmt.Sprint(index)), len(s.list(list)))
		return nil, 0
	}
	return jsontree.ObjectAt(s.list(list)[i]), i
}

func parseScene(f outline.File) (outline.Outline, error) {
	s := &scene{isGLB: f.Extension == ".glb", files: map[sceneItem][]byte{}, nodes: map[string]int{}, channels: map[int][][2]int{}, inScene: map[int]bool{}}
	src, err := s.unpack(f)
	if err != nil {
		return nil, err
	}
	if err := data.CheckJSONLimits(src); err != nil {
		return nil, err
	}
	if err := jsontree.Decode(src.Text, &s.json); err != nil {
		if _, withLine := data.JSON.ParseText(src); withLine != nil && !s.isGLB {
			return nil, withLine
		}
		return nil, outline.Errorf(0, "invalid JSON: %s", outline.Shorten(err.Error()))
	}
	if !strings.HasPrefix(jsontree.StringAt(jsontree.ObjectAt(s.json, "asset"), "version"), "2.") {
		return nil, outline.Errorf(0, "the file is not glTF 2; export it again")
	}
	delete(jsontree.ObjectAt(s.json, "asset"), "generator")
	s.readFiles(f.Resolver)
	if s.indexNodes(); s.err == nil {
		s.buildOutline()
	}
	return s, s.err
}

// unpack returns the JSON text of the file, and stores the binary chunk of a GLB file.
func (s *scene) unpack(f outline.File) (*outline.Source, error) {
	const header, chunkHeader = 12, 8
	data, text := f.Data, []byte{}
	if !s.isGLB {
		if outline.Sniff(data) != "" {
			return nil, outline.WrongType(data, "glTF text")
		}
		return f.Source()
	}
	if outline.Sniff(data) != "a GLB scene" {
		return nil, outline.WrongType(data, "a GLB scene")
	}
	cutShort := outline.Errorf(0, "the file is cut short; export it again")
	if len(data) < header || int(binary.LittleEndian.Uint32(data[8:])) > len(data) {
		return nil, cutShort
	}
	for rest := data[header:]; len(rest) >= chunkHeader; {
		end := chunkHeader + int(binary.LittleEndian.Uint32(rest))
		if end > len(rest) {
			return nil, cutShort
		}
		if kind := string(rest[4:chunkHeader]); kind == "JSON" {
			text = rest[chunkHeader:end]
		} else if kind == "BIN\x00" {
			s.chunk = rest[chunkHeader:end]
		}
		rest = rest[end:]
	}
	return outline.NewSource(text), nil
}

// maxSceneBytes limits the files of a scene together.
const maxSceneBytes = 1 << 30

func (s *scene) readFiles(resolver outline.Resolver) {
	sums, held := []depgraph.Digest{depgraph.Sum(jsontree.Encode(s.json))}, 0
	for _, list := range []string{"buffers", "images"} {
		for i, entry := range s.list(list) {
			at, uri := sceneItem{list, i}, jsontree.StringAt(entry, "uri")
			var data []byte
			var err error
			switch address, _ := url.Parse(uri[:min(len(uri), 2048)]); {
			case uri == "" && list == "buffers" && i == 0 && s.isGLB:
				data = s.chunk
			case strings.HasPrefix(uri, "data:"):
				_, encoded, _ := strings.Cut(uri, ";base64,")
				if data, err = base64.StdEncoding.DecodeString(encoded); err != nil {
					s.brokenf("the data of %s is not base64", at)
				}
			case uri == "" || list == "images" && address != nil && address.Host != "":
				continue
			case address != nil && address.Host != "":
				s.brokenf("%s is at %s, which is never fetched", at, outline.Shorten(uri))
			default:
				if data, err = resolver.File(outline.UnescapeURL(uri)); err != nil {
					s.err = fmt.Errorf("%s: %w", at, err)
				}
			}
			if want := integer(jsontree.ObjectAt(entry)["byteLength"]); len(data) < want {
				s.brokenf("%s is cut short: it has %d of its %d bytes", at, len(data), want)
			}
			if held += len(data); held > maxSceneBytes {
				s.err = cmp.Or(s.err, outline.LimitErrorf(0, "its buffers and pictures come to more than %d GiB", maxSceneBytes>>30))
			}
			if s.err != nil {
				return
			}
			s.files[at], sums = data, append(sums, depgraph.Sum(data))
		}
	}
	s.whole = outline.SumDigests("scene", sums...)
}

// indexNodes finds the parent, the scene and the animations of each node.
func (s *scene) indexNodes() {
	s.parents = slices.Repeat([]int{-1}, len(s.list("nodes")))
	for i, n := range s.list("nodes") {
		for _, index := range jsontree.ListAt(n, "children") {
			if entry, child := s.item("nodes", index); entry != nil && s.parents[child] >= 0 {
				s.brokenf("/nodes/%d has two parents", child)
			} else if entry != nil {
				s.parents[child] = i
			}
		}
	}
	for i := range s.parents {
		for depth, up := 0, i; up >= 0 && s.err == nil; depth, up = depth+1, s.parents[up] {
			if depth > outline.MaxDepth {
				s.brokenf("/nodes/%d is its own ancestor, or nested more than %d levels deep", i, outline.MaxDepth)
			}
		}
	}
	if index := s.json["scene"]; index != nil {
		s.item("scenes", index)
	}
	for _, entry := range s.list("scenes") {
		for _, index := range jsontree.ListAt(entry, "nodes") {
			_, i := s.item("nodes", index)
			s.inScene[i] = true
		}
	}
	for a, animation := range s.list("animations") {
		for c, channel := range jsontree.ListAt(animation, "channels") {
			if index := jsontree.ObjectAt(channel, "target")["node"]; index != nil {
				_, i := s.item("nodes", index)
				s.channels[i] = append(s.channels[i], [2]int{a, c})
			}
		}
	}
}

func (s *scene) buildOutline() {
	// Each node is extracted once here, so that parsing reports every broken reference.
	used := map[sceneItem]bool{}
	names := make([]string, len(s.parents))
	for i, n := range s.list("nodes") {
		for item := range s.extract(i, false).included {
			used[item] = true
		}
		names[i] = jsontree.StringAt(n, "name")
	}
	outline.UniqueNames(names, 0)
	count := 1
	var regionOf func(i int) outline.Node
	regionOf = func(i int) outline.Node {
		r, first := s.region(func() *subscene { return s.extract(i, true) }), count
		count++
		for _, child := range jsontree.ListAt(s.list("nodes")[i], "children") {
			r.Subregions = append(r.Subregions, regionOf(integer(child)))
		}
		r.Place, s.nodes["node="+names[i]] = outline.NewPlace("node="+names[i], "node", outline.Span(first, count)), i
		r.SetRest(s.region(func() *subscene { return s.extract(i, false) }))
		return r
	}
	var tops []outline.Node
	for i, parent := range s.parents {
		if parent < 0 {
			tops = append(tops, regionOf(i))
		}
	}
	rest := s.remainder(used, names)
	root := outline.NewRoot(outline.Span(0, count), tops, s.region(func() *subscene { return rest }))
	root.Measure = func() outline.Measures { return outline.Measures{} }
	s.Named = outline.NewNamed(root, "the scene has no nodes")
}

// remainder returns what no node depends on: the list of scenes, the metadata of the file, and all unused entries.
func (s *scene) remainder(used map[sceneItem]bool, names []string) *subscene {
	x := s.newSubscene()
	for _, list := range []string{"meshes", "materials", "textures", "images", "cameras", "lights", "skins", "accessors"} {
		for i := range s.list(list) {
			if !used[sceneItem{list, i}] {
				x.include(list, json.Number(strconv.Itoa(i)))
			}
		}
	}
	metadata := maps.Clone(s.json)
	maps.DeleteFunc(metadata, func(key string, _ any) bool {
		return outline.InList("nodes meshes materials textures samplers images cameras skins accessors bufferViews buffers animations extensionsUsed extensionsRequired", key)
	})
	var scenes []any
	for _, entry := range s.list("scenes") {
		named, members := jsontree.Object{}, []string{}
		maps.Copy(named, jsontree.ObjectAt(entry))
		for _, index := range jsontree.ListAt(entry, "nodes") {
			members = append(members, names[integer(index)])
		}
		named["nodes"], scenes = members, append(scenes, named)
	}
	metadata["scenes"] = scenes
	x.out["extras"] = metadata
	return x
}

func (s *scene) region(extract func() *subscene) *outline.Computed {
	return &outline.Computed{
		Sum:      func() depgraph.Digest { return extract().digest() },
		AsPart:   func() ([]byte, error) { return extract().file() },
		Identify: func(w io.Writer) { extract().identify(w) },
		Measure:  func() outline.Measures { return outline.Measures{} },
		AsText: func() []byte {
			var text bytes.Buffer
			_ = json.Indent(&text, jsontree.Encode(extract().out), "", "  ") // It was just encoded, so it is valid.
			return text.Bytes()
		},
	}
}

// damageScene moves nodes, or removes their meshes and cameras.
func damageScene(t outline.Target) (damages []outline.Damage) {
	s := t.Outline.(*scene)
	for i, what := range []string{"moved and scaled", "meshes removed"} {
		damaged := jsontree.Clone(s.json)
		for selector, index := range s.nodes {
			n, at := jsontree.ObjectAt(jsontree.ListAt(damaged, "nodes")[index]), s.Lookup(selector).Where().Spans[0].Start
			if n == nil || !t.Covers(outline.Span(at, at+1)) {
				continue
			}
			for _, key := range [][]string{{"matrix"}, {"mesh", "skin", "weights", "camera"}}[i] {
				delete(n, key)
			}
			if i == 0 {
				n["translation"], n["scale"] = []int{1000, 1000, 1000}, []int{7, 7, 7}
			}
		}
		data := jsontree.Encode(damaged)
		if s.isGLB {
			data = packGLB(data, s.chunk)
		}
		damages = append(damages, outline.Damage{What: what, Data: data})
	}
	return damages
}

func packGLB(text, chunk []byte) []byte {
	body := slices.Concat(le32((len(text)+3)&^3), []byte("JSON"), text, bytes.Repeat([]byte(" "), -len(text)&3))
	if len(chunk) > 0 {
		body = slices.Concat(body, le32((len(chunk)+3)&^3), []byte("BIN\x00"), chunk, make([]byte, -len(chunk)&3))
	}
	return slices.Concat([]byte("glTF"), le32(2), le32(12+len(body)), body)
}
