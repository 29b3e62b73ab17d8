package workspace

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/workspace/git"
)

// Commit is the workspace as a checkout of one commit would have it. What the commit does
// not hold is absent, whether it is untracked or ignored. Files are read on demand
// from the commit's objects, and git's index and its stamps are not used.
type Commit struct {
	// ID is the commit's, in full.
	ID string
	// View reads the commit as any other view reads the disk.
	View *View

	disk *Workspace
	repo *git.Repository
	top  *tree
	// folders holds what each path of the workspace that was listed leads to.
	folders sync.Map // relative path to func() (*commitFolder, error)

	mu         sync.Mutex
	submodules []*git.Repository
	unsaved    map[*tree]bool
}

// tree is a folder of a commit, reached by no link.
type tree struct {
	repo *git.Repository
	id   git.ID
	// path is from the top of the outermost work tree, and inner from that of repo.
	path, inner string
	parent      *tree
	entries     []git.Entry
	below       sync.Map // name to func() (*tree, error)

	mu sync.Mutex
	// digests are those of its files' blobs, by entry, where the disk was seen to hold the same.
	digests []depgraph.Digest
}

// commitFolder is a tree as reached by one path. The entries of its listing are in the same order as the tree's.
type commitFolder struct {
	listing listing
	tree    *tree
}

// At returns the workspace at the commit that rev names. The caller must Close it.
func (w *Workspace) At(rev string) (*Commit, error) {
	repo, err := git.Open(w.root)
	if err != nil {
		return nil, err
	}
	c := &Commit{disk: w, repo: repo, unsaved: map[*tree]bool{}}
	if c.ID, err = repo.Commit(rev); err == nil {
		id, _ := git.ParseID(c.ID) // git wrote it
		c.top, err = readCommit(&tree{repo: repo}, id)
	}
	if err != nil {
		repo.Close()
		return nil, err
	}
	c.View = (&Workspace{root: w.root, store: w.store, env: w.env, index: w.index, parsing: w.parsing, commit: c}).View()
	return c, nil
}

// Disk returns the workspace that the commit is a state of.
func (c *Commit) Disk() *Workspace { return c.disk }

// Close ends the processes that read the commit, and adds the digests of its blobs to the workspace's index.
func (c *Commit) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for t := range c.unsaved {
		c.saveDigests(t)
	}
	for _, repo := range append(c.submodules, c.repo) {
		repo.Close()
	}
}

func readCommit(t *tree, commit git.ID) (*tree, error) {
	header, err := t.repo.Header(commit)
	if err == nil {
		t.id = header.Tree
		t.entries, err = t.repo.Tree(t.id)
	}
	return t, err
}

// root returns the top folder of t's repository.
func (t *tree) root() *tree {
	for t.inner != "" {
		t = t.parent
	}
	return t
}

func (t *tree) find(name string) (int, bool) {
	return slices.BinarySearchFunc(t.entries, name, func(e git.Entry, name string) int { return strings.Compare(e.Name, name) })
}

// child returns the folder or submodule that is an entry of t.
func (c *Commit) child(t *tree, e git.Entry) (*tree, error) {
	once, known := t.below.Load(e.Name)
	if !known {
		once, _ = t.below.LoadOrStore(e.Name, sync.OnceValues(func() (child *tree, err error) {
			child = &tree{repo: t.repo, id: e.ID, path: Join(t.path, e.Name), inner: Join(t.inner, e.Name), parent: t}
			if e.Mode == git.Submodule {
				return c.submodule(child)
			}
			child.entries, err = t.repo.Tree(e.ID)
			return child, err
		}))
	}
	return once.(func() (*tree, error))()
}

// submodule reads a submodule from its checkout. One that is not checked out is
// an empty folder, as long as nobody has moved it to another commit since.
func (c *Commit) submodule(t *tree) (*tree, error) {
	abs := c.absolute(t.path)
	if names, err := os.ReadDir(abs); err == nil && len(names) == 0 {
		if now, _ := t.repo.Output("ls-files", "--stage", "-z", "--", t.inner); strings.Contains(now, " "+t.id.String()+" ") {
			return t, nil
		}
	}
	if isCheckedOut(abs) {
		if repo, err := git.Open(abs); err == nil {
			c.mu.Lock()
			c.submodules = append(c.submodules, repo)
			c.mu.Unlock()
			if found, err := readCommit(&tree{repo: repo, path: t.path, parent: t.parent}, t.id); err == nil {
				return found, nil
			}
		}
	}
	dir, _ := c.disk.Relative(abs)
	return nil, &MissingSubmoduleError{dir, t.id, t.path}
}

func (c *Commit) absolute(fromTop string) string {
	return filepath.Join(c.repo.Top, filepath.FromSlash(fromTop))
}

// fromTop returns a clean absolute path as the commit names it, if it lies in the work tree.
func (c *Commit) fromTop(abs string) (string, bool) {
	return (&Workspace{root: c.repo.Top}).Relative(abs)
}

// Rel returns a path from the top of the work tree as the workspace names it, if it lies there.
func (c *Commit) Rel(fromTop string) (string, bool) { return c.disk.Relative(c.absolute(fromTop)) }

