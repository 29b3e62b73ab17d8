package jsontree

import "testing"

func TestNumbersAreKeptAndMissingKeysAreEmpty(t *testing.T) {
	var o Object
	if err := Decode([]byte(`{"z": 9007199254740993, "a": {"s": "x", "l": [1.0]}}`), &o); err != nil {
		t.Fatal(err)
	}
	if got := string(Encode(o)); got != `{"a":{"l":[1.0],"s":"x"},"z":9007199254740993}` {
		t.Errorf("got %s", got)
	}
	if a := ObjectAt(o, "a"); StringAt(a, "s") != "x" || len(ListAt(a, "l")) != 1 {
		t.Errorf("got %v", a)
	}
	if ObjectAt(o, "z", "deeper") != nil || ListAt(nil, "l") != nil || StringAt(o, "z") != "" {
		t.Error("a missing or mistyped key has a value")
	}
}
