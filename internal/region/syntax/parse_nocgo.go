//go:build !cgo

package syntax

func parse(string, []byte) (*Node, error) {
	return nil, &Error{-1, "this build of revalidate was made without cgo, and so cannot parse Python, JavaScript, TypeScript, Rust, Java, C, C++, C# or Ruby"}
}
