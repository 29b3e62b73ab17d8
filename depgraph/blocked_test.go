package depgraph

import "testing"

func TestBlock(t *testing.T) {
	// The pair says whether a need blocks when it is not going to run, and when it is.
	for state, want := range map[State][2]bool{Passed: {}, Unaffected: {}, Stale: {true, false}, Failed: {true, true}, Errored: {true, true}, Blocked: {true, true}} {
		for i, willRun := range []bool{false, true} {
			test := checkOf("test", "=passed")
			test.Needs = []string{"build"}
			planOf(checkOf("build", "="+string(state)), test).BlockAll(willRun)
			if got := test.Units[0].Blockers; (len(got) > 0) != want[i] || want[i] && got[0] != (Reason{Needs, "build", string(state)}) {
				t.Errorf("a need that is %s, will run %v: %v", state, willRun, got)
			}
		}
	}
}

func TestBlockFollowsReferences(t *testing.T) {
	for need, want := range map[string]string{
		"build":          "blocked blocked blocked",
		"build:a":        "stale stale stale",
		"build:b*":       "blocked blocked blocked",
		"build:nothing":  "blocked blocked blocked",
		"build:{file}":   "stale blocked blocked",
		"build:{file}*":  "stale blocked blocked",
		"indirect":       "blocked blocked blocked",
		"manual":         "blocked blocked blocked",
		"running:{file}": "stale stale stale",
	} {
		indirect, manual, test := checkOf("indirect", "=passed"), checkOf("manual", "=stale"), checkOf("test", "a=stale", "b=stale", "c=stale")
		indirect.Needs, manual.Manual, manual.Idle, test.Needs = []string{"build"}, true, true, []string{need}
		p := planOf(checkOf("build", "a=passed", "b=failed"), checkOf("running", "a=stale", "b=stale", "c=stale"), indirect, manual, test)
		if p.BlockAll(true); states(test) != want {
			t.Errorf("needs %s: %s", need, states(test))
		}
		if got := p.WaitsOnLeftOut(&test.Units[1]); got != (need == "manual") {
			t.Errorf("needs %s: WaitsOnLeftOut = %v", need, got)
		}
	}
}

func TestAStepBlocksOnlyIfItHasFailed(t *testing.T) {
	for step, want := range map[string]string{"stale": "stale stale", "passed": "passed stale", "failed": "failed blocked"} {
		c := checkOf("c", "(build)="+step, "test=stale")
		c.Units[1].Needs = []string{"(build)"}
		if planOf(c).BlockAll(false); states(c) != want {
			t.Errorf("%s: %s", step, states(c))
		}
	}
}

func TestAMissingInputMayYetBeMade(t *testing.T) {
	for producer, want := range map[string]string{"stale": "stale", "passed": "error"} {
		user := checkOf("user", "=error")
		user.Needs = []string{"make"}
		if planOf(checkOf("make", "="+producer), user).BlockAll(true); states(user) != want {
			t.Errorf("its producer is %s: %s", producer, states(user))
		}
	}
}
