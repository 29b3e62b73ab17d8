package environ

import (
	"os"
	"strings"
	"testing"
)

func TestDescribesSession(t *testing.T) {
	for name, want := range map[string]bool{
		"TERM": true, "SHLVL": true, "GITHUB_RUN_ID": true, "CLAUDE_CODE_SESSION_ID": true, "_": true, "CI_TRACEPARENT": true, "CI_CONFIG_REF_URI": true,
		"CI": false, "CI_NODE_INDEX": false, "LANG": false, "TZ": false, "FORCE_COLOR": false, "GEMINI_API_KEY": false, "TERMS": false, "": false,
	} {
		if got := DescribesSession(name); got != want {
			t.Errorf("%q: %v", name, got)
		}
	}
}

func TestTheManualListsTheSessionVariables(t *testing.T) {
	page, err := os.ReadFile("../../docs/inputs.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, group := range sessionGroups() {
		if cell := "`" + strings.Join(strings.Fields(group), " ") + "`"; !strings.Contains(string(page), cell) {
			t.Errorf("docs/inputs.md lacks %s", cell)
		}
	}
}
