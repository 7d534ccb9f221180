package verify

import (
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/versofs/versofs/vfs/report"
)

// Formats returns a verdict's formats, from the outside in.
func Formats(v report.Verdict) []string {
	if v.Format == "" {
		return nil
	}
	return strings.Split(v.Format, ", ")
}

// Wrappings returns the outer formats that only compress. The gzip of a Vault's or Consul's
// archive is none: they restore from it.
func Wrappings(v report.Verdict) ([]string, error) {
	if v.Reason == errExpands.Error() {
		return nil, errExpands
	}
	formats := Formats(v)
	end := 0
	for end < len(formats) && slices.Contains([]string{Gzip, Zstd, Zip}, formats[end]) {
		end++
	}
	isArchive := slices.Contains(formats, Vault) || slices.Contains(formats, Consul)
	if isArchive && end > 0 && formats[end-1] == Gzip {
		end--
	}
	return formats[:end], nil
}

// Unwrap writes the content of a file in one of those formats.
func Unwrap(ctx context.Context, to io.Writer, filename, format string) error {
	file, err := os.Open(filename)
	if err != nil {
		return err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	content, err := decoder(file, info.Size(), format)
	if err != nil {
		return err
	}
	defer content.Close()
	limit := max(freeExpansion, maxRatio*info.Size())
	switch _, err := io.CopyN(to, content, limit); {
	case err == nil:
		return errExpands
	case errors.Is(err, io.EOF):
		return nil
	default:
		return errors.Join(ctx.Err(), err)
	}
}

func decoder(file *os.File, size int64, format string) (io.ReadCloser, error) {
	switch format {
	case Gzip:
		content, err := gunzip(bufio.NewReaderSize(file, aheadSize))
		return io.NopCloser(content), err
	case Zstd:
		content, err := unzstd(file)
		if err != nil {
			return nil, err
		}
		return content.IOReadCloser(), nil
	}
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, err
	}
	files := slices.DeleteFunc(archive.File, func(f *zip.File) bool { return f.FileInfo().IsDir() })
	if len(files) != 1 {
		return nil, fmt.Errorf("it is a zip of %d files", len(files))
	}
	return files[0].Open()
}
