package builtin

import (
	"revalidate/checkers"
	"revalidate/checkers/agree"
	"revalidate/checkers/cargotest"
	"revalidate/checkers/command"
	"revalidate/checkers/gotest"
	"revalidate/checkers/jstest"
	"revalidate/checkers/links"
	"revalidate/checkers/media"
	"revalidate/checkers/python"
	"revalidate/checkers/schema"
	"revalidate/checkers/text"
)

// Kinds are the checkers that `use` can name. The one without a name is for a check that has `run` instead.
var Kinds = []checkers.Kind{
	{New: command.New, Revision: 2},
	{Name: "agree", New: agree.New, Revision: 1, StartsNoProgram: true},
	{Name: "cargo-test", New: cargotest.New},
	{Name: "go-test", New: gotest.New, Revision: 4},
	{Name: "jest", New: jstest.NewJest, Revision: 4},
	{Name: "links", New: links.New, Revision: 1, UnitPerInput: true, StartsNoProgram: true},
	{Name: "media", New: media.New, UnitPerInput: true, StartsNoProgram: true},
	{Name: "mocha", New: jstest.NewMocha, Revision: 1},
	{Name: "node-test", New: jstest.NewNodeTest, Revision: 1},
	{Name: "pytest", New: python.NewPytest, Revision: 3},
	{Name: "schema", New: schema.New, Revision: 1, UnitPerInput: true, StartsNoProgram: true, SameRules: true},
	{Name: "text", New: text.New, Revision: 1, UnitPerInput: true, StartsNoProgram: true, SameRules: true},
	{Name: "unittest", New: python.NewUnittest},
	{Name: "vitest", New: jstest.NewVitest, Revision: 4},
}
