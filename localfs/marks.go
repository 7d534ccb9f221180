package localfs

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"strings"

	"github.com/versofs/versofs/internal/checksum"
	"github.com/versofs/versofs/internal/origin"
)

const (
	// marksAttribute is the extended attribute that holds a file's marked.
	// It is a stored format.
	marksAttribute = "user.versofs"
	maxAttribute   = 1024
)

// marked ties marks to the content that they were written with. An attribute
// outlives a write in place, and the size or the time does not.
type marked struct {
	Size    int64             `json:"size"`
	ModTime int64             `json:"mtime"`
	Marks   map[string]string `json:"marks"`
}

// shortForm is for the marks of a sync: the size, the time, the CRC and the source. Unlike
// their JSON, it fits into a small file's inode on ext4. That saves a block for each file.
const shortForm = "%x %x %s %s"

func (m marked) encode() ([]byte, error) {
	crc := m.Marks[origin.WrittenCRCName]
	source := m.Marks[origin.SourceName]
	if len(m.Marks) == 2 && isHex(crc) && isHex(source) {
		return fmt.Appendf(nil, shortForm, m.Size, m.ModTime, crc, source), nil
	}
	return json.Marshal(m)
}

func isHex(text string) bool { return text != "" && strings.Trim(text, "0123456789abcdef") == "" }

func decodeMarked(value []byte) (m marked, err error) {
	if bytes.HasPrefix(value, []byte("{")) {
		err = json.Unmarshal(value, &m)
		return m, err
	}
	var crc, source string
	_, err = fmt.Sscanf(string(value), shortForm, &m.Size, &m.ModTime, &crc, &source)
	m.Marks = map[string]string{origin.WrittenCRCName: crc, origin.SourceName: source}
	return m, err
}

// marking returns the body, and a function that gives its marks once it has been read.
// They get its CRC, since a program that writes in place can put the time back.
func marking(body io.Reader, given map[string]string) (_ io.Reader, marks func() map[string]string) {
	if len(given) == 0 {
		return body, func() map[string]string { return nil }
	}
	crc := checksum.NewCRC32C()
	return io.TeeReader(body, crc), func() map[string]string {
		all := maps.Clone(given)
		all[origin.WrittenCRCName] = hex.EncodeToString(crc.Sum(nil))
		return all
	}
}

// writeMarks may fail unseen, as on a disk without extended attributes. A file
// without marks only has to be compared in another way.
func writeMarks(f *os.File, fi fs.FileInfo, marks map[string]string) {
	if len(marks) == 0 {
		return
	}
	value, err := marked{Size: fi.Size(), ModTime: fi.ModTime().UnixNano(), Marks: marks}.encode()
	if err != nil {
		return
	}
	// Setting an attribute takes the permission to write, even through an open file.
	if errors.Is(setAttribute(f, marksAttribute, value), fs.ErrPermission) && f.Chmod(fi.Mode()|0o200) == nil {
		_ = setAttribute(f, marksAttribute, value)
		_ = f.Chmod(fi.Mode())
	}
}

// readMarks returns nil unless fi is the file as it was written.
func readMarks(name string, fi fs.FileInfo) map[string]string {
	value := make([]byte, maxAttribute)
	n, err := getAttribute(name, marksAttribute, value)
	if err != nil {
		return nil
	}
	m, err := decodeMarked(value[:n])
	if err != nil || m.Size != fi.Size() || m.ModTime != fi.ModTime().UnixNano() {
		return nil
	}
	return m.Marks
}
