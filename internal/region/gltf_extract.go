package region

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"revalidate/depgraph"
)

// subscene is a part of a scene as a scene of its own. Its lists are numbered
// in the order of use, so that where things stood in the file does not matter.
type subscene struct {
	*scene
	out   object
	taken map[sceneItem]int
	// views has the content of each buffer view.
	views      []*blob
	extensions map[string]bool
	// opaque says that it uses an extension which may refer to anything in the file.
	opaque bool
	err    error
}

// blob is bytes that are digested once, however many nodes use them.
type blob struct {
	data func() []byte
	sum  depgraph.Digest
}

func (s *scene) newSubscene() *subscene {
	return &subscene{scene: s, out: object{"asset": object{"version": "2.0"}}, taken: map[sceneItem]int{}, extensions: map[string]bool{}}
}

func (x *subscene) add(list string, entry object) int {
	x.out[list] = append(listAt(x.out, list), entry)
	return len(listAt(x.out, list)) - 1
}

// extract returns a node, with or without those below it, under the transforms of those above.
func (s *scene) extract(index int, below bool) *subscene {
	x := s.newSubscene()
	x.pose(index)
	for queue := []int{index}; len(queue) > 0; queue = queue[1:] {
		original := objectAt(s.list("nodes")[queue[0]])
		at := x.pose(queue[0])
		for _, key := range slices.Sorted(maps.Keys(original)) {
			if key != "children" {
				value := x.copy(original[key], "nodes", key)
				objectAt(listAt(x.out, "nodes")[at])[key] = value
			}
		}
		for _, child := range listAt(original, "children") {
			if below {
				x.pose(integer(child))
				queue = append(queue, integer(child))
			}
		}
	}
	if x.out["scenes"] != nil {
		x.out["scene"] = 0
	}
	return x
}

// pose adds a node with only what places it, after its ancestors, and returns its new index.
func (x *subscene) pose(index int) int {
	if at, known := x.taken[sceneItem{"nodes", index}]; known {
		return at
	}
	parent := x.parents[index]
	if parent >= 0 {
		parent = x.pose(parent)
	}
	n := object{}
	for _, key := range []string{"matrix", "translation", "rotation", "scale"} {
		if value := objectAt(x.list("nodes")[index])[key]; value != nil {
			n[key] = x.copy(value, "nodes", key)
		}
	}
	at := x.add("nodes", n)
	x.taken[sceneItem{"nodes", index}] = at
	if parent >= 0 {
		above := objectAt(listAt(x.out, "nodes")[parent])
		above["children"] = append(listAt(above, "children"), at)
	} else if x.staged[index] {
		if x.out["scenes"] == nil {
			x.add("scenes", object{})
		}
		stage := objectAt(listAt(x.out, "scenes")[0])
		stage["nodes"] = append(listAt(stage, "nodes"), at)
	}
	for _, c := range x.channels[index] {
		x.animate(c[0], objectAt(listAt(x.list("animations")[c[0]], "channels")[c[1]]), at)
	}
	return at
}

func (x *subscene) animate(index int, channel object, node int) {
	original, key := x.list("animations")[index], sceneItem{"animations", index}
	if _, known := x.taken[key]; !known {
		x.taken[key] = x.add("animations", object{"name": stringAt(original, "name")})
	}
	samplers, i := listAt(original, "samplers"), integer(channel["sampler"])
	if i < 0 || i >= len(samplers) {
		x.err = cmp.Or(x.err, brokenf("a channel of %s has no sampler", key))
		return
	}
	animation := objectAt(listAt(x.out, "animations")[x.taken[key]])
	animation["channels"] = append(listAt(animation, "channels"), object{"sampler": len(listAt(animation, "samplers")), "target": object{"node": node, "path": objectAt(channel, "target")["path"]}})
	animation["samplers"] = append(listAt(animation, "samplers"), x.copy(samplers[i], "samplers", ""))
}

// listNamedBy returns the list that a key indexes, given the key under which its object stands, or "".
func listNamedBy(parent, key string) string {
	switch {
	case among("attributes targets", parent) || key == "indices" && parent == "primitives" || among("inverseBindMatrices input output", key):
		return "accessors"
	case key == "index" && strings.HasSuffix(parent, "Texture"):
		return "textures"
	case key == "mesh":
		return "meshes"
	case key == "source":
		return "images"
	case among("joints skeleton", key):
		return "nodes"
	case among("material camera skin light sampler bufferView", key):
		return key + "s"
	}
	return ""
}

