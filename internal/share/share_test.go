package share

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"revalidate/cache"
	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/environ"
	"revalidate/internal/project"
	"revalidate/internal/snapshot"
	"revalidate/internal/workspace/workspacetest"
)

func TestWhichServerGetsTheCredentials(t *testing.T) {
	const fromConfig, fromBase, fromVariable = "grpc://127.0.0.1:1", "grpc://127.0.0.1:2", "grpc://127.0.0.1:3"
	for _, c := range []struct {
		variable string
		trusted  *config.Remote
		url      string
		withheld bool
	}{
		{"", nil, fromConfig, true},
		{"", &config.Remote{URL: fromBase}, fromBase, false},
		{fromVariable, nil, fromVariable, false},
		{"", &config.Remote{}, "", false},
		{"off", nil, "", false},
	} {
		var notice string
		env := environ.Env{HeadersVariable + "=key=secret", "REVALIDATE_REMOTE=" + c.variable}
		s, err := Open(t.Context(), config.Remote{URL: fromConfig}, env, Options{Trusted: c.trusted}, nil, func(text string) { notice += text })
		if err != nil || (s == nil) != (c.url == "") {
			t.Fatalf("%+v: %v, %v", c, s, err)
		} else if s == nil {
			continue
		}
		s.Unavailable(errors.New("refused"))
		s.Unavailable(errors.New("again"))
		if s.URL != c.url || strings.Contains(notice, "credentials") != c.withheld || strings.Contains(notice, "again") {
			t.Errorf("%+v: %s, %q", c, s.URL, notice)
		}
	}
}

func TestParseHeaders(t *testing.T) {
	if got, err := parseHeaders("X-Key=a=b, Authorization: Bearer c\r\n"); err != nil || !slices.Equal(got, []string{"x-key", "a=b", "authorization", "Bearer c"}) {
		t.Errorf("%q, %v", got, err)
	}
	for _, wrong := range []string{"secret", "=secret", "a b=secret", "a=sécret"} {
		if _, err := parseHeaders(wrong); err == nil || strings.Contains(err.Error(), "cret") {
			t.Errorf("%q: %v", wrong, err)
		}
	}
}

func TestAPassTravelsAndIsWithdrawn(t *testing.T) {
	snapshotWith := func(content string) *snapshot.Snapshot {
		ws, store := workspacetest.New(t, "revalidate.toml", "checks.c.run = 'true'", "a", content), cache.Open(t.TempDir())
		p, err := project.Load(ws)
		if err != nil {
			t.Fatal(err)
		}
		source := &snapshot.Source{Project: p, Workspace: ws, Store: store, Journal: cache.NewJournal(store)}
		t.Cleanup(func() { source.Journal.Flush(); store.Close() })
		return source.Take()
	}
	here, in := snapshotWith("1"), depgraph.Input{Kind: depgraph.File, Name: "a"}
	digest, _ := here.Digest(in)
	pass := &depgraph.Receipt{Check: "c", Verdict: depgraph.Pass, Apart: true, Inputs: []depgraph.Observation{{Input: in, Digest: digest}}}
	check := func(state depgraph.State) []*depgraph.CheckPlan {
		return []*depgraph.CheckPlan{{Name: "c", Units: []depgraph.UnitPlan{{Decision: depgraph.Decision{State: state, Receipt: pass}}}}}
	}
	packed := merge(here, unpack(nil), check(depgraph.Passed), new(withheld))
	if merge(here, unpack(packed), check(depgraph.Passed), new(withheld)) != nil {
		t.Error("the same pass would be uploaded again")
	}
	forged := unpack(packed)
	forged.units[depgraph.Ref{Check: "c"}][0].InputsHash[0]++
	for name, c := range map[string]struct {
		bundle  bundle
		content string
		gate    bool
		found   bool
	}{
		"the same content":          {unpack(packed), "1", false, true},
		"other content":             {unpack(packed), "2", false, false},
		"a pass alone, in the gate": {unpack(packed), "1", true, false},
		"another SHA-256":           {forged, "1", false, false},
		"after a failure":           {unpack(merge(here, unpack(packed), check(depgraph.Failed), new(withheld))), "1", false, false},
	} {
		s := &Server{}
		s.bundles[bundleOf("c")] = func() bundle { return c.bundle }
		if r := s.passFor(snapshotWith(c.content), depgraph.Ref{Check: "c"}, c.gate, func(all depgraph.History) depgraph.History { return all }); (r != nil) != c.found {
			t.Errorf("%s: %+v", name, r)
		}
	}
}
