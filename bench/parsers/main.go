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

	"revalidate/bench/harness"
	"revalidate/internal/region/syntax"
)

var (
	skip = flag.String("skip", `/(\.git|node_modules)$`, "a regular expression for the paths to leave out")
	list = flag.Bool("list", false, "print each failure with its line")
)

func main() { harness.Main(run) }

func run(string) {
	skipped := harness.Must(regexp.Compile(*skip))
	files, failures := map[string]int{}, map[string]int{}
	count := func(path string, entry fs.DirEntry, err error) error {
		language := syntax.Of(path)
		switch skips := skipped.MatchString(filepath.ToSlash(path)); {
		case err == nil && skips && entry.IsDir():
			return fs.SkipDir
		case err != nil || skips || language == nil || !entry.Type().IsRegular():
			return err
		}
		source := harness.Must(os.ReadFile(path))
		files[language.Name]++
		_, err = language.Parse(source)
		if failure, failed := errors.AsType[*syntax.Error](err); failed {
			failures[language.Name]++
			if *list {
				fmt.Printf("%s:%d: %v\n", path, 1+bytes.Count(source[:max(failure.Offset, 0)], []byte("\n")), failure)
			}
		}
		return nil
	}
	for _, checkout := range flag.Args() {
		harness.Check(filepath.WalkDir(checkout, count))
	}
	fmt.Println("| Language | Files | Failures | Rate |\n|---|---|---|---|")
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Printf("| %s | %d | %d | %.2f%% |\n", name, files[name], failures[name], 100*float64(failures[name])/float64(files[name]))
	}
}
