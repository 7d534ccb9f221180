package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/versofs/versofs/localfs"
)

// LocalFile returns the absolute name of a local file.
func LocalFile(text string) (string, error) {
	if text == "-" || strings.TrimSpace(text) == "" || strings.Contains(text, "://") {
		return "", errors.New("give the name of a file on the local disk")
	}
	return filepath.Abs(text)
}

// ReadAtMost reads a local file up to one byte past a limit, so that a larger one shows.
func ReadAtMost(name string, limit int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit+1))
}

// ReplaceFile writes a local file atomically.
func ReplaceFile(ctx context.Context, name string, content io.Reader) error {
	p, err := localfs.Open(ctx, name)
	if err != nil {
		return err
	}
	return p.WriteFile(ctx, content)
}

// OpenEarlier opens a file that is about to be replaced. A missing one is empty.
func OpenEarlier(name string) (io.ReadCloser, error) {
	switch info, err := os.Stat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return io.NopCloser(strings.NewReader("")), nil
	case err == nil && !info.Mode().IsRegular():
		return nil, errors.New("it is not a plain file")
	}
	return os.Open(name)
}
