package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"

	"github.com/versofs/versofs/vfs"
)

const (
	// maxLogLine is several times a result with 100 failures of the longest keys.
	maxLogLine = 8 << 20
	// maxLogFolders is how many folders du names.
	maxLogFolders = 10_000
)

// logPrefix is what kubectl's --prefix and --timestamps put before a line.
var logPrefix = regexp.MustCompile(`^(?:\[(pod/[^\]\s]+)\] )?(?:\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d) )?`)

// attempt is the result of one run of a shard.
type attempt struct {
	result
	// folders is those of du's entries that the log holds.
	folders []loggedFolder
}

type loggedFolder struct {
	URL string `json:"url"`
	vfs.FolderUsage
}

// logReader finds results among the lines that pods wrote to stdout and stderr.
type logReader struct {
	found func(attempt) error
	// damaged counts the results that began and could not be read; crashes, Go's panics.
	damaged, crashes int
}

// podLog is what one pod has printed of its result so far.
type podLog struct {
	folders []loggedFolder
	head    []byte
}

func (l *logReader) read(r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLogLine)
	// With --follow the pods' lines are mixed, and only --prefix tells them apart.
	pods := map[string]*podLog{}
	for lines.Scan() {
		line := bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))
		if bytes.HasPrefix(line, []byte("\xff\xfe")) {
			return errors.New("it is UTF-16, as PowerShell's > writes it; save it as UTF-8")
		}
		prefix := logPrefix.FindSubmatch(line[:min(len(line), 512)])
		name := string(prefix[1])
		if pods[name] == nil {
			pods[name] = new(podLog)
		}
		if err := l.readLine(pods[name], bytes.TrimRight(line[len(prefix[0]):], " \r")); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errors.New("it has a line of over 8 MiB, which verso does not print; give the logs as they are")
	}
	return lines.Err()
}

func (l *logReader) readLine(pod *podLog, line []byte) error {
	if head := pod.head; head != nil {
		pod.head = nil
		if at, ok := decodeAttempt(append(head, line...)); ok {
			l.damaged--
			return l.finish(pod, at)
		}
	}
	starts := func(text string) bool { return bytes.HasPrefix(line, []byte(text)) }
	switch {
	case string(line) == `{"entries":[`:
		pod.folders = nil
	case starts(`{"url":`):
		pod.addFolder(bytes.TrimSuffix(line, []byte(",")))
	case starts(`{"command":`), starts(`],"command":`), starts(`{"entries":[`) && bytes.Contains(line, []byte(`],"command":`)):
		if rest, ok := bytes.CutPrefix(line, []byte("],")); ok {
			line = append([]byte("{"), rest...)
		}
		if at, ok := decodeAttempt(line); ok {
			return l.finish(pod, at)
		}
		l.damaged++
		// A container runtime stores a long line in pieces, and stderr's last
		// line can come between two of them.
		if i := bytes.LastIndex(line, []byte("verso: ")); i > 0 {
			pod.head = bytes.Clone(line[:i])
		}
	case starts("panic: "), starts("fatal error: "):
		l.crashes++
	}
	return nil
}

func (l *logReader) finish(pod *podLog, at attempt) error {
	at.folders, pod.folders = pod.folders, nil
	return l.found(at)
}

// addFolder keeps an entry only if it is du's, so that those of --list take no memory.
func (pod *podLog) addFolder(entry []byte) {
	var f loggedFolder
	if len(pod.folders) < maxLogFolders && bytes.Contains(entry, []byte(`"live":{`)) && json.Unmarshal(entry, &f) == nil {
		pod.folders = append(pod.folders, f)
	}
}

func decodeAttempt(line []byte) (attempt, bool) {
	var object struct {
		result
		Entries    json.RawMessage `json:"entries"`
		ExitStatus *int            `json:"exitStatus"`
	}
	if json.Unmarshal(line, &object) != nil || object.ExitStatus == nil {
		return attempt{}, false
	}
	object.result.ExitStatus = *object.ExitStatus
	return attempt{result: object.result}, true
}
