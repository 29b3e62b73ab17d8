package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/result"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/page.js
	pageJS string
)

// pageData is what page.js shows. Numbers are positions in its lists.
type pageData struct {
	OK          bool             `json:"ok"`
	Summary     string           `json:"summary"`
	Saved       string           `json:"saved"`
	Remarks     []string         `json:"remarks"`
	Regions     []string         `json:"regions"`
	Groups      [][]int          `json:"groups"`
	Units       []pageUnit       `json:"units"`
	Commitments []pageCommitment `json:"commitments"`
}

type pageUnit struct {
	Name    string         `json:"name"`
	State   depgraph.State `json:"state"`
	Details string         `json:"details"`
	Log     string         `json:"log"`
	Groups  []int          `json:"groups"`
}

type pageCommitment struct {
	Name      string         `json:"name"`
	State     depgraph.State `json:"state"`
	Statement string         `json:"statement"`
	Reasons   []string       `json:"reasons"`
	About     []int          `json:"about"`
	Units     []int          `json:"units"`
}

// page returns one HTML file that needs no other. All that users wrote is in its data, which the script shows as text.
func page(d *result.Evidence) ([]byte, error) {
	p := &Printer{MaxBytes: 1}
	data := pageData{OK: d.OK(), Saved: seconds(timeSaved(d.Result)), Remarks: []string{}, Groups: [][]int{}, Units: []pageUnit{}, Commitments: []pageCommitment{}}
	data.Summary, _ = p.Summary(d.Result)
	for _, w := range d.Unapproved {
		data.Remarks = append(data.Remarks, "UNAPPROVED "+w.String())
	}
	data.Remarks = append(data.Remarks, decisionLines(d.Result)...)
	data.Regions = slices.Concat(slices.Concat(d.Groups...), slices.Concat(d.About...))
	slices.Sort(data.Regions)
	data.Regions = orEmpty(slices.Compact(data.Regions))
	positions := func(addresses []string) []int {
		list := make([]int, len(addresses))
		for i, address := range addresses {
			list[i], _ = slices.BinarySearch(data.Regions, address)
		}
		return list
	}
	for _, group := range d.Groups {
		data.Groups = append(data.Groups, positions(group))
	}
	for i := range d.Units {
		u := &d.Units[i]
		unit := pageUnit{Plain(u.Name()), u.State, p.unitBlock(u, 0, 20), plainLines(string(d.Logs[i])), orEmpty(d.DependsOn[i])}
		if u.Waived {
			unit.State = depgraph.Waived
		}
		data.Units = append(data.Units, unit)
	}
	for i, c := range d.Commitments {
		data.Commitments = append(data.Commitments, pageCommitment{Plain(c.Name), c.State, c.Text, orEmpty(p.Reasons(c.Reasons)), positions(d.About[i]), orEmpty(d.Backing[i])})
	}
	encoded, err := json.Marshal(data) // which escapes <, so nothing can end the element that holds it
	script := sha256.Sum256([]byte(pageJS))
	return []byte(strings.NewReplacer(
		"{{hash}}", base64.StdEncoding.EncodeToString(script[:]), "{{style}}", pageCSS, "{{script}}", pageJS, "{{data}}", string(encoded),
	).Replace(pageHTML)), err
}
