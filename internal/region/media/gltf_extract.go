package media

import (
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
	"revalidate/internal/region/jsontree"
	"revalidate/internal/region/outline"
)

// subscene is a part of a scene as a scene of its own. Its lists are numbered in order of use, so that the result does
// not depend on positions in the original file.
type subscene struct {
	from     *scene
	out      jsontree.Object
	included map[sceneItem]int
	// views has the content of each buffer view.
	views      []*blob
	extensions map[string]bool
	// unknownExtension is set if it uses an extension that may refer to anything in the file.
	unknownExtension bool
}

// blob is bytes that are digested once, however many nodes use them.
type blob struct {
	data func() []byte
	sum  depgraph.Digest
}

func (s *scene) newSubscene() *subscene {
	return &subscene{from: s, out: jsontree.Object{"asset": jsontree.Object{"version": "2.0"}}, included: map[sceneItem]int{}, extensions: map[string]bool{}}
}

func (x *subscene) add(list string, entry jsontree.Object) int {
	x.out[list] = append(jsontree.ListAt(x.out, list), entry)
	return len(jsontree.ListAt(x.out, list)) - 1
}

// extract returns a node, with or without its descendants, under the transforms of its ancestors.
func (s *scene) extract(index int, below bool) *subscene {
	x := s.newSubscene()
	x.addNode(index)
	for queue := []int{index}; len(queue) > 0; queue = queue[1:] {
		original := jsontree.ObjectAt(s.list("nodes")[queue[0]])
		at := x.addNode(queue[0])
		for _, key := range slices.Sorted(maps.Keys(original)) {
			if key != "children" {
				value := x.copy(original[key], "nodes", key)
				jsontree.ObjectAt(jsontree.ListAt(x.out, "nodes")[at])[key] = value
			}
		}
		for _, child := range jsontree.ListAt(original, "children") {
			if below {
				x.addNode(integer(child))
				queue = append(queue, integer(child))
			}
		}
	}
	if x.out["scenes"] != nil {
		x.out["scene"] = 0
	}
	return x
}

// addNode adds a node with only its transform and animations, after its ancestors, and returns its new index.
func (x *subscene) addNode(index int) int {
	if at, known := x.included[sceneItem{"nodes", index}]; known {
		return at
	}
	parent := x.from.parents[index]
	if parent >= 0 {
		parent = x.addNode(parent)
	}
	n := jsontree.Object{}
	for _, key := range []string{"matrix", "translation", "rotation", "scale"} {
		if value := jsontree.ObjectAt(x.from.list("nodes")[index])[key]; value != nil {
			n[key] = x.copy(value, "nodes", key)
		}
	}
	at := x.add("nodes", n)
	x.included[sceneItem{"nodes", index}] = at
	if parent >= 0 {
		above := jsontree.ObjectAt(jsontree.ListAt(x.out, "nodes")[parent])
		above["children"] = append(jsontree.ListAt(above, "children"), at)
	} else if x.from.inScene[index] {
		if x.out["scenes"] == nil {
			x.add("scenes", jsontree.Object{})
		}
		first := jsontree.ObjectAt(jsontree.ListAt(x.out, "scenes")[0])
		first["nodes"] = append(jsontree.ListAt(first, "nodes"), at)
	}
	for _, c := range x.from.channels[index] {
		x.animate(c[0], jsontree.ObjectAt(jsontree.ListAt(x.from.list("animations")[c[0]], "channels")[c[1]]), at)
	}
	return at
}

// animate adds a channel of an animation, for the node with the given new index.
func (x *subscene) animate(index int, channel jsontree.Object, node int) {
	original, key := x.from.list("animations")[index], sceneItem{"animations", index}
	if _, known := x.included[key]; !known {
		x.included[key] = x.add("animations", jsontree.Object{"name": jsontree.StringAt(original, "name")})
	}
	samplers, i := jsontree.ListAt(original, "samplers"), integer(channel["sampler"])
	if i < 0 || i >= len(samplers) {
		x.from.brokenf("a channel of %s has no sampler", key)
		return
	}
	animation := jsontree.ObjectAt(jsontree.ListAt(x.out, "animations")[x.included[key]])
	animation["channels"] = append(jsontree.ListAt(animation, "channels"), jsontree.Object{"sampler": len(jsontree.ListAt(animation, "samplers")), "target": jsontree.Object{"node": node, "path": jsontree.ObjectAt(channel, "target")["path"]}})
	animation["samplers"] = append(jsontree.ListAt(animation, "samplers"), x.copy(samplers[i], "samplers", ""))
}

