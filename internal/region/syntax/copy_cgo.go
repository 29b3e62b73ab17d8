//go:build cgo

package syntax

/*
#include <stdbool.h>
#include <stdint.h>

// These repeat tree-sitter's api.h, which the binding does not make available.
typedef struct { uint32_t context[4]; const void *id, *tree; } TSNode;
typedef struct { const void *tree, *id; uint32_t context[3]; } TSTreeCursor;
TSTreeCursor ts_tree_cursor_new(TSNode);
void ts_tree_cursor_delete(TSTreeCursor *);
TSNode ts_tree_cursor_current_node(const TSTreeCursor *);
uint16_t ts_tree_cursor_current_field_id(const TSTreeCursor *);
bool ts_tree_cursor_goto_first_child(TSTreeCursor *);
bool ts_tree_cursor_goto_next_sibling(TSTreeCursor *);
bool ts_tree_cursor_goto_parent(TSTreeCursor *);
uint16_t ts_node_symbol(TSNode);
uint32_t ts_node_start_byte(TSNode);
uint32_t ts_node_end_byte(TSNode);
bool ts_node_has_error(TSNode);

typedef struct { uint32_t start, end, depth; uint16_t kind, field; bool has_error; } flat_node;

// flatten lists the nodes below root, each before its children, and returns how many it has listed.
static uint32_t flatten(TSNode root, flat_node *out, uint32_t room) {
	TSTreeCursor cursor = ts_tree_cursor_new(root);
	uint32_t count = 0, depth = 0;
	for (bool more = true; more && count < room;) {
		TSNode n = ts_tree_cursor_current_node(&cursor);
		out[count++] = (flat_node){ts_node_start_byte(n), ts_node_end_byte(n), depth, ts_node_symbol(n), ts_tree_cursor_current_field_id(&cursor), ts_node_has_error(n)};
		if (ts_tree_cursor_goto_first_child(&cursor)) {
			depth++;
			continue;
		}
		while (!ts_tree_cursor_goto_next_sibling(&cursor) && (more = ts_tree_cursor_goto_parent(&cursor))) {
			depth--;
		}
	}
	ts_tree_cursor_delete(&cursor);
	return count;
}
*/
import "C"

import (
	"fmt"
	"unsafe"

	sitter "github.com/tree-sitter/go-tree-sitter"
)

// maxDepth bounds the recursion of everything that walks a tree.
const maxDepth = 2000

// The binding's node is C's, and nothing more.
var _ [unsafe.Sizeof(C.TSNode{})]byte = [unsafe.Sizeof(sitter.Node{})]byte{}

// copyTree takes a tree out of C's memory, so that it is safe for concurrent use and needs no closing.
// It does that in one call, since the binding's several calls for each node take longer than parsing.
func copyTree(tree *sitter.Tree) (*Node, error) {
	root, language := tree.RootNode(), tree.Language()
	flat := make([]C.flat_node, root.DescendantCount())
	flat = flat[:C.flatten(*(*C.TSNode)(unsafe.Pointer(root)), &flat[0], C.uint32_t(len(flat)))]
	nodes, kinds, fields := make([]Node, len(flat)), map[C.uint16_t]string{}, map[C.uint16_t]string{0: ""}
	var above []*Node
	for i, from := range flat {
		if from.depth > maxDepth {
			return nil, &Error{int(from.start), fmt.Sprintf("it is nested more than %d levels deep", maxDepth)}
		}
		kind, known := kinds[from.kind]
		if !known {
			kind = language.NodeKindForId(uint16(from.kind))
			kinds[from.kind] = kind
		}
		field, known := fields[from.field]
		if !known {
			field = language.FieldNameForId(uint16(from.field))
			fields[from.field] = field
		}
		nodes[i] = Node{Type: kind, Field: field, Start: int(from.start), End: int(from.end), hasError: bool(from.has_error)}
		if above = above[:from.depth]; len(above) > 0 {
			parent := above[len(above)-1]
			parent.Children, nodes[i].hasError = append(parent.Children, &nodes[i]), nodes[i].hasError && parent.hasError
		}
		above = append(above, &nodes[i])
	}
	return &nodes[0], nil
}
