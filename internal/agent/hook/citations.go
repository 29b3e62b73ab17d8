package hook

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/query"
	"revalidate/internal/report"
)

// citation is a receipt id in the agent's message.
type citation struct {
	ID string
	// AsPass is false if the words around it say that it failed or is out of date.
	AsPass bool
}

const maxCitations = 100

var (
	receiptPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\brv:[0-9a-fA-F]{8,}(?:\.\.\.|…)?`) })
	sentenceEnd    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[.!?;]\s|\n`) })
	// verdictPattern has a group for the phrases that speak against a pass. At one place, an earlier phrase wins.
	verdictPattern = sync.OnceValue(func() *regexp.Regexp {
		const (
			not   = `(?:\bnot|n't|\bno longer|\bnever|\bcannot|\bno|\b0|\bzero|\bnone|\bnothing|\bwithout)(?: \w+)? `
			bad   = `(?:fail\w*|errored|errors out|broke\b|breaks|(?:is|are|was|were|still) (?:broken|red)\b|stale|outdated|out of date|superseded)`
			good  = `(?:pass|hold|green|verif|succe|ok\b|fixed|clean)\w*`
			fixes = `\b(?:fixed|resolved|repaired)(?: \w+){0,3} `
		)
		return regexp.MustCompile(`(?i)` + not + bad + `|` + fixes + bad + `|(` + not + good + `|\bunverified|\b` + bad + `|✗|❌)|\b` + good + `|✓|✅`)
	})
)

// citations finds the receipt ids in a message. The nearest word for a verdict in the same sentence says whether one is cited as a pass.
func citations(message string) []citation {
	var found []citation
	if !strings.Contains(message, "rv:") {
		return nil
	}
	for _, sentence := range sentenceEnd().Split(strings.ReplaceAll(message, "...", "…"), -1) {
		ids := receiptPattern().FindAllStringIndex(sentence, maxCitations)
		if ids == nil {
			continue
		}
		verdicts := verdictPattern().FindAllStringSubmatchIndex(sentence, -1)
		for _, at := range ids {
			c, nearest := citation{strings.ToLower(sentence[at[0]:at[1]]), true}, math.MaxInt
			for _, v := range verdicts {
				distance := max(v[0]-at[1], at[0]-v[1])
				if v[0] >= at[1] && strings.ContainsAny(sentence[at[1]:v[0]], ",)") {
					distance += len(sentence) // it belongs to the next clause
				}
				if distance < nearest {
					c.AsPass, nearest = v[2] < 0, distance
				}
			}
			if !strings.HasSuffix(c.ID, "…") && !slices.Contains(found, c) && len(found) < maxCitations {
				found = append(found, c)
			}
		}
	}
	return found
}

// checkCitations adds a problem for each receipt in the agent's last message that does not exist or does not show what it claims.
// A host that gives all the text of the turn gives what the agent cannot take back, so there each blocks only once.
func (h *hook) checkCitations(found *stopReport, s *engine.State) {
	cited := slices.Concat(citations(h.call.Message()), h.memory.Cited)
	h.memory.Cited = nil
	var wrong []string
	for _, citation := range cited {
		problem := h.citationProblem(citation, s)
		if problem == "" {
			continue
		}
		if text := report.Clip(citation.ID+" "+report.Plain(problem), 200); !h.call.WholeTurn || h.memory.firstTime("cited "+citation.ID) {
			found.open[":"+citation.ID], wrong = 1, append(wrong, text)
		} else {
			h.notify(found, "revalidate: cited in this turn: "+text)
		}
	}
	if len(wrong) > 0 {
		found.causes += "The last message cites evidence that does not back it: " + report.JoinFirst(wrong, 3) +
			". Cite only ids that revalidate printed, for what they show.\n"
	}
}

// citationProblem says why a receipt does not back what the agent says of it, or returns "".
func (h *hook) citationProblem(cited citation, s *engine.State) string {
	id, err := depgraph.ParseReceiptID(cited.ID)
	if err != nil {
		return "does not exist"
	}
	switch i, err := query.Inspect(h.ctx, h.engine, s, id); {
	case err != nil:
		return "does not exist"
	case !cited.AsPass || i.OK():
		return ""
	case i.Verdict == depgraph.Fail:
		return "is a failure of " + depgraph.Ref{Check: i.Check, Unit: i.Unit}.String()
	case i.Verdict == depgraph.Skip:
		return "is of a test that was skipped"
	case h.call.WholeTurn: // it may have held when it was cited, and a failure since blocks by itself
		return ""
	default:
		return "no longer holds (" + strings.Join(report.Brief().Reasons(i.Reasons), "; ") + ")"
	}
}
