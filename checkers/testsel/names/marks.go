package names

// These mark a node.
const (
	headReached uint8 = 1 << iota
	bodyReached
	notesReached
	// registeringBodyReached is for a body that was followed only in part.
	registeringBodyReached
	// used is for one that is reached other than by a function which only registers things there.
	used
	// covered is for a body that was visited as one which the test executed itself.
	covered
)

// These mark a name.
const (
	mentioned uint8 = 1 << iota
	// escaped is for one that is used as a value.
	escaped
	// handedOver is for one that may be that of a module, and is used as a value.
	handedOver
	// open is for that of a class which derives from foreign code, and so can have any member called.
	open
	// reflecting is for that of a class whose methods compute the names of members, which opens its bases too.
	reflecting
	// defined is for that of a node which is used.
	defined
	// filled is for that of a variable which some module changes on loading.
	filled
)

// These mark a module.
const (
	loaded uint8 = 1 << iota
	// entered is for one of which any part is reached, visible for one whose names a mention can reach, and whole for one with all its names reached.
	entered
	visible
	whole
	verbatim
	// watched is for one whose registering parts count only once it is marked as registered.
	watched
	registered
)

// marks is a slice of them that grows as needed.
type marks []uint8

func (m marks) has(at int32, mark uint8) bool { return int(at) < len(m) && m[at]&mark != 0 }

// set reports whether the mark is new.
func (m *marks) set(at int32, mark uint8) bool {
	if m.has(at, mark) {
		return false
	}
	if int(at) >= len(*m) {
		*m = append(*m, make([]uint8, int(at)+1024-len(*m))...)
	}
	(*m)[at] |= mark
	return true
}