// understood reports whether listNamedBy knows all that an extension can refer to.
func understood(extension string) bool {
	return strings.HasPrefix(extension, "KHR_materials_") && extension != "KHR_materials_variants" ||
		among("KHR_texture_transform KHR_texture_basisu EXT_texture_webp EXT_texture_avif KHR_lights_punctual EXT_mesh_gpu_instancing KHR_draco_mesh_compression", extension)
}

// copy returns a value, which stands under a key in an object that stands under parent, and takes in all that it refers to.
func (x *subscene) copy(value any, parent, key string) any {
	if key == "extras" || parent == "KHR_draco_mesh_compression" && key == "attributes" {
		return value
	}
	if parent == "extensions" {
		if x.extensions[key] = true; !understood(key) {
			x.opaque = true
			return value
		}
	}
	switch value := value.(type) {
	case object:
		copied := object{}
		for _, inner := range slices.Sorted(maps.Keys(value)) {
			copied[inner] = x.copy(value[inner], key, inner)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = x.copy(item, parent, key)
		}
		return copied
	case json.Number:
		if list := listNamedBy(parent, key); list != "" {
			return x.take(list, value)
		}
		if number, err := value.Float64(); err == nil {
			return number
		}
	}
	return value
}

// take returns the new index of an entry.
func (x *subscene) take(list string, index any) int {
	original, i, err := x.item(list, index)
	if err != nil {
		x.err = cmp.Or(x.err, err)
		return 0
	}
	key := sceneItem{list, i}
	if at, known := x.taken[key]; known {
		return at
	}
	switch list {
	case "nodes":
		return x.pose(i)
	case "bufferViews":
		x.taken[key] = x.addView(x.view(i, 0, 0, -1), 0)
		return x.taken[key]
	}
	if list == "lights" {
		x.extensions["KHR_lights_punctual"] = true
	}
	entry := object{}
	x.taken[key] = x.add(list, entry)
	original = maps.Clone(original)
	if data, isFile := x.files[key]; isFile {
		delete(original, "uri")
		entry["bufferView"] = x.addView(x.blob(key, func() []byte { return data }), 0)
		if kind, isPicture := strings.CutSuffix(signatureOf(data), " picture"); isPicture {
			entry["mimeType"] = "image/" + strings.ToLower(strings.TrimPrefix(kind, "a "))
		}
	} else if list == "accessors" && original["bufferView"] != nil {
		entry["bufferView"] = x.elements(key, original)
		delete(original, "bufferView")
		delete(original, "byteOffset")
	}
	maps.Copy(entry, objectAt(x.copy(original, "", list)))
	return x.taken[key]
}

// elements adds a view of just an accessor's own elements, which may lie between those of others.
func (x *subscene) elements(key sceneItem, accessor object) int {
	width := map[int]int{5120: 1, 5121: 1, 5122: 2, 5123: 2, 5125: 4, 5126: 4}[integer(accessor["componentType"])]
	column := func(rows int) int { return (rows*width + 3) &^ 3 }
	size := map[string]int{"SCALAR": width, "VEC2": 2 * width, "VEC3": 3 * width, "VEC4": 4 * width, "MAT2": 2 * column(2), "MAT3": 3 * column(3), "MAT4": 16 * width}[stringAt(accessor, "type")]
	view, i, err := x.item("bufferViews", accessor["bufferView"])
	if size == 0 {
		err = brokenf("%s is of no known type", key)
	}
	if x.err = cmp.Or(x.err, err); err != nil {
		return 0
	}
	stride := 0
	if view["byteStride"] != nil && size%4 != 0 {
		stride = (size + 3) &^ 3
	}
	return x.addView(x.view(i, integer(accessor["byteOffset"]), size, max(0, integer(accessor["count"]))), stride)
}

