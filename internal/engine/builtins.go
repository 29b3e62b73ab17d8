package engine

import "revalidate/checkers"

// builtins are the checkers that "use" can name.
var builtins = map[string]func(checkers.Spec) (checkers.Checker, error){}
