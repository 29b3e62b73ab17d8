package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	re "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"google.golang.org/protobuf/proto"
)

var errNotUTF8 = errors.New("the protocol cannot carry a name that is not UTF-8")

// folder is a node of an input tree that is being built.
type folder struct {
	files   []*re.FileNode
	folders map[string]*folder
}

func (f *folder) at(dir string) *folder {
	for name := range strings.SplitSeq(dir, "/") {
		if name == "" || name == "." {
			continue
		}
		if f.folders[name] == nil {
			f.folders[name] = &folder{folders: map[string]*folder{}}
		}
		f = f.folders[name]
	}
	return f
}

func (f *folder) encode(blobs *[]blob) *re.Digest {
	d := &re.Directory{Files: slices.SortedFunc(slices.Values(f.files), func(a, b *re.FileNode) int { return strings.Compare(a.GetName(), b.GetName()) })}
	for _, name := range slices.Sorted(maps.Keys(f.folders)) {
		d.Directories = append(d.Directories, &re.DirectoryNode{Name: name, Digest: f.folders[name].encode(blobs)})
	}
	b := blobOf(encode(d))
	*blobs = append(*blobs, b)
	return b.digest
}

// inputTree returns the digest of the tree that holds the files, and all its blobs. A link is sent as what it leads to.
func inputTree(files map[string]string, folders []string) (*re.Digest, []blob, error) {
	root := &folder{folders: map[string]*folder{}}
	var blobs []blob
	for _, dir := range folders {
		root.at(dir)
	}
	for rel, local := range files {
		info, err := os.Stat(local)
		switch {
		case !utf8.ValidString(rel):
			return nil, nil, errNotUTF8
		case err != nil || !info.Mode().IsRegular(): // it is optional and absent, or has no content
			continue
		}
		b := blob{open: func() (io.ReadCloser, error) { return os.Open(local) }}
		r, err := b.open()
		if err != nil {
			return nil, nil, err
		}
		h := sha256.New()
		size, err := io.Copy(h, r)
		if err = errors.Join(err, r.Close()); err != nil {
			return nil, nil, err
		}
		b.digest = &re.Digest{Hash: hex.EncodeToString(h.Sum(nil)), SizeBytes: size}
		in := root.at(path.Dir(rel))
		in.files, blobs = append(in.files, &re.FileNode{Name: path.Base(rel), Digest: b.digest, IsExecutable: info.Mode()&0o100 != 0}), append(blobs, b)
	}
	digest := root.encode(&blobs)
	return digest, blobs, nil
}

// maxOutputs bounds the entries of a result, whose folders may each name the next many times over.
const maxOutputs = 200_000

// outputs lists the files of a result, with those in its folders.
func (c *Client) outputs(ctx context.Context, r *re.ActionResult) (all []Output, err error) {
	addFile := func(name string, d *re.Digest, executable bool) {
		all = append(all, Output{Path: name, Executable: executable, Fetch: func(ctx context.Context, w io.Writer) error { return c.describe(c.download(ctx, d, w)) }})
	}
	for _, f := range r.GetOutputFiles() {
		addFile(f.GetPath(), f.GetDigest(), f.GetIsExecutable())
	}
	for _, l := range slices.Concat(r.GetOutputSymlinks(), r.GetOutputFileSymlinks(), r.GetOutputDirectorySymlinks()) { //nolint:staticcheck // version 2.0
		all = append(all, Output{Path: l.GetPath(), Link: cmp.Or(l.GetTarget(), ".")})
	}
	visits := 0
	for _, dir := range r.GetOutputDirectories() {
		data, err := c.read(ctx, dir.GetTreeDigest())
		tree := &re.Tree{}
		if err = cmp.Or(err, proto.Unmarshal(data, tree)); err != nil {
			return nil, err
		}
		children := map[string]*re.Directory{blobOf(nil).digest.GetHash(): {}}
		for _, child := range tree.GetChildren() {
			children[blobOf(encode(child)).digest.GetHash()] = child
		}
		var visit func(prefix string, d *re.Directory) bool
		visit = func(prefix string, d *re.Directory) bool {
			for _, f := range d.GetFiles() {
				addFile(prefix+"/"+f.GetName(), f.GetDigest(), f.GetIsExecutable())
			}
			for _, l := range d.GetSymlinks() {
				all = append(all, Output{Path: prefix + "/" + l.GetName(), Link: cmp.Or(l.GetTarget(), ".")})
			}
			visits++
			return d != nil && visits+len(all) < maxOutputs && !slices.ContainsFunc(d.GetDirectories(), func(sub *re.DirectoryNode) bool {
				return !visit(prefix+"/"+sub.GetName(), children[sub.GetDigest().GetHash()])
			})
		}
		if !visit(cmp.Or(dir.GetPath(), "."), tree.GetRoot()) {
			return nil, fmt.Errorf("the folder %q came back damaged, or with over %d entries", dir.GetPath(), maxOutputs)
		}
	}
	return all, nil
}
