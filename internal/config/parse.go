package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"revalidate/depgraph"
	"revalidate/internal/region"
)

// ErrNotFound means that no folder on the way up holds a config.
var ErrNotFound = errors.New("no " + FileName)

// maxSize leaves room for about 100,000 checks.
const maxSize = 16 << 20

// Find returns the nearest folder at or above dir that holds a config, as an absolute path without
// links. An unusable config still ends the search: the checks of an enclosing workspace must never
// pass in its place.
func Find(dir string) (root string, err error) {
	start, err := filepath.Abs(dir)
	if err == nil {
		start, err = filepath.EvalSymlinks(start)
	}
	if err != nil {
		return "", fmt.Errorf("cannot look for %s in %s: %w", FileName, dir, err)
	}
	for root = start; ; root = filepath.Dir(root) {
		_, err := os.Lstat(filepath.Join(root, FileName))
		switch {
		case err == nil:
			return root, nil
		case !errors.Is(err, fs.ErrNotExist):
			return "", fmt.Errorf("cannot look for %s in %s: %w", FileName, root, err)
		case root == filepath.Dir(root):
			return "", fmt.Errorf("%w in %s or any folder above it\n  write one with: revalidate init", ErrNotFound, start)
		}
	}
}

// Load reads the config of the workspace at root.
func Load(root string) (*Config, error) {
	const unreadable = "cannot read the config: %w"
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	f, err := os.OpenFile(filepath.Join(root, FileName), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf(unreadable, err)
	}
	defer f.Close() //nolint:errcheck // nothing was written
	info, err := f.Stat()
	if err != nil {
		return nil, fmt.Errorf(unreadable, err)
	}
	if !info.Mode().IsRegular() {
		return nil, &Error{Message: "not a regular file", Hint: "move it away, then write a config with: revalidate init"}
	}
	data := bytes.NewBuffer(make([]byte, 0, min(info.Size(), maxSize)+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(f, maxSize+1)); err != nil {
		return nil, fmt.Errorf(unreadable, err)
	}
	return Parse(data.Bytes())
}

// Parse validates the content of a config. Any error is an *Error.
func Parse(data []byte) (*Config, error) {
	c, err := parse(data)
	if err != nil {
		return nil, err
	}
	c.Digest = depgraph.Sum(data)
	return c, nil
}

func parse(data []byte) (*Config, *Error) {
	if len(data) > maxSize {
		return nil, &Error{
			Message: fmt.Sprintf("larger than %d MiB", maxSize>>20),
			Hint:    "declare checks that differ only in a path once, with each",
		}
	}
	data, cause := region.Decode(data)
	if cause != nil {
		return nil, &Error{Line: 1, Message: cause.Error(), Hint: "save the file as UTF-8 text"}
	}
	root, err := readDocument(data)
	if err != nil {
		return nil, cmp.Or(newerVersionIn(data), err)
	}
	if err := checkVersion(root.get("version")); err != nil {
		return nil, err
	}

	c := Empty()
	if err := readKeys(root, c, topKeys, unknownTopKey); err != nil {
		return nil, err
	}
	for _, check := range c.Checks {
		check.ignoredByAll = c.IgnoreEnv
	}
	slices.SortFunc(c.Checks, func(a, b *Check) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(c.Commitments, func(a, b *Commitment) int { return strings.Compare(a.Name, b.Name) })
	return c, c.checkReferences()
}

// checkVersion runs before all other checks, since any other mistake may only be a feature of a newer format.
func checkVersion(n *node) *Error {
	if n == nil {
		return nil
	}
	switch version, _ := n.scalar().(int64); {
	case version < 1:
		return errorAt(n, "version must be a whole number from 1 up").hint("write version = %d, or leave it out", formatVersion)
	case version > formatVersion:
		return errorAt(n, "version %d is newer than this revalidate, which reads version %d", version, formatVersion).
			hint("upgrade revalidate")
	}
	return nil
}

// newerVersionIn looks for the version in a file that does not parse as a whole.
func newerVersionIn(data []byte) *Error {
	var number int32
	for line := range bytes.Lines(data) {
		number++
		if line = bytes.TrimSpace(line); bytes.HasPrefix(line, []byte("[")) {
			break
		}
		if doc, err := readDocument(line); err == nil {
			if n := doc.get("version"); n != nil && n.kind == kindInteger {
				n.line = number
				return checkVersion(n)
			}
		}
	}
	return nil
}

func readProtect(c *Config, n *node) *Error {
	c.protectLine = int(n.line)
	return readInputs(n, &c.Protect)
}

func readIgnoreEnv(c *Config, n *node) *Error {
	c.ignoreEnvLine = int(n.line)
	return readList(n, &c.IgnoreEnv, asVariableGlob)
}

func readChecks(c *Config, section *node) *Error {
	if err := checkSection(section, "check", `run = "make test"`); err != nil {
		return err
	}
	checks := make([]Check, section.size)
	c.Checks = make([]*Check, 0, section.size)
	for table := range section.children {
		check := &checks[len(c.Checks)]
		*check = Check{Name: table.name, Trace: true, Cache: true, Timeout: defaultTimeout, table: table}
		if err := check.read(); err != nil {
			return err.within("check", check.Name)
		}
		c.Checks = append(c.Checks, check)
	}
	return nil
}

func readCommitments(c *Config, section *node) *Error {
	if err := checkSection(section, "commitment", `statement = "Refunds round half to even."`); err != nil {
		return err
	}
	for table := range section.children {
		commitment := &Commitment{Name: table.name, table: table}
		if err := commitment.read(); err != nil {
			return err.within("commitment", commitment.Name)
		}
		if commitment.From != nil {
			c.Specs = append(c.Specs, commitment)
		} else {
			c.Commitments = append(c.Commitments, commitment)
		}
	}
	return nil
}

// checkSection makes sure that section holds only tables, under usable names.
func checkSection(section *node, what, example string) *Error {
	if section.kind != kindTable {
		return errorAt(section, "%s must be named tables, not %s", section.name, section.kind).
			hint("start each %s with [%s.NAME], in single brackets", what, section.name)
	}
	for n := range section.children {
		switch {
		case n.kind != kindTable && n.origin == byHeader:
			return errorAt(n, "%s %q must be a table, not a list of tables", what, n.name).
				hint("write [%s.%s], in single brackets", section.name, quoteKey(n.name))
		case n.kind != kindTable && (findKey(checkKeys, n.name) != nil || findKey(commitmentKeys, n.name) != nil):
			return errorAt(n, "%s belongs to a %s with a name", n.name, what).
				hint("write [%s.NAME] above it", section.name)
		case n.kind != kindTable:
			return errorAt(n, "%s %q must be a table, not %s", what, n.name, n.kind).
				hint("write [%s.%s] and, below it, keys such as %s", section.name, quoteKey(n.name), example)
		case strings.TrimSpace(n.name) == "":
			return errorAt(n, "a %s has an empty name", what).hint("write [%s.NAME]", section.name)
		case strings.Contains(n.name, ":"):
			return errorAt(n, `the name %q holds ":", which separates a check from its units`, n.name).
				hint("name it %q", strings.ReplaceAll(n.name, ":", "-"))
		}
	}
	return nil
}

func (c *Check) read() *Error {
	builtIn := c.table.get("use") != nil
	for n := range c.table.children {
		switch k := findKey(checkKeys, n.name); {
		case k != nil:
			if err := k.read(c, n); err != nil {
				return err
			}
		case builtIn:
			if c.Options == nil {
				c.Options = make(map[string]any)
			}
			c.Options[n.name] = n.plain()
		default:
			return unknownKey("checks", c.table, keyNames(checkKeys))
		}
	}
	switch {
	case c.Run == "" && c.Use == "":
		return errorAt(c.table, "has neither run nor use").
			hint(`add run = "COMMAND" for a shell command, or use = "NAME" for a built-in checker`)
	case c.Run != "" && c.Use != "":
		return bothKeysError(c.table, "run", "use").hint("keep one of them, or make two checks")
	case c.Hermetic && !c.Trace:
		return errorAt(c.table.get("hermetic"), "hermetic = true cannot be enforced with trace = false (line %d)", c.Line("trace")).
			hint("remove one of them: only a trace shows a read outside the declared inputs")
	}
	return cmp.Or(c.checkRemote(), c.checkPlaceholders())
}

func (c *Commitment) read() *Error {
	unknown := func(*node) *Error { return unknownKey("commitments", c.table, keyNames(commitmentKeys)) }
	switch err := readKeys(c.table, c, commitmentKeys, unknown); {
	case err != nil:
		return err
	case c.From != nil:
		for n := range c.table.children {
			if n.name != "from" {
				return bothKeysError(c.table, "from", n.name).hint("remove %s: a requirement has its words from the spec, and is backed by the tests that cite it", n.name)
			}
		}
	case c.Statement == "" && c.Source == "":
		return errorAt(c.table, "has neither statement nor source").
			hint(`add statement = "what must hold", or source = "SPEC.md#section" to take the words from a file`)
	case c.Statement != "" && c.Source != "":
		return bothKeysError(c.table, "statement", "source").hint("keep one of them")
	}
	return nil
}

// bothKeysError reports two keys that exclude each other, at the later one.
func bothKeysError(table *node, a, b string) *Error {
	first, second := table.get(a), table.get(b)
	if second.line < first.line {
		first, second = second, first
	}
	return errorAt(second, "has both %s (line %d) and %s", first.name, first.line, second.name)
}