// view returns count elements of a buffer view from an offset, or with a count of -1 all of it.
func (x *subscene) view(index, offset, size, count int) *blob {
	view := objectAt(x.list("bufferViews")[index])
	if len(objectAt(view, "extensions")) > 0 { // its bytes are compressed, and lie elsewhere
		x.opaque = true
		return x.blob(nil, func() []byte { return nil })
	}
	buffer, start, length := x.files[sceneItem{"buffers", integer(view["buffer"])}], integer(view["byteOffset"]), integer(view["byteLength"])
	stride, padded := size, size
	if view["byteStride"] != nil {
		stride, padded = integer(view["byteStride"]), (size+3)&^3
	}
	if min(start, length, offset) < 0 || start+length > len(buffer) || count > 0 && (stride < size || stride > 252 || offset+(count-1)*stride+size > length) {
		x.err = cmp.Or(x.err, brokenf("/bufferViews/%d reaches past the end of its buffer, or an accessor past its own end", index))
		return x.blob(nil, func() []byte { return nil })
	}
	data := buffer[start : start+length]
	return x.blob([4]int{index, offset, size, count}, func() []byte {
		if count <= 0 {
			return data[:length*-count]
		} else if stride == size && padded == size {
			return data[offset : offset+count*size]
		}
		packed := make([]byte, count*padded)
		for i := range count {
			copy(packed[i*padded:], data[offset+i*stride:][:size])
		}
		return packed
	})
}

func (s *scene) blob(key any, data func() []byte) *blob {
	once, _ := s.blobs.LoadOrStore(key, sync.OnceValue(func() *blob { return &blob{data, depgraph.Sum(data())} }))
	return once.(func() *blob)()
}

func (x *subscene) addView(content *blob, stride int) int {
	view := object{"buffer": 0}
	if stride > 0 {
		view["byteStride"] = stride
	}
	x.views = append(x.views, content)
	return x.add("bufferViews", view)
}

// isOpaque also counts extensions of the whole file, which may bear on any node.
func (x *subscene) isOpaque() bool {
	return x.opaque || slices.Contains(x.list("extensionsUsed"), any("KHR_animation_pointer")) ||
		slices.ContainsFunc(slices.Collect(maps.Keys(objectAt(x.json, "extensions"))), func(name string) bool { return !understood(name) && name != "KHR_xmp_json_ld" })
}

func (x *subscene) digest() depgraph.Digest {
	sums := []depgraph.Digest{depgraph.Sum(encodeJSON(x.out))}
	for _, view := range x.views {
		sums = append(sums, view.sum)
	}
	if x.isOpaque() {
		sums = append(sums, x.whole)
	}
	return sumOf("gltf "+strconv.FormatBool(x.packed), sums...)
}

func (x *subscene) identify(w io.Writer) {
	write := func(data []byte) { fmt.Fprintf(w, "%d:%s", len(data), data) }
	write(encodeJSON(x.out))
	for _, view := range x.views {
		write(view.data())
	}
	if x.isOpaque() {
		write(encodeJSON(x.json))
		for i := range max(len(x.list("buffers")), len(x.list("images"))) {
			write(x.files[sceneItem{"buffers", i}])
			write(x.files[sceneItem{"images", i}])
		}
	}
}

// file returns the part with all its data inside.
func (x *subscene) file() ([]byte, error) {
	if x.opaque {
		return nil, beyondLimit("it uses an extension whose data cannot be taken out of the scene")
	}
	var out object
	_ = decodeJSON(encodeJSON(x.out), &out) // it was just encoded
	var buffer []byte
	for i, content := range x.views {
		view, data := objectAt(listAt(out, "bufferViews")[i]), content.data()
		view["byteOffset"], view["byteLength"] = len(buffer), len(data)
		buffer = append(append(buffer, data...), make([]byte, -len(data)&3)...)
	}
	if out["lights"] != nil {
		out["extensions"] = object{"KHR_lights_punctual": object{"lights": out["lights"]}}
		delete(out, "lights")
	}
	if len(x.extensions) > 0 {
		out["extensionsUsed"] = slices.Sorted(maps.Keys(x.extensions))
	}
	if only := (object{"byteLength": len(buffer)}); len(buffer) > 0 {
		if out["buffers"] = []any{only}; !x.packed {
			only["uri"] = "data:application/octet-stream;base64," + base64.StdEncoding.EncodeToString(buffer)
		}
	}
	if x.packed {
		return packGLB(encodeJSON(out), buffer), nil
	}
	return endLine(encodeJSON(out)), nil
}
