package report

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/result"
)

// sarifResults is as many as GitHub keeps of one run.
const sarifResults = 5000

func sarif(r *result.Result, prefix string) ([]byte, error) {
	type node = map[string]any
	// Brackets would make a link, and braces a placeholder.
	escape := strings.NewReplacer("[", `\[`, "]", `\]`, "{", "{{", "}", "}}")
	text := func(s string, limit int) node { return node{"text": Clip(s, limit)} }
	rules, results, known := []node{}, []node{}, map[string]bool{}
	all := annotations(r, prefix)
	decisions, _ := slices.BinarySearchFunc(all, severityNote, func(m annotation, s severity) int { return cmp.Compare(m.severity, s) })
	// Approvals and waivers are kept, however many findings there are.
	all = slices.Concat(all[:min(decisions, max(0, sarifResults-len(all[decisions:])))], all[decisions:])
	for _, m := range all[:min(len(all), sarifResults)] {
		id := Clip(Plain(m.rule), 255)
		if !known[id] {
			about, help := "The check "+id+" must pass.", "See its output with: revalidate log "+ShellWord(m.rule)
			if kind, own := strings.CutPrefix(m.rule, ":"); own {
				about, help = map[string]string{
					"weakened": "A change that weakens a check, a test, a commitment or a protected file needs an approval.", "commitment": "A commitment must be verified.",
					"evidence": "A reviewer should see this change to the tests or the specs.", "untested": "A test should execute each changed function.",
					"checks": "There must be something to check.", "base": "The gate needs the merge base.", "decision": "A person has approved a change or waived a commitment.",
				}[kind], "See: revalidate gate --help"
			}
			known[id], rules = true, append(rules, node{"id": id, "shortDescription": text(about, 1024), "fullDescription": text(about, 1024), "help": text(help, 1024)})
		}
		column := max(1, m.column)
		results = append(results, node{
			"ruleId": id, "level": [...]string{"error", "warning", "note"}[m.severity],
			"message": text(escape.Replace(m.title+": "+m.message), 1500),
			"locations": []node{{"physicalLocation": node{
				"artifactLocation": node{"uri": (&url.URL{Path: m.file}).String()},
				"region":           node{"startLine": m.line, "startColumn": column, "endLine": m.line, "endColumn": column + 1},
			}}},
			"partialFingerprints": node{"revalidate/v1": depgraph.SumFields(m.title, m.file, m.message).String()},
		})
	}
	// The run has no automationDetails, since upload-sarif names it after the job and its matrix leg only
	// if it has none. Runs with one name replace each other's findings.
	data, err := json.MarshalIndent(node{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0",
		"runs": []node{{
			"tool":    node{"driver": node{"name": "revalidate", "rules": rules}},
			"results": results,
		}},
	}, "", " ")
	return append(data, '\n'), err
}
