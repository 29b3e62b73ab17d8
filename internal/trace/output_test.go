package trace

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestClipKeepsBothEnds(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for _, size := range []int{0, 1, kept, kept + 1, 2 * kept, 2*kept + 1, 5*kept + 17} {
		for _, step := range []int{1000, 3 * kept} {
			data := make([]byte, size)
			_, _ = random.Read(data)
			var c Clip
			for part := range slices.Chunk(data, step) {
				_, _ = c.Write(part)
			}
			want := data
			if size > 2*kept {
				want = slices.Concat(data[:kept], fmt.Appendf(nil, "\n[%d bytes of output cut]\n", size-2*kept), data[size-kept:])
			}
			if !bytes.Equal(c.Bytes(), want) {
				t.Errorf("%d bytes in steps of %d came out wrong", size, step)
			}
			if held := cap(c.head) + cap(c.tail); held > min(3*kept, 2*size+64) {
				t.Errorf("%d bytes take %d of memory", size, held)
			}
		}
	}
}
