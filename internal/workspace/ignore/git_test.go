//go:build unix

package ignore

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var seed = flag.Uint64("seed", 1, "chooses the cases that are compared with git")

func pick(r *rand.Rand, from ...string) string { return from[r.IntN(len(from))] }

func randomName(r *rand.Rand) string {
	if r.IntN(3) > 0 {
		return pick(r, "a", "b", "ab", "a.c", "ba")
	}
	return pick(r, "a ", " ", "#a", "!a", "*", "[a]", "]", "-", `\`, "{a,b}", "ß", "1", "Z", "\t", "\v", "a\r", ":", "[", "^", "~")
}

func randomPattern(r *rand.Rand) string {
	var pattern strings.Builder
	pattern.WriteString(pick(r, "", "", "", "!") + pick(r, "", "", "", "/", "**/"))
	for range 1 + r.IntN(3) {
		switch r.IntN(8) {
		case 0, 1, 2:
			pattern.WriteString(randomName(r))
		case 3, 4:
			pattern.WriteString(pick(r, "*", "*", "?", "**", "***", "*.c", `\`))
		case 5, 6:
			pattern.WriteString(pick(r, "/", "/", "/*", "/**/", "/**", `\/`, "*/"))
		default:
			pattern.WriteString("[" + pick(r, "", "", "!", "^"))
			for range 1 + r.IntN(3) {
				class := pick(r, strings.Fields("alnum alpha blank cntrl digit graph lower print punct space upper xdigit none")...)
				pattern.WriteString(pick(r, "a", "b", "-", "a-c", "b-a", "]", `\`, "/", "[", "[:", ":]", "[:"+class+":]", "[:"+class+":]"))
			}
			pattern.WriteString("]")
		}
	}
	return pattern.String() + pick(r, "", "", "", "", "/", " ", `\ `, "\r")
}

// TestAgreesWithGit puts many small cases in one repository, a folder each, so that git runs twice.
func TestAgreesWithGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal("needs git")
		}
		t.Skip("needs git")
	}
	root := t.TempDir()
	git := func(stdin string, args ...string) string {
		cmd := exec.Command("git", append([]string{"-c", "core.ignoreCase=false"}, args...)...)
		cmd.Dir, cmd.Stdin = root, strings.NewReader(stdin)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + root, "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("git %v: %v", args, err)
		}
		return string(out)
	}
	git("", "init", "--template=")

	// Git departs from its manual when the first wildcard is a "**" glued to literal text.
	glued := regexp.MustCompile(`^!?[^*?[\\]*[^*?[\\/!]\*\*|^[^*?[\\]+!\*\*`)
	r := rand.New(rand.NewPCG(*seed, 0))
	want, written := map[string]bool{}, map[string]string{}
	var asked strings.Builder
	for i := range 500 {
		top := fmt.Sprint("case", i)
		var rules *Rules
		for _, dir := range []string{top, top + "/a"}[:1+i%2] {
			text := pick(r, "", "", "\ufeff")
			for range 1 + r.IntN(5) {
				if p := randomPattern(r); !glued.MatchString(p) {
					text += p + "\n"
				}
			}
			text = strings.TrimSuffix(text, pick(r, "", "\n"))
			if err := os.Mkdir(filepath.Join(root, dir), 0o777); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(filepath.Join(root, dir, ".gitignore"), []byte(text), 0o666); err != nil {
				t.Fatal(err)
			}
			rules = rules.With(dir, []byte(text))
			written[top] += fmt.Sprintf("\n%s/.gitignore: %q", dir, text)
		}
		for range 60 {
			p := top
			for range 1 + r.IntN(4) {
				p = path.Join(p, randomName(r))
			}
			asked.WriteString(p + "\x00")
			if i%2 == 1 && p == top+"/a" {
				want[p] = ignoresPath(rules, p+"/")
			} else {
				want[p] = ignoresPath(rules, p)
			}
		}
	}

	ignored := map[string]bool{}
	for p := range strings.SplitSeq(git(asked.String(), "check-ignore", "--no-index", "--stdin", "-z"), "\x00") {
		ignored[p] = true
	}
	if len(ignored) < len(want)/10 || len(ignored) > len(want)*9/10 {
		t.Errorf("git ignores %d of %d paths, which tests too little", len(ignored), len(want))
	}
	for p, ours := range want {
		if top, _, _ := strings.Cut(p, "/"); ours != ignored[p] {
			t.Fatalf("seed %d: %q ignored = %v, but for git %v%s", *seed, p, ours, ignored[p], written[top])
		}
	}
}
