package region

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"revalidate/depgraph"
)

// scene is a glTF or GLB file with the files that it names.
type scene struct {
	*namedOutline
	json   object
	packed bool
	// chunk is the binary part of a GLB file.
	chunk []byte
	// files has the content of buffers and images, by their list and index.
	files map[sceneItem][]byte
	// parents has the parent of each node, or -1, and nodes the index of each by its selector.
	parents []int
	nodes   map[string]int
	// channels has those that move each node, as the indexes of an animation and of a channel in it.
	channels map[int][][2]int
	staged   map[int]bool
	whole    depgraph.Digest
	blobs    sync.Map // what was asked for, to func() *blob
}

// sceneItem is an entry of one of the lists of a glTF file.
type sceneItem struct {
	list  string
	index int
}

func (i sceneItem) String() string { return "/" + i.list + "/" + strconv.Itoa(i.index) }

func brokenf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrBroken, fmt.Sprintf(format, args...))
}

// integer returns a whole number that is not negative, or else -1. One that is left out is 0.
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
		return listAt(objectAt(s.json, "extensions", "KHR_lights_punctual"), name)
	}
	return listAt(s.json, name)
}

// item returns the entry of a list that a value indexes.
func (s *scene) item(list string, index any) (object, int, error) {
	i := integer(index)
	if index == nil || i < 0 || i >= len(s.list(list)) || objectAt(s.list(list)[i]) == nil {
		return nil, 0, brokenf("/%s/%s is named, but the list has %d", list, brief(fmt.Sprint(index)), len(s.list(list)))
	}
	return objectAt(s.list(list)[i]), i, nil
}

func parseScene(f file) (outline, error) {
	s := &scene{packed: f.extension == ".glb", files: map[sceneItem][]byte{}, nodes: map[string]int{}, channels: map[int][][2]int{}, staged: map[int]bool{}}
	text, err := s.unpack(f.data)
	if err != nil {
		return nil, err
	}
	src := newSource(text)
	if err := errors.Join(checkSeparators(src), checkJSONDepth(src)); err != nil {
		return nil, err
	}
	if err := decodeJSON(text, &s.json); err != nil {
		if _, placed := parseJSON(src); placed != nil && !s.packed {
			return nil, placed
		}
		return nil, faultf("invalid JSON: %s", brief(err.Error()))
	}
	if !strings.HasPrefix(stringAt(objectAt(s.json, "asset"), "version"), "2.") {
		return nil, faultf("the file is not glTF 2; export it again")
	}
	delete(objectAt(s.json, "asset"), "generator")
	if err := s.readFiles(f.resolver); err != nil {
		return nil, err
	}
	if err := s.link(); err != nil {
		return nil, err
	}
	return s, s.outline()
}

// unpack returns the JSON of the file.
func (s *scene) unpack(data []byte) (text []byte, err error) {
	const header, chunkHeader = 12, 8
	if !s.packed {
		if signatureOf(data) != "" {
			return nil, misnamed(data, "glTF text")
		}
		return Decode(data)
	}
	if signatureOf(data) != "a GLB scene" {
		return nil, misnamed(data, "a GLB scene")
	}
	cutShort := faultf("the file is cut short; export it again")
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
	return text, nil
}

// maxSceneBytes bounds the files of a scene together.
const maxSceneBytes = 1 << 30

func (s *scene) readFiles(resolver Resolver) error {
	sums, held := []depgraph.Digest{depgraph.Sum(encodeJSON(s.json))}, 0
	for _, list := range []string{"buffers", "images"} {
		for i, entry := range s.list(list) {
			at, uri := sceneItem{list, i}, stringAt(entry, "uri")
			var data []byte
			var err error
			switch address, _ := url.Parse(uri[:min(len(uri), 2048)]); {
			case uri == "" && list == "buffers" && i == 0 && s.packed:
				data = s.chunk
			case strings.HasPrefix(uri, "data:"):
				_, encoded, _ := strings.Cut(uri, ";base64,")
				if data, err = base64.StdEncoding.DecodeString(encoded); err != nil {
					return brokenf("the data of %s is not base64", at)
				}
			case uri == "" || list == "images" && address != nil && address.Host != "":
				continue
			case address != nil && address.Host != "":
				return brokenf("%s is at %s, which is never fetched", at, brief(uri))
			default:
				if data, err = resolver.File(unescapeURL(uri)); err != nil {
					return fmt.Errorf("%s: %w", at, err)
				}
			}
			if want := integer(objectAt(entry)["byteLength"]); len(data) < want {
				return brokenf("%s is cut short: it has %d of its %d bytes", at, len(data), want)
			}
			if held += len(data); held > maxSceneBytes {
				return beyondLimit("its buffers and pictures come to more than %d GiB", maxSceneBytes>>30)
			}
			s.files[at], sums = data, append(sums, depgraph.Sum(data))
		}
	}
	s.whole = sumOf("scene", sums...)
	return nil
}

// link finds each node's parent, scene and animations.
func (s *scene) link() error {
	s.parents = slices.Repeat([]int{-1}, len(s.list("nodes")))
	for i, n := range s.list("nodes") {
		for _, index := range listAt(n, "children") {
			_, child, err := s.item("nodes", index)
			if err != nil {
				return err
			} else if s.parents[child] >= 0 {
				return brokenf("/nodes/%d has two parents", child)
			}
			s.parents[child] = i
		}
	}
	for i := range s.parents {
		for depth, up := 0, i; up >= 0; depth, up = depth+1, s.parents[up] {
			if depth > maxDepth {
				return brokenf("/nodes/%d is its own ancestor, or nested more than %d levels deep", i, maxDepth)
			}
		}
	}
	if index := s.json["scene"]; index != nil {
		if _, _, err := s.item("scenes", index); err != nil {
			return err
		}
	}
	for _, stage := range s.list("scenes") {
		for _, index := range listAt(stage, "nodes") {
			_, i, err := s.item("nodes", index)
			if s.staged[i] = true; err != nil {
				return err
			}
		}
	}
	for a, animation := range s.list("animations") {
		for c, channel := range listAt(animation, "channels") {
			if index := objectAt(channel, "target")["node"]; index != nil {
				_, i, err := s.item("nodes", index)
				if s.channels[i] = append(s.channels[i], [2]int{a, c}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
