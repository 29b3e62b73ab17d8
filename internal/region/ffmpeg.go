package region

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ffmpegFormat reads a container through ffmpeg. Naming it keeps a file from passing for a playlist, which would lead to others.
func ffmpegFormat(container string) format {
	return format{binary: true, costly: true, damage: damager{harms: harmTimeline}, parse: func(f file) (outline, error) { return parseWithFFmpeg(f, container) }}
}

// maxTracks bounds how often a file is decoded.
const maxTracks = 32

func parseWithFFmpeg(f file, container string) (outline, error) {
	if is := signatureOf(f.data); len(f.data) == 0 || is != "" && !strings.HasSuffix(is, " data") && !strings.HasSuffix(is, " sound") {
		return nil, misnamed(f.data, "sound or video")
	}
	job := func(output string, args ...string) Transcoding {
		return Transcoding{Data: f.data, Container: container, Extension: output, Args: args}
	}
	t, tracks := &timeline{}, 0
	err := f.resolver.FFmpeg(job("", strings.Fields("-map 0:V? -map 0:a? -map 0:s? -c:a copy -c:s copy -enc_time_base:v 1:90000 -f framehash -hash sha256")...), func(r io.Reader) (err error) {
		t.reels, tracks, err = readFrameList(r)
		return err
	})
	for i := 0; err == nil && i < tracks; i++ {
		// Resampling to the same rate fills gaps in the track with silence, so that samples keep their times.
		err = f.resolver.FFmpeg(job("", "-map", "0:a:"+strconv.Itoa(i), "-af", "aresample=async=1:first_pts=0", "-c:a", "pcm_f32le", "-f", "wav"), func(r io.Reader) error {
			w, plain, err := readWAVHeader(r)
			if err != nil || !plain {
				return faultf("its sound cannot be decoded; export it again")
			}
			track, err := readTrack(w.sampling, r)
			t.sounds = append(t.sounds, track)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	hasPictures := slices.ContainsFunc(t.reels, func(r *reel) bool { return r.width > 0 })
	encode := func(videoFilter, audioFilter string, args ...string) (data []byte, err error) {
		args = append(args, strings.Fields("-map 0:V? -map 0:a? -map_metadata -1 -map_chapters -1 -fflags +bitexact -flags +bitexact -threads 1")...)
		if hasPictures {
			args = append(args, "-vf", videoFilter, "-crf", "16", "-q:v", "2")
		}
		if tracks > 0 {
			args = append(args, "-af", audioFilter)
		}
		err = f.resolver.FFmpeg(job(f.extension, args...), func(r io.Reader) error {
			data, err = io.ReadAll(r)
			return err
		})
		return data, err
	}
	t.cut = func(from, to int) ([]byte, error) {
		return encode("null", "anull", "-ss", seconds(from), "-t", seconds(to-from))
	}
	t.spoil = func(from, to int, loud bool) []byte {
		during := fmt.Sprintf("enable='between(t,%s,%s)'", seconds(from), seconds(to))
		video, audio := "drawbox=c=black:t=fill:", "volume=0:"
		if loud {
			video, audio = "negate=", "volume=1000:"
		}
		data, _ := encode(video+during, audio+during) // what cannot be encoded is no damage
		return data
	}
	return t.outline(), nil
}

// readFrameList reads what ffmpeg's framehash writes, and counts the tracks of sound.
func readFrameList(r io.Reader) (reels []*reel, sounds int, err error) {
	type stream struct {
		reel
		kind   string
		second float64
	}
	var streams []*stream
	lines, count := bufio.NewScanner(r), 0
	for lines.Scan() {
		var key, value string
		var index int
		if n, _ := fmt.Sscanf(lines.Text(), "#%s %d: %s", &key, &index, &value); n == 3 && index >= 0 {
			if index >= maxTracks {
				return nil, 0, beyondLimit("it has more than %d tracks", maxTracks)
			}
			for len(streams) <= index {
				streams = append(streams, &stream{})
			}
			switch s := streams[index]; key {
			case "tb":
				var over, under float64
				_, _ = fmt.Sscanf(value, "%f/%f", &over, &under) // ffmpeg wrote it
				s.second = over / max(under, 1)
			case "media_type":
				s.kind = value
			case "dimensions":
				_, _ = fmt.Sscanf(value, "%dx%d", &s.width, &s.height)
			case "sar":
				s.header = strings.Replace(value, "0/1", "1/1", 1)
			}
			continue
		}
		fields := strings.Split(strings.ReplaceAll(lines.Text(), " ", ""), ",")
		index, err := strconv.Atoi(fields[0])
		if err != nil || index < 0 || index >= len(streams) || len(fields) < 6 || streams[index].kind == "audio" {
			continue
		}
		s := streams[index]
		start, _ := strconv.ParseFloat(fields[2], 64)
		length, _ := strconv.ParseFloat(fields[3], 64)
		if count++; count > maxValues || (start+length)*s.second > maxTicks/ticksPerSecond {
			return nil, 0, tooLong()
		}
		// Some containers keep times only to the millisecond.
		at := func(n float64) time.Duration {
			return time.Duration(n * s.second * float64(time.Second)).Round(time.Millisecond)
		}
		if n := len(s.frames); n > 0 && s.kind == "video" {
			s.frames[n-1].end = at(start)
			if length*s.second < 0.001 {
				length = float64(at(start)-s.frames[n-1].start) / float64(time.Second) / s.second
			}
		}
		s.frames = append(s.frames, frame{at(start), at(start + length), firmSum([]byte(fields[5]))})
	}
	for _, s := range streams {
		if s.kind == "audio" {
			sounds++
		} else {
			reels = append(reels, &s.reel)
		}
	}
	return reels, sounds, lines.Err()
}
