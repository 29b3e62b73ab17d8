package hook

import (
	"slices"
	"strings"
	"testing"

	"revalidate/internal/agent/host"
)

func TestHowACitationIsMeant(t *testing.T) {
	for message, want := range map[string][]bool{
		"All tests pass (ID).":                               {true},
		"All tests pass for error handling (ID).":            {true},
		"It passes, with the broken-link check (ID)":         {true},
		"The build is broken (ID)":                           {false},
		"Evidence: ID":                                       {true},
		"No failures: ID":                                    {true},
		"0 failed, 3 passed, see ID":                         {true},
		"I fixed the failing test (ID).":                     {true},
		"lint no longer fails: ID":                           {true},
		"The build failed at first. Now done: ID":            {true},
		"lint still fails (ID).":                             {false},
		"FAIL tests:TestX  0.1s  ID":                         {false},
		"The tests do not pass yet, see ID":                  {false},
		"It doesn't pass: ID":                                {false},
		"ID no longer holds.":                                {false},
		"lint passes (ID), tests fail (rv:ffffffffffff).":    {true, false},
		"tests failed (ID), passing now in rv:ffffffffffff.": {false, true},
		"| lint | ID | ❌ |":                                  {false},
		"ids look like rv:0123abcd...":                       nil,
		"The server is srv:0123456789ab":                     nil,
	} {
		var got []bool
		for _, c := range citations(strings.ReplaceAll(message, "ID", "rv:0123456789ab")) {
			got = append(got, c.AsPass)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: offered as a pass = %v, want %v", message, got, want)
		}
	}
}

func TestAPanicIsANoticeAndNoBlock(t *testing.T) {
	reply := catchErrors(func() (host.Reply, error) { panic("out of range") })
	if reply.Block != "" || !strings.Contains(reply.Notice, "nothing was verified: out of range") {
		t.Fatalf("got %+v", reply)
	}
}

func FuzzPayload(f *testing.F) {
	f.Add(`{"hook_event_name":"Stop","last_assistant_message":"It passes (rv:0123456789ab)."}`)
	f.Add(`{"toolArgs":"{\"path\":\"a\"}","cwd":"/"}`)
	f.Fuzz(func(t *testing.T, payload string) {
		call, err := host.Claude.Parse([]byte(payload), "")
		if err != nil || call.Host == host.Copilot { // which would read the file that the payload names
			return
		}
		for _, c := range citations(call.Message()) {
			if !strings.Contains(strings.ToLower(call.Message()), c.ID) {
				t.Fatalf("%q is not in %q", c.ID, call.Message())
			}
		}
	})
}