// destination is where a path leads in a commit.
type destination struct {
	kind stamp.Kind
	// tree is the folder itself or, for a file or link, the one that has it at this index.
	tree  *tree
	index int
	// outside is set instead if the path leaves the work tree.
	outside string
}

// maxLinks is how many links a path may pass through, as on Linux. More are a loop, which leads nowhere.
const maxLinks = 40

// locate follows a path from a folder as the kernel would, through a link at its end too if follow is set.
func (c *Commit) locate(t *tree, rest string, follow bool) (destination, error) {
	for links, more := 0, true; more; {
		var name string
		name, rest, more = strings.Cut(rest, "/")
		i, found := t.find(name)
		var err error
		switch {
		case name == "" || name == ".":
		case name == ".." && t.parent == nil:
			return c.outsideTarget(path.Join(filepath.ToSlash(filepath.Dir(c.repo.Top)), rest), follow)
		case name == "..":
			t = t.parent
		case !found:
			return destination{}, nil
		case kindOf[t.entries[i].Mode] == stamp.Folder:
			t, err = c.child(t, t.entries[i])
		case t.entries[i].Mode == git.Link && (more || follow):
			var target string
			if target, err = t.target(i); more {
				target += "/" + rest
			}
			if links++; links > maxLinks {
				return destination{}, err
			}
			if rest, more = target, true; path.IsAbs(target) {
				return c.outsideTarget(target, follow)
			}
		case more:
			return destination{}, nil
		default:
			return destination{kind: kindOf[t.entries[i].Mode], tree: t, index: i}, nil
		}
		if err != nil {
			return destination{}, err
		}
	}
	return destination{kind: stamp.Folder, tree: t}, nil
}

// outsideTarget returns the destination of a path outside the work tree. A path that leads back
// into the work tree is an error, since the disk would then be read in place of the commit.
func (c *Commit) outsideTarget(target string, follow bool) (destination, error) {
	abs := filepath.Clean(filepath.FromSlash(target))
	physical, _ := filepath.EvalSymlinks(abs) // empty if nothing is there
	_, named := c.fromTop(abs)
	if _, reached := c.fromTop(physical); named || reached || !follow {
		return destination{}, fmt.Errorf("a link leads to %s by way of folders that the commit does not hold", target)
	}
	st, err := stamp.Follow(abs)
	return destination{kind: st.Kind, outside: abs}, err
}

const longestPath = 32 << 10

func (t *tree) target(i int) (string, error) {
	return t.repo.Text(t.entries[i].ID, longestPath)
}

var kindOf = [...]stamp.Kind{git.File: stamp.File, git.Executable: stamp.File, git.Link: stamp.Link, git.Folder: stamp.Folder, git.Submodule: stamp.Folder}

// follow returns where a path of the workspace leads, through all links.
func (c *Commit) follow(rel string) (destination, error) {
	return c.locate(c.top, Join(c.repo.Prefix, rel), true)
}

func (c *Commit) folder(dir string) (*commitFolder, error) {
	once, known := c.folders.Load(dir)
	if !known {
		once, _ = c.folders.LoadOrStore(dir, sync.OnceValues(func() (*commitFolder, error) {
			f := &commitFolder{listing: listing{folder: &folder{path: dir}}, tree: &tree{}}
			s, err := c.follow(dir)
			if err != nil || s.kind != stamp.Folder {
				return f, err
			}
			if s.outside != "" {
				return f, fmt.Errorf("%s leads to %s, which no commit holds", dir, s.outside)
			}
			f.tree, f.listing.exists, f.listing.entries = s.tree, true, make([]entry, len(s.tree.entries))
			for i, e := range s.tree.entries {
				f.listing.entries[i] = entry{name: e.Name, kind: kindOf[e.Mode]}
			}
			return f, nil
		}))
	}
	return once.(func() (*commitFolder, error))()
}

func (c *Commit) list(dir string) (listing, error) {
	f, err := c.folder(dir)
	return f.listing, err
}

func (c *Commit) exists(rel string) bool {
	dir, name := Split(rel)
	l, _ := c.list(dir) // the error comes again when it is read
	_, found := search(l.entries, name)
	return found || rel == ""
}

func (c *Commit) physical(rel string) (string, bool) {
	s, _ := c.follow(rel) // the error comes again when it is read
	switch {
	case s.tree == nil:
		return "", false
	case s.kind == stamp.Folder:
		return c.Rel(s.tree.path)
	}
	return c.Rel(Join(s.tree.path, s.tree.entries[s.index].Name))
}

// Attributes returns the inputs that decide how a checkout converts the workspace's files.
func (c *Commit) Attributes() []depgraph.Input {
	const name = ".gitattributes"
	inputs := []depgraph.Input{{Kind: depgraph.Glob, Name: "**/" + name}}
	for dir := c.repo.Prefix; dir != ""; {
		dir, _ = Split(dir)
		inputs = append(inputs, depgraph.Input{Kind: depgraph.Program, Name: c.absolute(Join(dir, name))})
	}
	return inputs
}
