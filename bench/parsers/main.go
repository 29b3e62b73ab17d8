// Command parsers counts, by language, the source files in some checkouts that get no syntax tree.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"revalidate/internal/region/syntax"
)

func main() {
	skip := flag.String("skip", `/(\.git|node_modules)$`, "a regular expression for the paths to leave out")
	list := flag.Bool("list", false, "print each failure with its line")
	flag.Parse()
	if err := run(flag.Args(), *skip, *list); err != nil {
		fmt.Fprintln(os.Stderr, "parsers:", err)
		os.Exit(1)
	}
}

func run(checkouts []string, skip string, list bool) error {
	skipped, err := regexp.Compile(skip)
	if err != nil {
		return err
	}
	files, failures := map[string]int{}, map[string]int{}
	count := func(path string, entry fs.DirEntry, err error) error {
		language := syntax.Of(path)
		switch skips := skipped.MatchString(filepath.ToSlash(path)); {
		case err == nil && skips && entry.IsDir():
			return fs.SkipDir
		case err != nil || skips || language == nil || !entry.Type().IsRegular():
			return err
		}
		source, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		files[language.Name]++
		_, err = language.Parse(source)
		if failure, failed := errors.AsType[*syntax.Error](err); failed {
			failures[language.Name]++
			if list {
				fmt.Printf("%s:%d: %v\n", path, 1+bytes.Count(source[:max(failure.Offset, 0)], []byte("\n")), failure)
			}
		}
		return nil
	}
	for _, checkout := range checkouts {
		if err := filepath.WalkDir(checkout, count); err != nil {
			return err
		}
	}
	fmt.Println("| Language | Files | Failures | Rate |\n|---|---|---|---|")
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Printf("| %s | %d | %d | %.2f%% |\n", name, files[name], failures[name], 100*float64(failures[name])/float64(files[name]))
	}
	return nil
}
