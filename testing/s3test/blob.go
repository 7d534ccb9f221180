package s3test

import (
	"bytes"
	"crypto/md5"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
)

const chunkSize = 1 << 20

// A blob is immutable content. Copies share its pieces, so even a copy of many GiB is free.
type blob []piece

// A piece without data stands for size zero bytes.
type piece struct {
	data []byte
	size int64
}

// readBlob reads r, which is expected to hold length bytes, or an unknown number if that is negative.
func readBlob(r io.Reader, length int64) (blob, error) {
	var b blob
	var buf []byte
	for left := length; ; {
		size := int64(chunkSize)
		if left >= 0 {
			size = min(size-1, left) + 1 // one more, to meet the end
		}
		if int64(len(buf)) != size {
			buf = make([]byte, size)
		}
		// Not io.ReadFull, which would report a short last chunk and a broken body alike.
		n, err := 0, error(nil)
		for n < len(buf) && err == nil {
			var m int
			m, err = r.Read(buf[n:])
			n += m
		}
		left -= int64(n)
		switch {
		case n == chunkSize && buf[0] == 0 && bytes.Equal(buf[1:], buf[:n-1]):
			b = append(b, piece{size: chunkSize})
		case n > 0 && n < len(buf)/2:
			b = append(b, piece{bytes.Clone(buf[:n]), int64(n)})
		case n > 0:
			b, buf = append(b, piece{buf[:n], int64(n)}), nil
		}
		if errors.Is(err, io.EOF) {
			return b, nil
		} else if err != nil {
			return nil, err
		}
	}
}

func (b blob) size() (n int64) {
	for _, p := range b {
		n += p.size
	}
	return n
}

func (b blob) sparse() bool {
	for _, p := range b {
		if p.data == nil && p.size > 0 {
			return true
		}
	}
	return false
}

func (b blob) slice(start, length int64) (out blob) {
	for _, p := range b {
		if n := min(p.size-start, length); n > 0 {
			part := piece{size: n}
			if p.data != nil {
				part.data = p.data[start : start+n]
			}
			out, length = append(out, part), length-n
		}
		start = max(0, start-p.size)
	}
	return out
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func (b blob) reader() io.Reader {
	readers := make([]io.Reader, len(b))
	for i, p := range b {
		if readers[i] = bytes.NewReader(p.data); p.data == nil {
			readers[i] = io.LimitReader(zeros{}, p.size)
		}
	}
	return io.MultiReader(readers...)
}

// digest is the content's MD5, except that a long run of zeros counts by its length alone.
func (b blob) digest() string {
	h := md5.New()
	for _, p := range b {
		switch {
		case p.data != nil:
			h.Write(p.data)
		case p.size <= 1024:
			h.Write(make([]byte, p.size))
		default:
			fmt.Fprintf(h, "%d zeros", p.size)
		}
	}
	return hex.EncodeToString(h.Sum(nil))
}
