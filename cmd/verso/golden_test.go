package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

var record = flag.Bool("record", false, "write the golden files, the reference and the output in the manual anew")

// checkRecord compares a text with a file, so that a change shows in review.
func checkRecord(t *testing.T, file, text string) {
	if *record {
		require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
		return
	}
	assert.Equal(t, readRecord(t, file), text, "%s: if that is meant, run: go test ./cmd/verso -run Recorded -record", file)
}

func readRecord(t *testing.T, file string) string {
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// TestWhatAUserSeesIsAsRecorded plays each file of testdata/golden. These lines are its script:
//
//	# a comment
//	@ a step that sets the scene: see scene.prepare
//	$ verso a command, which may end in "> FILE" or ">> FILE"
//
// All others are recorded: "|" is stdout, "!" is stderr, and "j" is the stdout of the
// same command with --json. That runs on a store of its own, which has had the same script.
func TestWhatAUserSeesIsAsRecorded(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the files show local paths")
	}
	names, err := filepath.Glob("testdata/golden/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	for _, name := range names {
		name, err := filepath.Abs(name)
		require.NoError(t, err)
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txt"), func(t *testing.T) {
			checkRecord(t, name, play(t, readRecord(t, name)))
		})
	}
}

func play(t *testing.T, script string) string {
	text, twin := newScene(t), newScene(t)
	var got strings.Builder
	for line := range strings.Lines(script) {
		step := strings.TrimSpace(line[1:])
		switch line[0] {
		case '#', '\n':
			got.WriteString(line)
		case '@':
			twin.prepare(step)
			got.WriteString(line + marked("|", text.prepare(step)))
		case '$':
			plain := text.command(step)
			got.WriteString(line + marked("|", plain.out) + marked("!", plain.errOut))
			if plain.exit != 0 {
				fmt.Fprintf(&got, "exit %d\n", plain.exit)
			}
			if plain.exit == 2 || printsNoJSON.MatchString(step) {
				twin.command(step)
				continue
			}
			asJSON := twin.command(step, "--json")
			assert.Equal(t, plain.exit, asJSON.exit, step)
			got.WriteString(marked("j", asJSON.out))
		}
	}
	return got.String()
}

var printsNoJSON = regexp.MustCompile(`^verso (cat|help|job) |--help|--json| >>? `)

func marked(mark, text string) string {
	var lines strings.Builder
	for line := range strings.Lines(text) {
		lines.WriteString(strings.TrimRight(mark+" "+line, " \n") + "\n")
	}
	return lines.String()
}

// scene is a bucket, a folder and variables.
type scene struct {
	*shell
	dir string
	env map[string]string
}

func newScene(t *testing.T) *scene {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return &scene{shell: newShell(t, s3test.Versioned), dir: dir, env: map[string]string{}}
}

// prepare carries out a step, and returns what it shows.
func (s *scene) prepare(step string) string {
	s.Chdir(s.dir)
	verb, rest, _ := strings.Cut(step, " ")
	name, value, _ := strings.Cut(rest, " ")
	switch verb {
	case "bucket": // start again with an empty one
		kinds := map[string]s3test.BucketKind{"plain": s3test.Unversioned, "versioned": s3test.Versioned, "locking": s3test.ObjectLock}
		require.Contains(s, kinds, name)
		s.shell = newShell(s.T, kinds[name])
	case "seed":
		s.seed(strings.Split(rest, "; ")...)
	case "stored": // a version of a file, with its age and its content
		age, content, _ := strings.Cut(value, " ")
		s.storeAged(name, age, content)
	case "series": // files named by a layout of package time, with the time between them and their number
		s.storeSeries(name, strings.Fields(value))
	case "many": // a number of files in a folder, each written or deleted at an age: many d/ 30 2h text|m
		s.storeMany(name, strings.Fields(value))
	case "locked": // a version that is locked for ten more days
		s.store(s3test.Version{
			Key: name, Body: []byte("v"), ModTime: testNow.Add(-day),
			LockMode: types.ObjectLockModeGovernance, RetainUntil: testNow.Add(10 * day),
		})
	case "lifecycle": // the bucket's one rule: its prefix, and its days for current and for old versions, or 0
		var current, old int32
		_, err := fmt.Sscan(value, &current, &old)
		require.NoError(s, err)
		s.setLifecycle(name, current, old)
	case "held":
		s.store(s3test.Version{Key: name, Body: []byte("v"), ModTime: testNow.Add(-day), LegalHold: true})
	case "upload":
		idle, err := time.ParseDuration(value)
		require.NoError(s, err)
		s.beginUpload(name, idle)
	case "deny":
		s.server.SetQuirks(s3test.Quirks{Deny: strings.Fields(rest)})
	case "env":
		s.env[name] = value
	case "file":
		content, err := strconv.Unquote(value)
		require.NoError(s, err)
		writeFile(s.T, name, strings.ReplaceAll(content, "/work", s.dir))
	case "snapshot": // a local file that holds an etcd snapshot
		writeFile(s.T, name, string(sceneSnapshots[value]))
	case "show":
		return s.steady(s.read(name))
	default:
		s.Fatalf("there is no step %q", verb)
	}
	return ""
}

