package localfs

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"

	"github.com/versofs/versofs/internal/checksum"
	"github.com/versofs/versofs/internal/origin"
)

const (
	// marksAttribute is the extended attribute that holds a file's marked, as JSON.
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
	value, err := json.Marshal(marked{Size: fi.Size(), ModTime: fi.ModTime().UnixNano(), Marks: marks})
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
	var m marked
	if err != nil || json.Unmarshal(value[:n], &m) != nil {
		return nil
	}
	if m.Size != fi.Size() || m.ModTime != fi.ModTime().UnixNano() {
		return nil
	}
	return m.Marks
}
