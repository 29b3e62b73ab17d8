package engine

import (
	"revalidate/checkers"
	"revalidate/checkers/gotest"
)

// builtins are the checkers that "use" can name.
var builtins = map[string]func(checkers.Spec) (checkers.Checker, error){
	"go-test": gotest.New,
}
