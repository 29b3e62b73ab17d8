package media

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"math"
	"slices"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
)

const ticksPerSecond = 100

// sampleFormat is how sound is stored.
type sampleFormat struct {
	rate, channels, bytes int
	float                 bool
}

func (s sampleFormat) frameSize() int { return s.channels * s.bytes }

// frameAt returns the first frame of a tick.
func (s sampleFormat) frameAt(tick int) int { return tick * s.rate / ticksPerSecond }

// soundTrack keeps a digest and the loudness of each tick, and no samples.
type soundTrack struct {
	sampleFormat
	frames   int
	sums     []depgraph.Digest
	loudness []outline.Loudness
}

// wav is a WAV file with uncompressed samples.
type wav struct {
	sampleFormat
	// start and end are where the samples lie in the file.
	start, end int
}

// readWAVHeader reads up to the samples. plain is false if they are in a format that needs ffmpeg.
func readWAVHeader(r io.Reader) (w wav, plain bool, err error) {
	const integers, floats, extensible, longestFormat = 1, 3, 0xfffe, 1 << 16
	// next reads a number of bytes, and returns as many of them as a format chunk can have.
	next := func(size int) []byte {
		kept := make([]byte, min(size, longestFormat))
		_, short := io.ReadFull(r, kept)
		_, skipped := io.CopyN(io.Discard, r, int64(size-len(kept)))
		w.start, err = w.start+size, cmp.Or(err, short, skipped)
		return kept
	}
	next(len("RIFF....WAVE"))
	for head := next(8); err == nil; head = next(8) {
		size := int(binary.LittleEndian.Uint32(head[4:]))
		if string(head[:4]) == "data" {
			w.end = w.start + size
			return w, plain, nil
		}
		size += size & 1
		chunk := next(size)
		if field := func(offset int) int { return int(binary.LittleEndian.Uint16(chunk[offset:])) }; string(head[:4]) == "fmt " && size >= 16 {
			code := field(0)
			if code == extensible && size >= 26 {
				code = field(24)
			}
			w.sampleFormat = sampleFormat{rate: field(4) | field(6)<<16, channels: field(2), bytes: (field(14) + 7) / 8, float: code == floats}
			plain = (code == integers && w.bytes >= 1 && w.bytes <= 4 || w.float && (w.bytes == 4 || w.bytes == 8)) &&
				w.rate >= ticksPerSecond && w.rate <= 1<<22 && w.channels >= 1 && w.channels <= 64 && field(12) == w.frameSize()
		}
	}
	return w, false, outline.Errorf(0, "the sound is cut short before its samples; export it again")
}

func (s sampleFormat) sample(data []byte) float64 {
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
func readTrack(s sampleFormat, samples io.Reader) (*soundTrack, error) {
	t, r := &soundTrack{sampleFormat: s}, bufio.NewReaderSize(samples, 1<<16)
	fullScale := 1 - math.Pow(2, float64(1-8*min(s.bytes, 2)))
	buffer, runs := make([]byte, (s.frameAt(1)+1)*s.frameSize()), make([]int, s.channels)
	for tick := range maxTicks {
		n, err := io.ReadFull(r, buffer[:(s.frameAt(tick+1)-s.frameAt(tick))*s.frameSize()])
		if n -= n % s.frameSize(); n > 0 {
			var level outline.Loudness
			clear(runs)
			for i := range n / s.bytes {
				height, run := math.Abs(s.sample(buffer[i*s.bytes:])), &runs[i%s.channels]
				if *run++; height < fullScale {
					*run = 0
				}
				level = outline.Loudness{Peak: max(level.Peak, float32(height)), Clipped: level.Clipped || *run >= 3}
			}
			t.frames, t.sums, t.loudness = t.frames+n/s.frameSize(), append(t.sums, depgraph.SumSecurely(buffer[:n])), append(t.loudness, level)
		}
		if err != nil {
			return t, nil // Only the caller can tell whether the samples ended too early.
		}
	}
	return nil, tooLong()
}

func parseWAV(f outline.File) (outline.Outline, error) {
	if len(f.Data) < 12 || !outline.InList("RIFF RF64 RIFX", string(f.Data[:4])) || string(f.Data[8:12]) != "WAVE" {
		return nil, outline.WrongType(f.Data, "WAV sound")
	}
	w, plain, err := readWAVHeader(bytes.NewReader(f.Data))
	if string(f.Data[:4]) != "RIFF" || err == nil && !plain {
		return parseWithFFmpeg(f)
	} else if err != nil {
		return nil, err
	}
	// A program that writes to a pipe cannot fill in the size, and leaves zero or a very large number.
	if size := w.end - w.start; size == 0 || size >= math.MaxInt32-1<<16 {
		w.end = len(f.Data)
	} else if w.end > len(f.Data) {
		return nil, outline.Errorf(0, "the sound is cut short: it has %d of its %d bytes of samples; export it again", len(f.Data)-w.start, size)
	}
	track, err := readTrack(w.sampleFormat, bytes.NewReader(f.Data[w.start:w.end]))
	if err != nil {
		return nil, err
	}
	within := func(from, to int) (start, end int) {
		return w.start + min(w.frameAt(from), track.frames)*w.frameSize(), w.start + min(w.frameAt(to), track.frames)*w.frameSize()
	}
	t := &timeline{sounds: []*soundTrack{track}}
	t.cut = func(from, to int) ([]byte, error) {
		start, end := within(from, to)
		return w.file(f.Data[start:end]), nil
	}
	t.damage = func(from, to int, loud bool) []byte {
		start, end := within(from, to)
		data, filling := bytes.Clone(f.Data), w.level(loud)
		for i := start; i < end; i += w.bytes {
			copy(data[i:], filling)
		}
		return data
	}
	return t.buildOutline(), nil
}

// level returns a sample of silence, or one at full scale.
func (s sampleFormat) level(loud bool) []byte {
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
func (s sampleFormat) file(samples []byte) []byte {
	code, padding := 1, make([]byte, len(samples)&1)
	if s.float {
		code = 3
	}
	return slices.Concat(
		[]byte("RIFF"), le32(36+len(samples)+len(padding)), []byte("WAVEfmt "), le32(16),
		le16(code), le16(s.channels), le32(s.rate), le32(s.rate*s.frameSize()), le16(s.frameSize()), le16(8*s.bytes),
		[]byte("data"), le32(len(samples)), samples, padding)
}

// le16 and le32 return a number in little-endian order.
func le16(n int) []byte { return binary.LittleEndian.AppendUint16(nil, uint16(n)) }
func le32(n int) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(n)) }
