package media

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
)

// containerOf returns ffmpeg's name for the container of a file. If ffmpeg were left to detect it, a file could pass
// for a playlist and make it open other files.
func containerOf(extension string) string {
	return cmp.Or(map[string]string{
		".mp4": "mov", ".m4a": "mov", ".m4v": "mov", ".mkv": "matroska", ".mka": "matroska", ".webm": "matroska",
		".oga": "ogg", ".ogv": "ogg", ".opus": "ogg",
	}[extension], extension[1:])
}

// maxTracks limits how often a file is decoded, which is once for each sound track.
const maxTracks = 32

// parseWithFFmpeg hashes all frames in one run of ffmpeg, and then decodes each sound track.
func parseWithFFmpeg(f outline.File) (outline.Outline, error) {
	if is := outline.Sniff(f.Data); len(f.Data) == 0 || is != "" && !strings.HasSuffix(is, " data") && !strings.HasSuffix(is, " sound") {
		return nil, outline.WrongType(f.Data, "sound or video")
	}
	job := func(output string, args ...string) outline.Transcoding {
		return outline.Transcoding{Data: f.Data, Container: containerOf(f.Extension), Extension: output, Args: args}
	}
	t, tracks := &timeline{}, 0
	err := f.Resolver.FFmpeg(job("", strings.Fields("-map 0:V? -map 0:a? -map 0:s? -c:a copy -c:s copy -enc_time_base:v 1:90000 -f framehash -hash sha256")...), func(r io.Reader) (err error) {
		t.frameTracks, tracks, err = readFrameList(r)
		return err
	})
	for i := 0; err == nil && i < tracks; i++ {
		// Resampling to the same rate fills gaps in the track with silence, so that samples keep their times.
		err = f.Resolver.FFmpeg(job("", "-map", "0:a:"+strconv.Itoa(i), "-af", "aresample=async=1:first_pts=0", "-c:a", "pcm_f32le", "-f", "wav"), func(r io.Reader) error {
			w, plain, err := readWAVHeader(r)
			if err != nil || !plain {
				return outline.Errorf(0, "its sound cannot be decoded; export it again")
			}
			track, err := readTrack(w.sampleFormat, r)
			t.sounds = append(t.sounds, track)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	hasPictures := slices.ContainsFunc(t.frameTracks, func(track *frameTrack) bool { return track.width > 0 })
	encode := func(videoFilter, audioFilter string, args ...string) (data []byte, err error) {
		args = append(args, strings.Fields("-map 0:V? -map 0:a? -map_metadata -1 -map_chapters -1 -fflags +bitexact -flags +bitexact -threads 1")...)
		if hasPictures {
			args = append(args, "-vf", videoFilter, "-crf", "16", "-q:v", "2")
		}
		if tracks > 0 {
			args = append(args, "-af", audioFilter)
		}
		err = f.Resolver.FFmpeg(job(f.Extension, args...), func(r io.Reader) error {
			data, err = io.ReadAll(r)
			return err
		})
		return data, err
	}
	t.cut = func(from, to int) ([]byte, error) {
		return encode("null", "anull", "-ss", seconds(from), "-t", seconds(to-from))
	}
	t.damage = func(from, to int, loud bool) []byte {
		during := fmt.Sprintf("enable='between(t,%s,%s)'", seconds(from), seconds(to))
		video, audio := "drawbox=c=black:t=fill:", "volume=0:"
		if loud {
			video, audio = "negate=", "volume=1000:"
		}
		data, _ := encode(video+during, audio+during) // If encoding fails, this damage is left out.
		return data
	}
	return t.buildOutline(), nil
}

// readFrameList reads the output of ffmpeg's framehash muxer, and counts the sound tracks.
func readFrameList(r io.Reader) (frameTracks []*frameTrack, sounds int, err error) {
	type stream struct {
		frameTrack
		kind     string
		timeBase float64
	}
	var streams []*stream
	lines, count := bufio.NewScanner(r), 0
	for lines.Scan() {
		var key, value string
		var index int
		if n, _ := fmt.Sscanf(lines.Text(), "#%s %d: %s", &key, &index, &value); n == 3 && index >= 0 {
			if index >= maxTracks {
				return nil, 0, outline.LimitErrorf(0, "it has more than %d tracks", maxTracks)
			}
			for len(streams) <= index {
				streams = append(streams, &stream{})
			}
			switch s := streams[index]; key {
			case "tb":
				var numerator, denominator float64
				_, _ = fmt.Sscanf(value, "%f/%f", &numerator, &denominator) // The line comes from ffmpeg, so it is well-formed.
				s.timeBase = numerator / max(denominator, 1)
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
		if count++; count > outline.MaxValues || (start+length)*s.timeBase > maxTicks/ticksPerSecond {
			return nil, 0, tooLong()
		}
		// Some containers keep times only to the millisecond.
		at := func(n float64) time.Duration {
			return time.Duration(n * s.timeBase * float64(time.Second)).Round(time.Millisecond)
		}
		if n := len(s.frames); n > 0 && s.kind == "video" {
			s.frames[n-1].end = at(start)
			if length*s.timeBase < 0.001 {
				length = float64(at(start)-s.frames[n-1].start) / float64(time.Second) / s.timeBase
			}
		}
		s.frames = append(s.frames, frame{at(start), at(start + length), depgraph.SumSecurely([]byte(fields[5]))})
	}
	for _, s := range streams {
		if s.kind == "audio" {
			sounds++
		} else {
			frameTracks = append(frameTracks, &s.frameTrack)
		}
	}
	return frameTracks, sounds, lines.Err()
}
