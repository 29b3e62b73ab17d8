package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/result"
)

type junitSuite struct {
	XMLName  xml.Name
	Name     string       `xml:"name,attr"`
	Tests    int          `xml:"tests,attr"`
	Failures int          `xml:"failures,attr"`
	Errors   int          `xml:"errors,attr"`
	Skipped  int          `xml:"skipped,attr"`
	Time     junitTime    `xml:"time,attr"`
	Suites   []junitSuite `xml:"testsuite"`
	Cases    []junitCase  `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Time    junitTime     `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Out     string        `xml:"system-out,omitempty"`
}

// junitMessage has its message twice, since GitLab reads only the text and Jenkins the attribute.
type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

type junitTime time.Duration

func (t junitTime) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%.3f", time.Duration(t).Seconds()), nil
}

// junitText bounds the text of all messages and logs, well within the 30 MB that GitLab takes.
const junitText = 4 << 20

func junit(r *result.Result, prefix string) ([]byte, error) {
	all := junitSuite{XMLName: xml.Name{Local: "testsuites"}, Name: "revalidate"}
	p, room := Brief(), junitText
	describe := func(message, text string) *junitMessage {
		text = Clip(plainLines(cmp.Or(text, message)), max(200, room))
		room -= len(text)
		return &junitMessage{Clip(Plain(message), maxLine), text}
	}
	for i := range r.Units {
		u := &r.Units[i]
		c := junitCase{Class: Plain(u.Check), Name: Plain(cmp.Or(u.Unit, u.Check)), Time: junitTime(u.Duration)}
		why := strings.Join(append([]string{string(u.State)}, p.Reasons(u.Reasons)...), "; ")
		if u.Failure != nil && len(u.Findings) > 0 {
			c.File, why = Plain(path.Join(prefix, u.Findings[0].File)), u.Findings[0].Message
		}
		switch {
		case u.Waived:
			c.Skipped = describe("waived; "+why, "")
		case u.LeftOut, u.State == depgraph.Unaffected:
			c.Skipped = describe(why, "")
		case r.FailsAsFlaky(u):
			c.Failure = describe("flaky: the same inputs gave both verdicts", "")
		case u.Skipped():
			c.Skipped = describe("it skipped itself", "")
		case u.State == depgraph.Failed:
			c.Failure = describe(why, p.unitBlock(u, 0, 20))
		case u.State != depgraph.Passed:
			c.Error = describe(why, p.unitBlock(u, 0, 20))
		}
		if u.Failure != nil && room > 0 {
			c.Out = describe("", string(u.Log)).Text
		}
		if all.add(c); u.Receipt != nil {
			for _, name := range u.Receipt.SkippedCases() {
				all.add(junitCase{Class: c.Class, Name: c.Name + " " + Clip(Plain(name), maxLine), Skipped: describe("it skipped itself", "")})
			}
		}
	}
	for _, commitment := range r.Commitments {
		c := junitCase{Class: ":commitments", Name: Plain(commitment.Name)}
		switch message := describe(string(commitment.State), p.commitmentBlock(commitment)); {
		case commitment.State == depgraph.Verified:
		case !commitment.Open():
			c.Skipped = message
		default:
			c.Failure = message
		}
		all.add(c)
	}
	if why := p.NothingToCheck(r); why != "" {
		all.add(junitCase{Class: ":checks", Name: "nothing to check", Error: describe(why, "")})
	}
	for _, m := range named(r) {
		all.add(junitCase{Class: ":evidence", Name: Clip(Plain(string(m.Kind)+" "+m.Name()), maxLine), Skipped: describe(m.Message, "")})
	}
	for _, u := range r.Untested {
		c := junitCase{Class: ":untested", Name: Plain(u.Address), File: Plain(path.Join(prefix, u.File)), Skipped: describe(notExecuted+" it", "")}
		if r.FailsAsUntested() {
			c.Failure, c.Skipped = c.Skipped, nil
		}
		all.add(c)
	}
	for _, w := range r.Unapproved {
		all.add(junitCase{Class: ":approvals", Name: Plain(string(w.Kind) + " " + w.Name), Failure: describe(w.String(), p.weakeningBlock(w))})
	}
	for _, line := range decisionLines(r) {
		all.add(junitCase{Class: ":approvals", Name: Clip(Plain(line), maxLine), Skipped: describe(line, "")})
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	return slices.Concat([]byte(xml.Header), data, []byte("\n")), err
}

// add puts a case into the suite of its class, which is the last or a new one.
func (all *junitSuite) add(c junitCase) {
	if len(all.Suites) == 0 || all.Suites[len(all.Suites)-1].Name != c.Class {
		all.Suites = append(all.Suites, junitSuite{XMLName: xml.Name{Local: "testsuite"}, Name: c.Class})
	}
	suite := &all.Suites[len(all.Suites)-1]
	suite.Cases = append(suite.Cases, c)
	for _, s := range []*junitSuite{all, suite} {
		s.Tests, s.Time = s.Tests+1, s.Time+c.Time
		switch {
		case c.Failure != nil:
			s.Failures++
		case c.Error != nil:
			s.Errors++
		case c.Skipped != nil:
			s.Skipped++
		}
	}
}
