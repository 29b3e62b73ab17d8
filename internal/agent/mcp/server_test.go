package mcp

import (
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestShortenKeepsWhatDoesNotHold(t *testing.T) {
	passed := map[string]any{"state": "passed"}
	failed := map[string]any{"state": "failed", "findings": make([]any, maxItems+1)}
	object := map[string]any{"units": append(slices.Repeat([]any{passed}, maxItems+4), failed), "commitments": make([]any, maxItems)}
	shorten(object)

	units := object["units"].([]any)
	if len(units) != maxItems || object["units_omitted"] != 5 || units[0].(map[string]any)["state"] != "failed" {
		t.Errorf("%d units are kept and %v omitted; the first is %v", len(units), object["units_omitted"], units[0])
	}
	if len(failed["findings"].([]any)) != maxItems || failed["findings_omitted"] != 1 {
		t.Errorf("the inner list was not cut: %v", failed)
	}
	if omitted, found := object["commitments_omitted"]; found {
		t.Errorf("%v entries of a list that fits are omitted", omitted)
	}
}

func TestRunRefusesABadBudget(t *testing.T) {
	for _, budget := range []string{"soon", "20", "-1s"} {
		_, err := (&server{}).run(t.Context(), &sdk.CallToolRequest{Params: &sdk.CallToolParamsRaw{}}, runInput{Budget: budget})
		if err == nil || !strings.Contains(err.Error(), "is not a time") {
			t.Errorf("%s: got %v", budget, err)
		}
	}
}
