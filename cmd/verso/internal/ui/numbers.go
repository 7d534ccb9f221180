package ui

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/versofs/versofs/vfs"
)

// UnknownSize stands for a size that the store does not tell.
const UnknownSize = "unknown"

// Number groups the digits of a count.
func Number[T int | int64](n T) string {
	text := strconv.FormatInt(int64(n), 10)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Counted writes "1 file" or "2 files".
func Counted[T int | int64](n T, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if stem, ok := strings.CutSuffix(noun, "y"); ok {
		noun = stem + "ie"
	}
	return Number(n) + " " + noun + "s"
}

// Size writes bytes in the largest unit that makes at least one.
func Size(bytes int64) string {
	if bytes < 1024 {
		return strconv.FormatInt(bytes, 10) + " B"
	}
	const units = "KMGTPE"
	n := float64(bytes) / 1024
	unit := 0
	for n >= 1023.95 {
		n /= 1024
		unit++
	}
	return fmt.Sprintf("%.1f %ciB", n, units[unit])
}

// SizeOf is a tally's size, as far as it is known.
func SizeOf(t vfs.Tally) string {
	switch {
	case t.Unsized == 0:
		return Size(t.Bytes)
	case t.Bytes == 0:
		return "size " + UnknownSize
	}
	return "at least " + Size(t.Bytes)
}

// Files describes a tally to somebody who thinks in files.
func Files(t vfs.Tally) string {
	switch {
	case t.Uploads > 0:
		return Versions(t)
	case t.Files == 0:
		return Counted(t.Versions+t.Markers, "entry") + ", " + SizeOf(t)
	case t.Markers > 0 && t.Versions == 0: // deleted files have no size
		return Counted(t.Files, "file")
	}
	return Counted(t.Files, "file") + ", " + SizeOf(t)
}

// Versions describes a tally to somebody who thinks in versions.
func Versions(t vfs.Tally) string {
	if t.Files > 0 && t.Uploads == 0 {
		return Entries(t) + " of " + Counted(t.Files, "file") + ", " + SizeOf(t)
	}
	return Entries(t) + ", " + SizeOf(t)
}

// Entries writes "2 versions and 1 delete marker".
func Entries(t vfs.Tally) string {
	versions := Counted(t.Versions, "version")
	markers := Counted(t.Markers, "delete marker")
	switch {
	case t.Uploads > 0:
		return Counted(t.Uploads, "unfinished upload")
	case t.Markers == 0:
		return versions
	case t.Versions == 0:
		return markers
	}
	return versions + " and " + markers
}
