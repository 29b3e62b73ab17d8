package engine

import (
	"revalidate/checkers"
	"revalidate/checkers/agree"
	"revalidate/checkers/gotest"
	linkcheck "revalidate/checkers/links"
	"revalidate/checkers/media"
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
}