// listNamedBy returns the list that a key indexes, or "". parent is the key of the object that has the key.
func listNamedBy(parent, key string) string {
	switch {
	case outline.InList("attributes targets", parent) || key == "indices" && parent == "primitives" || outline.InList("inverseBindMatrices input output", key):
		return "accessors"
	case key == "index" && strings.HasSuffix(parent, "Texture"):
		return "textures"
	case key == "mesh":
		return "meshes"
	case key == "source":
		return "images"
	case outline.InList("joints skeleton", key):
		return "nodes"
	case outline.InList("material camera skin light sampler bufferView", key):
		return key + "s"
	}
	return ""
}

// isKnownExtension reports whether [listNamedBy] knows all that an extension can refer to.
func isKnownExtension(extension string) bool {
	return strings.HasPrefix(extension, "KHR_materials_") && extension != "KHR_materials_variants" ||
		outline.InList("KHR_texture_transform KHR_texture_basisu EXT_texture_webp EXT_texture_avif KHR_lights_punctual EXT_mesh_gpu_instancing KHR_draco_mesh_compression", extension)
}

// copy copies a value, found under key in an object under parent, and includes all that it refers to.
func (x *subscene) copy(value any, parent, key string) any {
	if key == "extras" || parent == "KHR_draco_mesh_compression" && key == "attributes" {
		return value
	}
	if parent == "extensions" {
		if x.extensions[key] = true; !isKnownExtension(key) {
			x.unknownExtension = true
			return value
		}
	}
	switch value := value.(type) {
	case jsontree.Object:
		copied := jsontree.Object{}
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
			return x.include(list, value)
		}
		if number, err := value.Float64(); err == nil {
			return number
		}
	}
	return value
}

// include copies an entry of a list, unless that has been done, and returns its new index.
func (x *subscene) include(list string, index any) int {
	original, i := x.from.item(list, index)
	if original == nil {
		return 0
	}
	key := sceneItem{list, i}
	if at, known := x.included[key]; known {
		return at
	}
	switch list {
	case "nodes":
		return x.addNode(i)
	case "bufferViews":
		x.included[key] = x.addView(x.view(i, 0, 0, -1), 0)
		return x.included[key]
	}
	if list == "lights" {
		x.extensions["KHR_lights_punctual"] = true
	}
	entry := jsontree.Object{}
	x.included[key] = x.add(list, entry)
	original = maps.Clone(original)
	if data, isFile := x.from.files[key]; isFile {
		delete(original, "uri")
		entry["bufferView"] = x.addView(x.from.blob(key, func() []byte { return data }), 0)
		if kind, isPicture := strings.CutSuffix(outline.Sniff(data), " picture"); isPicture {
			entry["mimeType"] = "image/" + strings.ToLower(strings.TrimPrefix(kind, "a "))
		}
	} else if list == "accessors" && original["bufferView"] != nil {
		entry["bufferView"] = x.elements(key, original)
		delete(original, "bufferView")
		delete(original, "byteOffset")
	}
	maps.Copy(entry, jsontree.ObjectAt(x.copy(original, "", list)))
	return x.included[key]
}

