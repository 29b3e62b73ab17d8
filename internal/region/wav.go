package region

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"slices"

	"revalidate/depgraph"
)

const ticksPerSecond = 100

// sampling is how sound is stored.
type sampling struct {
	rate, channels, bytes int
	float                 bool
}

func (s sampling) frameSize() int { return s.channels * s.bytes }

// frameAt returns the first frame of a tick.
func (s sampling) frameAt(tick int) int { return tick * s.rate / ticksPerSecond }

// soundTrack keeps a digest and the loudness of each tick, and no samples.
type soundTrack struct {
	sampling
	frames   int
	sums     []depgraph.Digest
	loudness []Loudness
}

// wav is a WAV file with plain samples.
type wav struct {
	sampling
	// start and end are where the samples lie in the file.
	start, end int
}

// readWAVHeader reads up to the samples. plain is false for a file that needs a decoder.
func readWAVHeader(r io.Reader) (w wav, plain bool, err error) {
	const integers, floats, extensible, longestFormat = 1, 3, 0xfffe, 1 << 16
	cutShort := faultf("the sound is cut short before its samples; export it again")
	var head [12]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return w, false, cutShort
	}
	for w.start = len(head); ; {
		if _, err := io.ReadFull(r, head[:8]); err != nil {
			return w, false, cutShort
		}
		size := int(binary.LittleEndian.Uint32(head[4:]))
		if w.start += 8; string(head[:4]) == "data" {
			w.end = w.start + size
			return w, plain, nil
		}
		size += size & 1
		chunk := make([]byte, min(size, longestFormat))
		if _, err = io.ReadFull(r, chunk); err == nil {
			_, err = io.CopyN(io.Discard, r, int64(size-len(chunk)))
		}
		if w.start += size; err != nil {
			return w, false, cutShort
		}
		if field := func(offset int) int { return int(binary.LittleEndian.Uint16(chunk[offset:])) }; string(head[:4]) == "fmt " && size >= 16 {
			code := field(0)
			if code == extensible && size >= 26 {
				code = field(24)
			}
			w.sampling = sampling{rate: field(4) | field(6)<<16, channels: field(2), bytes: (field(14) + 7) / 8, float: code == floats}
			plain = (code == integers && w.bytes >= 1 && w.bytes <= 4 || w.float && (w.bytes == 4 || w.bytes == 8)) &&
				w.rate >= ticksPerSecond && w.rate <= 1<<22 && w.channels >= 1 && w.channels <= 64 && field(12) == w.frameSize()
		}
	}
}

func (s sampling) sample(data []byte) float64 {
	switch {
	case s.float && s.bytes == 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
	case s.float:
		return math.Float64frombits(binary.LittleEndian.Uint64(data))
	case s.bytes == 1:
		return float64(int(data[0])-128) / 128
	}
	var word [4]byte
	copy(word[4-s.bytes:], data[:s.bytes])
	return float64(int32(binary.LittleEndian.Uint32(word[:]))) / (1 << 31)
}

// readTrack reads samples to their end.
func readTrack(s sampling, samples io.Reader) (*soundTrack, error) {
	t, r := &soundTrack{sampling: s}, bufio.NewReaderSize(samples, 1<<16)
	fullScale := 1 - math.Pow(2, float64(1-8*min(s.bytes, 2)))
	buffer, runs := make([]byte, (s.frameAt(1)+1)*s.frameSize()), make([]int, s.channels)
	for tick := range maxTicks {
		n, err := io.ReadFull(r, buffer[:(s.frameAt(tick+1)-s.frameAt(tick))*s.frameSize()])
		if n -= n % s.frameSize(); n > 0 {
			var level Loudness
			clear(runs)
			for i := range n / s.bytes {
				height, run := math.Abs(s.sample(buffer[i*s.bytes:])), &runs[i%s.channels]
				if *run++; height < fullScale {
					*run = 0
				}
				level = Loudness{max(level.Peak, float32(height)), level.Clipped || *run >= 3}
			}
			t.frames, t.sums, t.loudness = t.frames+n/s.frameSize(), append(t.sums, firmSum(buffer[:n])), append(t.loudness, level)
		}
		if err != nil {
			return t, nil // whoever supplies the samples knows whether they are all there
		}
	}
	return nil, tooLong()
}

func parseWAV(f file) (outline, error) {
	if len(f.data) < 12 || !among("RIFF RF64 RIFX", string(f.data[:4])) || string(f.data[8:12]) != "WAVE" {
		return nil, misnamed(f.data, "WAV sound")
	}
	w, plain, err := readWAVHeader(bytes.NewReader(f.data))
	if string(f.data[:4]) != "RIFF" || err == nil && !plain {
		return parseWithFFmpeg(f, "wav")
	} else if err != nil {
		return nil, err
	}
	// A program that writes to a pipe cannot say how much follows.
	if size := w.end - w.start; size == 0 || size >= math.MaxInt32-1<<16 {
		w.end = len(f.data)
	} else if w.end > len(f.data) {
		return nil, faultf("the sound is cut short: it has %d of its %d bytes of samples; export it again", len(f.data)-w.start, size)
	}
	track, err := readTrack(w.sampling, bytes.NewReader(f.data[w.start:w.end]))
	if err != nil {
		return nil, err
	}
	within := func(from, to int) (start, end int) {
		return w.start + min(w.frameAt(from), track.frames)*w.frameSize(), w.start + min(w.frameAt(to), track.frames)*w.frameSize()
	}
	t := &timeline{sounds: []*soundTrack{track}}
	t.cut = func(from, to int) ([]byte, error) {
		start, end := within(from, to)
		return w.file(f.data[start:end]), nil
	}
	t.spoil = func(from, to int, loud bool) []byte {
		start, end := within(from, to)
		data, filling := bytes.Clone(f.data), w.level(loud)
		for i := start; i < end; i += w.bytes {
			copy(data[i:], filling)
		}
		return data
	}
	return t.outline(), nil
}

// level returns a sample of silence, or one at full scale.
func (s sampling) level(loud bool) []byte {
	sample := make([]byte, s.bytes)
	switch {
	case !loud && s.bytes == 1:
		sample[0] = 128
	case !loud || s.bytes == 1:
	case !s.float:
		sample[s.bytes-1] = 0x80
	case s.bytes == 4:
		binary.LittleEndian.PutUint32(sample, math.Float32bits(1))
	default:
		binary.LittleEndian.PutUint64(sample, math.Float64bits(1))
	}
	return sample
}

// file returns samples as a WAV file.
func (s sampling) file(samples []byte) []byte {
	code := uint16(1)
	if s.float {
		code = 3
	}
	padding := make([]byte, len(samples)&1)
	return slices.Concat(
		[]byte("RIFF"), pack(binary.LittleEndian, []rune{rune(36 + len(samples) + len(padding))}), []byte("WAVEfmt \x10\x00\x00\x00"),
		pack(binary.LittleEndian, []uint16{code, uint16(s.channels)}), pack(binary.LittleEndian, []rune{rune(s.rate), rune(s.rate * s.frameSize())}),
		pack(binary.LittleEndian, []uint16{uint16(s.frameSize()), uint16(8 * s.bytes)}),
		[]byte("data"), pack(binary.LittleEndian, []rune{rune(len(samples))}), samples, padding)
}
