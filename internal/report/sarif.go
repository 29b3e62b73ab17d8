package report

import (
	"encoding/json"
	"net/url"
	"path"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/result"
)

// sarifResults is as many as GitHub keeps of one run.
const sarifResults = 5000

func sarif(r *result.Result, prefix string) ([]byte, error) {
	type object = map[string]any
	// Brackets would make a link, and braces a placeholder.
	escape := strings.NewReplacer("[", `\[`, "]", `\]`, "{", "{{", "}", "}}")
	text := func(s string, limit int) object { return object{"text": Clip(s, limit)} }
	rules, results, known := []object{}, []object{}, map[string]bool{}
	all := remarks(r, prefix)
	decisions := slices.IndexFunc(all, func(m remark) bool { return m.severity == informing })
	if decisions < 0 {
		decisions = len(all)
	}
	// Decisions keep their place, however many findings there are.
	all = slices.Concat(all[:min(decisions, max(0, sarifResults-len(all[decisions:])))], all[decisions:])
	for _, m := range all[:min(len(all), sarifResults)] {
		id := Clip(Plain(m.rule), 255)
		if !known[id] {
			about, help := "The check "+id+" must pass.", "See its output with: revalidate log "+Word(m.rule)
			if sort, own := strings.CutPrefix(m.rule, ":"); own {
				about, help = map[string]string{
					"weakened": "A change to a check, a commitment or a protected file needs an approval.", "commitment": "A commitment must be verified.",
					"base": "The gate needs the merge base.", "decision": "A person has approved a change or waived a commitment.",
				}[sort], "See: revalidate gate --help"
			}
			known[id], rules = true, append(rules, object{"id": id, "shortDescription": text(about, 1024), "fullDescription": text(about, 1024), "help": text(help, 1024)})
		}
		column := max(1, m.column)
		results = append(results, object{
			"ruleId": id, "level": [...]string{"error", "warning", "note"}[m.severity],
			"message": text(escape.Replace(m.title+": "+m.message), 1500),
			"locations": []object{{"physicalLocation": object{
				"artifactLocation": object{"uri": (&url.URL{Path: m.file}).String()},
				"region":           object{"startLine": m.line, "startColumn": column, "endLine": m.line, "endColumn": column + 1},
			}}},
			"partialFingerprints": object{"revalidate/v1": depgraph.SumFields(m.title, m.file, m.message).String()},
		})
	}
	data, err := json.MarshalIndent(object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0",
		"runs": []object{{
			"tool":              object{"driver": object{"name": "revalidate", "rules": rules}},
			"automationDetails": object{"id": path.Join("revalidate", prefix) + "/"},
			"results":           results,
		}},
	}, "", " ")
	return append(data, '\n'), err
}