// storeAged stores a quoted text, so many bytes, or with "deleted" a delete marker.
func (s *scene) storeAged(key, age, content string) {
	ago, err := time.ParseDuration(age)
	require.NoError(s, err)
	v := s3test.Version{Key: key, ModTime: testNow.Add(-ago), DeleteMarker: content == "deleted"}
	if snapshot, ok := sceneSnapshots[content]; ok {
		v.Body = snapshot
	} else if text, err := strconv.Unquote(content); err == nil {
		v.Body = []byte(text)
	} else if !v.DeleteMarker {
		size, err := strconv.Atoi(content)
		require.NoError(s, err)
		v.Body = filler(v.ModTime, size)
	}
	s.store(v)
}

// storeSeries stores files of 32 KiB. The time's layout stands in braces, where "unix" is one too.
func (s *scene) storeSeries(key string, args []string) {
	require.Len(s, args, 2)
	step, err := time.ParseDuration(args[0])
	require.NoError(s, err)
	count, err := strconv.Atoi(args[1])
	require.NoError(s, err)
	for i := count; i > 0; i-- {
		at := testNow.Add(-time.Duration(i) * step)
		name := inBraces.ReplaceAllStringFunc(key, func(layout string) string {
			if layout == "{unix}" {
				return strconv.FormatInt(at.Unix(), 10)
			}
			return at.Format(strings.Trim(layout, "{}"))
		})
		s.store(s3test.Version{Key: name, ModTime: at, Body: filler(at, 32<<10)})
	}
}

// filler is content of no known format. It differs from time to time, and is not zeros, which count as empty.
func filler(at time.Time, size int) []byte {
	line := []byte(at.Format(time.RFC3339) + "\n")
	return bytes.Repeat(line, size/len(line)+1)[:size]
}

var inBraces = regexp.MustCompile(`{.*?}`)

func (s *scene) storeMany(folder string, words []string) {
	n, err := strconv.Atoi(words[0])
	require.NoError(s, err)
	age, err := time.ParseDuration(words[1])
	require.NoError(s, err)
	for i := range n {
		v := s3test.Version{Key: fmt.Sprintf("%s%02d", folder, i), ModTime: testNow.Add(time.Duration(i/10)*time.Second - age), DeleteMarker: words[2] == "m"}
		if !v.DeleteMarker {
			v.Body = []byte(words[2])
		}
		s.store(v)
	}
}

var shellWord = regexp.MustCompile(`'[^']*'|\S+`)

// command runs a line, with more flags after the command's name.
func (s *scene) command(line string, more ...string) outcome {
	s.Chdir(s.dir)
	line, file, redirected := strings.Cut(line, " >")
	var args []string
	for _, word := range shellWord.FindAllString(line, -1)[1:] {
		args = append(args, strings.ReplaceAll(strings.Trim(word, "'"), "/work", s.dir))
	}
	s.Getenv = func(name string) string { return s.env[name] }
	got := s.try(append(args, more...))
	if redirected {
		file, appends := strings.CutPrefix(file, ">")
		file = strings.TrimSpace(file)
		if earlier, err := os.ReadFile(file); err == nil && appends {
			got.out = string(earlier) + got.out
		}
		writeFile(s.T, file, got.out)
		got.out = ""
	}
	return outcome{got.exit, s.steady(got.out), s.steady(got.errOut)}
}

// progressLine comes only on a slow machine.
var progressLine = regexp.MustCompile(`(?m)^2026-03-10T12:00:00Z [^ ].*[ ,]\d[\dm]*s\n`)

// unsteady matches what differs from run to run, after a group. The count of requests does,
// because an answer that comes early can save others.
var unsteady = regexp.MustCompile(`(X-Amz-(?:Date|Credential|Signature)=|"expires":")[^&"\s]+|(--expect )[0-9a-f]{8}|("requests":)\d+`)

func (s *scene) steady(text string) string {
	text = strings.ReplaceAll(text, s.dir, "/work")
	text = progressLine.ReplaceAllString(text, "")
	return unsteady.ReplaceAllString(text, "${1}${2}${3}...")
}

var sceneSnapshots = map[string][]byte{"good": goodSnapshot, "flipped": damagedSnapshot, "cut": goodSnapshot[:9000]}