// elements adds a view of only an accessor's own elements, which may be interleaved with those of others.
func (x *subscene) elements(key sceneItem, accessor jsontree.Object) int {
	width := map[int]int{5120: 1, 5121: 1, 5122: 2, 5123: 2, 5125: 4, 5126: 4}[integer(accessor["componentType"])]
	column := func(rows int) int { return (rows*width + 3) &^ 3 }
	size := map[string]int{"SCALAR": width, "VEC2": 2 * width, "VEC3": 3 * width, "VEC4": 4 * width, "MAT2": 2 * column(2), "MAT3": 3 * column(3), "MAT4": 16 * width}[jsontree.StringAt(accessor, "type")]
	if size == 0 {
		x.from.brokenf("%s is of no known type", key)
	}
	view, i := x.from.item("bufferViews", accessor["bufferView"])
	if view == nil || size == 0 {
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
	view := jsontree.ObjectAt(x.from.list("bufferViews")[index])
	if len(jsontree.ObjectAt(view, "extensions")) > 0 { // Its bytes are compressed, and stored elsewhere.
		x.unknownExtension = true
		return x.from.blob(nil, func() []byte { return nil })
	}
	buffer, start, length := x.from.files[sceneItem{"buffers", integer(view["buffer"])}], integer(view["byteOffset"]), integer(view["byteLength"])
	stride, padded := size, size
	if view["byteStride"] != nil {
		stride, padded = integer(view["byteStride"]), (size+3)&^3
	}
	if min(start, length, offset) < 0 || start+length > len(buffer) || count > 0 && (stride < size || stride > 252 || offset+(count-1)*stride+size > length) {
		x.from.brokenf("/bufferViews/%d reaches past the end of its buffer, or an accessor past its own end", index)
		return x.from.blob(nil, func() []byte { return nil })
	}
	data := buffer[start : start+length]
	return x.from.blob([4]int{index, offset, size, count}, func() []byte {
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
	view := jsontree.Object{"buffer": 0}
	if stride > 0 {
		view["byteStride"] = stride
	}
	x.views = append(x.views, content)
	return x.add("bufferViews", view)
}

// dependsOnWholeFile reports whether it uses an unknown extension, or the file has one that may affect any node.
func (x *subscene) dependsOnWholeFile() bool {
	return x.unknownExtension || slices.Contains(x.from.list("extensionsUsed"), any("KHR_animation_pointer")) ||
		slices.ContainsFunc(slices.Collect(maps.Keys(jsontree.ObjectAt(x.from.json, "extensions"))), func(name string) bool { return !isKnownExtension(name) && name != "KHR_xmp_json_ld" })
}

func (x *subscene) digest() depgraph.Digest {
	sums := []depgraph.Digest{depgraph.Sum(jsontree.Encode(x.out))}
	for _, view := range x.views {
		sums = append(sums, view.sum)
	}
	if x.dependsOnWholeFile() {
		sums = append(sums, x.from.whole)
	}
	return outline.SumDigests("gltf "+strconv.FormatBool(x.from.isGLB), sums...)
}

func (x *subscene) identify(w io.Writer) {
	write := func(data []byte) { fmt.Fprintf(w, "%d:%s", len(data), data) }
	write(jsontree.Encode(x.out))
	for _, view := range x.views {
		write(view.data())
	}
	if x.dependsOnWholeFile() {
		write(jsontree.Encode(x.from.json))
		for i := range max(len(x.from.list("buffers")), len(x.from.list("images"))) {
			write(x.from.files[sceneItem{"buffers", i}])
			write(x.from.files[sceneItem{"images", i}])
		}
	}
}

// file returns the subscene as a file with all its data embedded.
func (x *subscene) file() ([]byte, error) {
	if x.unknownExtension {
		return nil, outline.LimitErrorf(0, "it uses an extension whose data cannot be taken out of the scene")
	}
	out := jsontree.Clone(x.out)
	var buffer []byte
	for i, content := range x.views {
		view, data := jsontree.ObjectAt(jsontree.ListAt(out, "bufferViews")[i]), content.data()
		view["byteOffset"], view["byteLength"] = len(buffer), len(data)
		buffer = append(append(buffer, data...), make([]byte, -len(data)&3)...)
	}
	if out["lights"] != nil {
		out["extensions"] = jsontree.Object{"KHR_lights_punctual": jsontree.Object{"lights": out["lights"]}}
		delete(out, "lights")
	}
	if len(x.extensions) > 0 {
		out["extensionsUsed"] = slices.Sorted(maps.Keys(x.extensions))
	}
	if only := (jsontree.Object{"byteLength": len(buffer)}); len(buffer) > 0 {
		if out["buffers"] = []any{only}; !x.from.isGLB {
			only["uri"] = "data:application/octet-stream;base64," + base64.StdEncoding.EncodeToString(buffer)
		}
	}
	if x.from.isGLB {
		return packGLB(jsontree.Encode(out), buffer), nil
	}
	return outline.EndLine(jsontree.Encode(out)), nil
}
