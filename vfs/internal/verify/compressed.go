package verify

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/versofs/versofs/vfs/report"
)

// maxZstdWindow is what the zstd command decodes without being asked for more memory.
const maxZstdWindow = 128 << 20

// isGzip takes in the method and the reserved flags, or one random file in 65,536 would pass.
func isGzip(head []byte) bool {
	return bytes.HasPrefix(head, []byte{0x1f, 0x8b, 8}) && (len(head) < 4 || head[3] < 0x20)
}

func (c *checker) gzip(r *bufio.Reader) finding {
	content, err := gunzip(r)
	if err != nil {
		return broken(Gzip, err)
	}
	inner, err := c.inside(content)
	if err != nil {
		return broken(Gzip, err).around(inner)
	}
	return good(Gzip).around(inner)
}

// gunzip reads every member. Zeros may follow the last, as bsdtar leaves them in a pipe.
func gunzip(r *bufio.Reader) (io.Reader, error) {
	z, err := gzip.NewReader(r)
	if err != nil {
		return nil, err
	}
	z.Multistream(false)
	return &members{z, r}, nil
}

type members struct {
	member *gzip.Reader
	file   *bufio.Reader
}

func (m *members) Read(p []byte) (int, error) {
	n, err := m.member.Read(p)
	if err != io.EOF { //nolint:errorlint // only the bare one is the end
		return n, err
	}
	if next, _ := m.file.Peek(1); isZero(next) {
		if !skipZeros(m.file) {
			return n, errors.New("other data follows its end")
		}
		return n, io.EOF
	}
	if err = m.member.Reset(m.file); err == io.EOF { //nolint:errorlint // a header that is cut short
		err = io.ErrUnexpectedEOF
	}
	m.member.Multistream(false)
	return n, err
}

// isZstd takes in a skippable frame, with which pzstd starts.
func isZstd(head []byte) bool {
	skippable := len(head) >= 4 && head[0]&0xf0 == 0x50 && bytes.HasPrefix(head[1:], []byte{0x2a, 0x4d, 0x18})
	return skippable || bytes.HasPrefix(head, []byte{0x28, 0xb5, 0x2f, 0xfd})
}

// unzstd returns a decoder with bounded memory, which must be closed.
func unzstd(r io.Reader) (*zstd.Decoder, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderLowmem(true))
}

func (c *checker) zstd(r *bufio.Reader) finding {
	var first zstd.Header
	head, _ := r.Peek(zstd.HeaderMaxSize)
	if err := first.Decode(head); err != nil {
		return broken(Zstd, err)
	}
	content, err := unzstd(r)
	if err != nil {
		return broken(Zstd, err)
	}
	defer content.Close()
	inner, err := c.inside(content)
	switch {
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return opaque(Zstd, "unpacking it takes over 128 MiB of memory")
	case errors.Is(err, zstd.ErrUnknownDictionary):
		return opaque(Zstd, "unpacking it takes a dictionary")
	case err != nil:
		return broken(Zstd, err).around(inner)
	case !first.HasCheckSum && !first.Skippable:
		return unchecked(Zstd, "it was compressed without a checksum").around(inner)
	}
	return good(Zstd).around(inner)
}

func isZero(data []byte) bool { return bytes.Count(data, []byte{0}) == len(data) }

// skipZeros reads to the end, or as far as another byte.
func skipZeros(r *bufio.Reader) (allZero bool) {
	for {
		block, err := r.Peek(r.Size())
		if !isZero(block) {
			return false
		}
		if err != nil {
			return true
		}
		_, _ = r.Discard(len(block)) // it is buffered
	}
}

// tarRecord is what GNU tar pads an archive to.
const tarRecord = 20 * 512

// zeros is for content that starts with nothing else. That is all there is of an empty tar archive.
func zeros(r io.Reader) finding {
	content, _ := io.ReadAll(io.LimitReader(r, tarRecord+1)) // the layer that is being read has the error
	if !isZero(content) || (len(content) != tarEnd && len(content) != tarRecord) {
		return unknown
	}
	return finding{health: report.Unchecked, reason: "it is a tar of nothing", empty: true}
}
