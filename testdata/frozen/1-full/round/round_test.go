package round

import "testing"

var prepared bool

func TestPrepare(t *testing.T) { prepared = Round(12) == 10 }

func TestNeedsPrepare(t *testing.T) {
	if !prepared {
		t.Fatal("not prepared")
	}
}
