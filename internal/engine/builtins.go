package engine

import (
	"revalidate/checkers"
	"revalidate/checkers/agree"
	"revalidate/checkers/gotest"
	"revalidate/checkers/jstest"
	linkcheck "revalidate/checkers/links"
	"revalidate/checkers/media"
	"revalidate/checkers/pytest"
	"revalidate/checkers/schema"
	"revalidate/checkers/text"
)

// builtins are the checkers that "use" can name.
var builtins = map[string]func(checkers.Spec) (checkers.Checker, error){
	"go-test": gotest.New,
	"links":   linkcheck.New,
	"agree":   agree.New,
	"schema":  schema.New,
	"text":    text.New,
	"media":   media.New,
	"pytest":  pytest.New,
	"vitest":  jstest.NewVitest,
	"jest":    jstest.NewJest,
}
