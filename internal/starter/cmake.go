package starter

import (
	"cmp"
	"slices"
)

// cmakeTests adds the tests of a CMake project that has no other way to run them.
func cmakeTests(p *project) {
	byMake := func(c Check) bool { return c.Off == "" && (c.Run == "make test" || c.Run == "make check") }
	if p.says("", "CMakeLists.txt", `(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest)`) && !slices.ContainsFunc(p.checks, byMake) {
		p.add(Check{
			Name: "ctest", Source: "CMakeLists.txt", Missing: cmp.Or(missing("cmake"), missing("ctest")),
			Run: "cmake -S . -B build && cmake --build build --parallel && ctest --test-dir build --output-on-failure --no-tests=error",
		})
	}
}
