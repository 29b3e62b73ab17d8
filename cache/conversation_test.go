package cache

import (
	"sync"
	"testing"
)

func TestARecordIsNeverMissingWhileItIsReplaced(t *testing.T) {
	dir := t.TempDir()
	writer, reader := Open(dir).Conversation("c"), Open(dir).Conversation("c")
	if err := writer.Save("r", []byte("x")); err != nil {
		t.Fatal(err)
	}
	var saving sync.WaitGroup
	defer saving.Wait()
	saving.Go(func() {
		for range 500 {
			if err := writer.Save("r", []byte("x")); err != nil {
				t.Error(err)
			}
		}
	})
	for range 2000 {
		if got := reader.Load("r"); string(got) != "x" {
			t.Fatalf("read %q", got)
		}
	}
}
