package probe

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

const sampleLog = "10 0\tstart\n20 0 1\ttest a ... \n50 1 2 3\texit\n"

func TestLogThatWasCutShortHasNotExited(t *testing.T) {
	want := Period{Label: "test a ... ", Duration: 30 * time.Microsecond, Counters: []int{2, 3}, Wrote: true}
	if log := parseLog(sampleLog); !log.Exited || !reflect.DeepEqual(log.Periods[2], want) {
		t.Errorf("got %+v", log)
	}
	for end := range len(sampleLog) {
		if parseLog(sampleLog[:end]).Exited {
			t.Errorf("%q has exited", sampleLog[:end])
		}
	}
}

func FuzzFormats(f *testing.F) {
	f.Add(sampleLog, []byte("\x00\x00\x00\x00\x07\x00\x00\x00\x00\x00\x00\x00\x06\x00\x00\x00\x02\x04\x00\x01a\x01b"), []byte{}, make([]byte, 64))
	f.Fuzz(func(t *testing.T, text string, files, mappings, records []byte) {
		log := parseLog(text)
		if log.Exited && !strings.HasSuffix(text, "\texit\n") {
			t.Error("it has exited")
		}
		firstRegion(mappings, []string{"a"})
		if p, err := decode(files, mappings, records, 0, 64); err == nil {
			p.Executed(log.Periods[0].Counters)
		}
	})
}
