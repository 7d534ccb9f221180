// Package verify checks backups by what their formats keep for that: in one pass, and in
// constant memory.
package verify

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/versofs/versofs/vfs/report"
)

// The formats that a layout can promise.
const (
	Etcd   = "etcd"
	Vault  = "vault"
	Consul = "consul"
)

// The other formats.
const (
	Gzip = "gzip"
	Zstd = "zstd"
	Zip  = "zip"
	Tar  = "tar"
	Age  = "age"
)

const (
	// headSize is enough to tell every format.
	headSize = 512
	// maxLayers bounds how deep archives may lie in each other.
	maxLayers = 4
	// Past freeExpansion, a file may grow to maxRatio times its size. Deflate reaches 1,032.
	freeExpansion = 1 << 30
	maxRatio      = 5000
)

// Expect is what is known of a file before it is read.
type Expect struct {
	// Format, if set, is what its layout promises. Any other content is damaged.
	Format string
	// Name is used only with a Format.
	Name string
	// BeforeGzip says that a raw snapshot is yet to be compressed.
	BeforeGzip bool
}

// finding is what one layer and those within it show.
type finding struct {
	health  report.Health
	reason  string
	formats []string
	empty   bool
	// opaque says that a layer could not be looked into.
	opaque bool
}

func good(format string) finding { return finding{health: report.Good, formats: []string{format}} }

func damaged(format, reason string, args ...any) finding {
	return finding{health: report.Damaged, formats: []string{format}, reason: fmt.Sprintf(reason, args...)}
}

func unchecked(format, reason string) finding {
	return finding{health: report.Unchecked, formats: []string{format}, reason: reason}
}

func opaque(format, reason string) finding {
	f := unchecked(format, reason)
	f.opaque = true
	return f
}

// broken is for an error from a layer's decoder.
func broken(format string, err error) finding {
	switch {
	case errors.Is(err, errExpands):
		return opaque(format, err.Error())
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return damaged(format, "the %s data is cut short", format)
	}
	return damaged(format, "the %s data is broken: %s", format, strings.TrimPrefix(err.Error(), format+": "))
}

// around adds what is inside to the finding about a layer. Damage to the outer layer
// is named first, since it causes the other. Content of no known format takes nothing away.
func (f finding) around(inner finding) finding {
	formats := append(f.formats, inner.formats...)
	known := len(inner.formats) > 0
	if known && f.health != report.Damaged && !f.opaque {
		f = inner
	}
	f.formats = formats
	f.empty = inner.empty && f.health != report.Damaged
	return f
}

// checker is the check of one file.
type checker struct {
	Expect
	source *source
	layers int
}

// Stream checks a file. It reads no further than it must to tell that the format is unknown,
// and otherwise to the end. The error is that of the reader.
func Stream(r io.Reader, expect Expect) (report.Verdict, error) {
	c := &checker{Expect: expect, source: &source{r: r}}
	f := c.check(c.source)
	f = c.holdToPromise(f)
	if len(f.formats) > 0 || f.health == report.Damaged {
		// The reader's own check comes at the end, and says whether these were the stored bytes.
		_, _ = io.Copy(io.Discard, c.source)
	}
	verdict := report.Verdict{Health: f.health, Format: strings.Join(f.formats, ", "), Reason: f.reason, Empty: f.empty}
	if c.source.err != nil {
		return report.Verdict{}, c.source.err
	}
	return verdict, nil
}

func (c *checker) holdToPromise(f finding) finding {
	// No tool writes a zip that cannot be read as a stream.
	mayHide := f.opaque && f.formats[len(f.formats)-1] != Zip
	isPlain := slices.Equal(f.formats, []string{Gzip, Etcd}) || (c.BeforeGzip && slices.Equal(f.formats, []string{Etcd}))
	switch {
	case c.Format == "" || f.health == report.Damaged:
		return f
	case f.empty && !mayHide:
		f.reason = "it is empty"
	case !slices.Contains(f.formats, c.Format) && !mayHide:
		f.reason = "it is no " + c.Format + " snapshot"
	case path.Base(c.Name) == etcdManagerFile && (f.health != report.Good || !isPlain):
		f.reason = "etcd-manager restores only a snapshot in gzip that ends in its hash"
	default:
		return f
	}
	f.health = report.Damaged
	return f
}

const etcdManagerFile = "etcd.backup.gz"

// check tells a layer's format by its first bytes.
func (c *checker) check(r io.Reader) finding {
	buffered := bufio.NewReaderSize(r, headSize)
	head, _ := buffered.Peek(headSize) // the layer that is being read has the error
	var look func(*bufio.Reader) finding
	switch {
	case len(head) == 0:
		return finding{health: report.Unchecked, reason: "it is empty", empty: true}
	case isBolt(head):
		look = c.etcd
	case isGzip(head):
		look = c.gzip
	case isZstd(head):
		look = c.zstd
	case isZip(head):
		look = c.zip
	case isTar(head):
		look = c.tar
	case isAge(head):
		look = c.age
	case isZero(head):
		return zeros(buffered)
	default:
		return unknown
	}
	if c.layers == maxLayers {
		return opaque("archive", fmt.Sprintf("it has more than %d layers", maxLayers))
	}
	c.layers++
	defer func() { c.layers-- }()
	// Reading and checking go on side by side.
	next := readAhead(buffered)
	defer next.stop()
	return look(bufio.NewReaderSize(next, aheadSize))
}

var unknown = finding{health: report.Unchecked, reason: "its format is not known"}

// inside checks what a layer holds, and reads that to its end. The error is the layer's.
func (c *checker) inside(content io.Reader) (finding, error) {
	layer := &source{r: content, within: c.source}
	f := c.check(layer)
	_, _ = io.Copy(io.Discard, layer)
	return f, layer.err
}

var errExpands = fmt.Errorf("it expands to over %d times its size", maxRatio)
