package region

// At returns the innermost named region that holds a line, counted from 1. It
// may be a marked one. A line that siblings share belongs to their parent, since
// neither of them speaks for all of it.
func (d *Document) At(line int) (Region, bool) {
	var innermost node
	for _, owners := range d.owners() {
		if line < 1 || line >= len(owners) || owners[line] == nil {
			continue
		}
		if n := owners[line]; innermost == nil || size(n) < size(innermost) {
			innermost = n
		}
	}
	if innermost == nil {
		return Region{}, false
	}
	return d.region(innermost), true
}

func size(n node) int { return n.where().extent.End - n.where().extent.Start }

// findOwners returns, for each outline that parses, the innermost region by line number.
func (d *Document) findOwners() [][]node {
	src, err := d.source()
	if err != nil {
		return nil
	}
	var tables [][]node
	for _, parse := range []func() (outline, error){d.outline, d.markers} {
		if o, err := parse(); err == nil {
			size := len(src.starts()) + 1
			t := lineTable{src, make([]node, size), make([]bool, size)}
			t.handDown(nil, writtenChildren(o.root()))
			tables = append(tables, t.owners)
		}
	}
	return tables
}

type lineTable struct {
	src    *source
	owners []node
	shared []bool
}

// handDown gives each of the parent's lines to the child that alone touches it.
func (t lineTable) handDown(parent node, children []node) {
	for _, child := range children {
		for _, s := range child.where().spans {
			if s.Start >= len(t.src.text) {
				break
			}
			first, last := t.src.lines(s)
			for line := first; line <= last; line++ {
				switch {
				case t.shared[line]:
				case t.owners[line] == parent || t.owners[line] == child:
					t.owners[line] = child
				default:
					t.owners[line], t.shared[line] = parent, true
				}
			}
		}
	}
	for _, child := range children {
		t.handDown(child, writtenChildren(child))
	}
}
