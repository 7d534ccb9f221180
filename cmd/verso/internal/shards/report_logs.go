package shards

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
)

const (
	// maxLogLine is several times a result with 100 failures of the longest keys, or with 5,000 targets.
	maxLogLine = 16 << 20
	// maxLogFolders is how many folders du names.
	maxLogFolders = 10_000

	entriesStart = `{"entries":[`
	entriesEnd   = `],"command":`
)

// logPrefix is what kubectl's --prefix and --timestamps put before a line.
var logPrefix = regexp.MustCompile(`^(?:\[(pod/[^\]\s]+)\] )?(?:\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d) )?`)

// logReader finds results among the lines that pods wrote to stdout and stderr.
type logReader struct {
	detailsOf func(command string) result.Details
	// found is told whether the result's details hold folders, which are large.
	found func(r *result.Result, hasFolders bool) error
	// damaged counts the results that began and could not be read; crashes, Go's panics.
	damaged, crashes int
}

// podLog is what one pod has printed of its result so far.
type podLog struct {
	folders [][]byte
	// head is the start of a result whose line was torn.
	head []byte
}

func (l *logReader) readAll(stdin io.Reader, names []string) error {
	for _, name := range names {
		var err error
		if name == "-" {
			name = "the standard input"
			err = l.read(stdin)
		} else {
			err = l.readFile(name)
		}
		if _, system := cli.As[*fs.PathError](err); system {
			return result.Failf(result.KindOther, "cannot read %s: %s", ui.Printable(name), cli.Reason(err))
		}
		if err != nil {
			return result.Failf(result.KindOther, "cannot add up %s: %v", ui.Printable(name), err)
		}
	}
	return nil
}

func (l *logReader) readFile(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return l.read(file)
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
		return fmt.Errorf("it has a line of over %s, which verso does not print; give the logs as they are", ui.Size(maxLogLine))
	}
	return lines.Err()
}

func (l *logReader) readLine(pod *podLog, line []byte) error {
	if head := pod.head; head != nil {
		pod.head = nil
		if ok, err := l.decode(pod, append(head, line...)); ok {
			l.damaged--
			return err
		}
	}
	starts := func(text string) bool { return bytes.HasPrefix(line, []byte(text)) }
	allInOne := starts(entriesStart) && bytes.Contains(line, []byte(entriesEnd))
	switch {
	case string(line) == entriesStart:
		pod.folders = nil
	case starts(`{"url":`):
		pod.addFolder(bytes.TrimSuffix(line, []byte(",")))
	case starts(`{"command":`), starts(entriesEnd), allInOne:
		return l.readResult(pod, line)
	case starts("panic: "), starts("fatal error: "):
		l.crashes++
	}
	return nil
}

func (l *logReader) readResult(pod *podLog, line []byte) error {
	if ok, err := l.decode(pod, line); ok {
		return err
	}
	l.damaged++
	// A container runtime stores a long line in pieces, and stderr's last
	// line can come between two of them.
	if i := bytes.LastIndex(line, []byte("verso: ")); i > 0 {
		pod.head = bytes.Clone(line[:i])
	}
	return nil
}

// decode passes on the result that line ends, and reports whether there is one.
func (l *logReader) decode(pod *podLog, line []byte) (bool, error) {
	if bytes.HasPrefix(line, []byte(entriesEnd)) {
		line = slices.Concat([]byte(entriesStart), bytes.Join(pod.folders, []byte(",")), line)
	}
	r, err := result.Decode(line, l.detailsOf)
	if err != nil {
		return false, nil
	}
	hasFolders := len(pod.folders) > 0
	pod.folders = nil
	return true, l.found(r, hasFolders)
}

// addFolder keeps an entry only if it is du's, so that those of --list take no memory.
func (pod *podLog) addFolder(entry []byte) {
	if len(pod.folders) < maxLogFolders && bytes.Contains(entry, []byte(`"live":{`)) && json.Valid(entry) {
		pod.folders = append(pod.folders, bytes.Clone(entry))
	}
}
