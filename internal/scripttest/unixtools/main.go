// Command unixtools gives the script tests, on Windows, the few Unix programs that most of their checks use.
// It acts as the one whose name it has, and knows only the options that they pass.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// tools has the options that each program takes, and what it does.
var tools = map[string]struct {
	options string
	run     func(options string, args []string) error
}{
	"cat":   {"", cat},
	"grep":  {"qvnHhxcEl", grep},
	"cp":    {"r", cp},
	"tee":   {"a", tee},
	"cmp":   {"", compare},
	"tr":    {"", tr},
	"wc":    {"l", countLines},
	"mkdir": {"p", forEach(func(path string) error { return os.Mkdir(path, 0o777) }, func(path string) error { return os.MkdirAll(path, 0o777) })},
	"rm":    {"rf", forEach(os.Remove, removeAll)},
	"rmdir": {"", forEach(os.Remove, nil)},
	"touch": {"", forEach(touch, nil)},
	"sleep": {"", forEach(sleep, nil)},
	"pause": {"", forEach(pause, nil)},
	"env":   {"u", env},
}

func main() {
	name, args, options := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"), os.Args[1:], ""
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		options += strings.Trim(args[0], "-")
	}
	tool, known := tools[name]
	if !known || strings.Trim(options, tool.options) != "" {
		fmt.Fprintf(os.Stderr, "%s -%s is not among the tests' programs; give the script the line: requires sh\n", name, options)
		os.Exit(126)
	}
	if err := tool.run(options, args); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(2)
	}
}

// forEach returns a program that does one thing to each argument, and another if it has options.
func forEach(plain, withOptions func(string) error) func(string, []string) error {
	return func(options string, args []string) (err error) {
		do := plain
		if options != "" {
			do = withOptions
		}
		for _, arg := range args {
			err = errors.Join(err, do(arg))
		}
		return err
	}
}

// read calls use with the content of each file, or else of the input.
func read(files []string, use func(file, text string)) error {
	if len(files) == 0 {
		data, err := io.ReadAll(os.Stdin)
		use("(standard input)", string(data))
		return err
	}
	return forEach(func(file string) error {
		data, err := os.ReadFile(file)
		use(file, string(data))
		return err
	}, nil)("", files)
}

func cat(_ string, files []string) error {
	return read(files, func(_, text string) { fmt.Print(text) })
}

func grep(options string, args []string) error {
	has := func(option string) bool { return strings.Contains(options, option) }
	pattern, files, found := args[0], args[1:], false
	if has("x") {
		pattern = "^(" + pattern + ")$"
	}
	expression := regexp.MustCompile(pattern)
	err := read(files, func(file, text string) {
		number, count := 0, 0
		for line := range strings.Lines(text) {
			if number++; expression.MatchString(strings.TrimSuffix(line, "\n")) == has("v") {
				continue
			}
			if found, count = true, count+1; has("n") {
				line = fmt.Sprint(number, ":", line)
			}
			if has("H") || len(files) > 1 && !has("h") {
				line = file + ":" + line
			}
			if !strings.ContainsAny(options, "qcl") {
				fmt.Println(strings.TrimSuffix(line, "\n"))
			}
		}
		if has("c") {
			fmt.Println(count)
		} else if has("l") && count > 0 {
			fmt.Println(file)
		}
	})
	if err == nil && !found {
		os.Exit(1)
	}
	return err
}

func tee(_ string, files []string) error {
	f, err := os.OpenFile(files[0], os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.MultiWriter(f, os.Stdout), os.Stdin)
	return errors.Join(err, f.Close())
}

func compare(_ string, files []string) error {
	texts := map[string]bool{}
	err := read(files, func(_, text string) { texts[text] = true })
	if err == nil && len(texts) > 1 {
		os.Exit(1)
	}
	return err
}

func tr(_ string, sets []string) error {
	if strings.Join(sets, " ") != "a-z A-Z" {
		return errors.New("it only knows a-z A-Z")
	}
	return read(nil, func(_, text string) { fmt.Print(strings.ToUpper(text)) })
}

func countLines(_ string, files []string) error {
	return read(files, func(file, text string) {
		if len(files) == 0 {
			file = ""
		}
		fmt.Println(strings.TrimSpace(fmt.Sprint(strings.Count(text, "\n"), " ", file)))
	})
}

func cp(options string, args []string) error {
	if options != "" {
		return os.CopyFS(args[1], os.DirFS(args[0]))
	}
	data, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	return os.WriteFile(args[1], data, 0o666)
}

// removeAll stands in for os.RemoveAll, which makes a call that Wine 8 lacks.
func removeAll(path string) error {
	entries, _ := os.ReadDir(path) // a file has none
	for _, entry := range entries {
		if err := removeAll(filepath.Join(path, entry.Name())); err != nil {
			return err
		}
	}
	if err := os.Remove(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

func touch(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Chtimes(path, time.Now(), time.Now()))
}

func sleep(seconds string) error {
	duration, err := time.ParseDuration(seconds + "s")
	time.Sleep(duration)
	return err
}

// pause does what scripttest's shell script of that name does.
func pause(name string) error {
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	if !exists(filepath.Join(os.Getenv("UNSEEN"), "armed-"+name)) {
		return nil
	}
	paused := filepath.Join(os.Getenv("UNSEEN"), "paused-"+name)
	err := os.WriteFile(paused, nil, 0o600)
	for exists(paused) {
		time.Sleep(10 * time.Millisecond)
	}
	return err
}

// env runs a command without the variables that follow each -u.
func env(string, []string) error {
	args := os.Args[1:]
	for ; args[0] == "-u"; args = args[2:] {
		_ = os.Unsetenv(args[1]) // the name is valid
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	os.Exit(cmd.ProcessState.ExitCode())
	return nil
}
