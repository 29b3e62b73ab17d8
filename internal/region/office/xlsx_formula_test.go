package office

import (
	"testing"
)

func TestShiftFormula(t *testing.T) {
	const formula, want = `SUM(A1:$B2,'A1 x'!C$3,D:D)+LOG10(Z9)&"A1"`, `SUM(B3:$B4,'A1 x'!D$3,E:E)+LOG10(AA11)&"A1"`
	if got := shiftFormula(formula, 2, 1); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
