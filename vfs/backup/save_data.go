package backup

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/versofs/versofs/internal/checksum"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/verify"
	"github.com/versofs/versofs/vfs/retention"
)

// checked is what a pass over the data has shown.
type checked struct {
	vfs.Verdict
	size   int64
	crc32c string
	// sha256 is set only if a companion is to have it.
	sha256 []byte
}

func (c *checked) Write(p []byte) (int, error) {
	c.size += int64(len(p))
	return len(p), nil
}

// saveData checks the data before its upload if it can be read twice, or is small enough to hold.
func (s *saver) saveData(ctx context.Context, data io.Reader) (checked, error) {
	if file, ok := data.(io.ReadSeeker); ok {
		if start, err := file.Seek(0, io.SeekCurrent); err == nil { // a pipe has the method too
			return s.saveFile(ctx, file, start)
		}
	}
	head, err := io.ReadAll(io.LimitReader(data, store.SmallWrite+1))
	switch {
	case err != nil:
		return checked{}, err
	case len(head) <= store.SmallWrite:
		return s.saveFile(ctx, bytes.NewReader(head), 0)
	}
	// The verdict on a part is of no use, but it names the formats.
	seen, err := verify.Stream(bytes.NewReader(head), verify.Expect{})
	if err != nil {
		return checked{}, err
	}
	return s.saveStream(ctx, io.MultiReader(bytes.NewReader(head), data), seen, s.tree.Check)
}

func (s *saver) saveFile(ctx context.Context, file io.ReadSeeker, start int64) (checked, error) {
	found, err := s.check(ctx, file, s.tree.Check)
	if err != nil {
		return checked{}, err
	}
	if _, err := file.Seek(start, io.SeekStart); err != nil {
		return checked{}, err
	}
	expected := store.Expected{Size: found.size, HasSize: true, Checksums: vfs.Checksums{CRC32C: found.crc32c}, HasChecksums: true}
	if s.compresses(found.Verdict) {
		return s.saveStream(ctx, expected.Guard(file), found.Verdict, nil)
	}
	var settings store.WriteSettings
	if found.Health == vfs.Good {
		settings = s.marked(found.crc32c, found.Format)
	}
	settings.Expected = expected
	return found, s.create(ctx, s.names.data, file, settings)
}

// saveStream holds back the end of the data until the verdict is in. seen is that on its start.
func (s *saver) saveStream(ctx context.Context, data io.Reader, seen vfs.Verdict, own verify.Check) (found checked, _ error) {
	compress := s.compresses(seen)
	foretold := s.foretell(seen)
	if compress {
		foretold = verify.Gzip + ", " + verify.Etcd
	}
	upload, pipe := io.Pipe()
	var checkErr error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		found, checkErr = s.feed(ctx, pipe, data, own, compress)
		if checkErr == nil && foretold != "" && found.Health != vfs.Good {
			checkErr = errs.Hint(errs.Invalid("the stream cannot be checked: %s", found.Reason), "save it from a file")
		}
		pipe.CloseWithError(checkErr)
	}()
	err := s.create(ctx, s.names.data, upload, s.marked("", foretold))
	if err != nil {
		// The producer may be silent for long, so its next bytes end the goroutine.
		upload.CloseWithError(err)
		return checked{}, err
	}
	<-ended
	return found, checkErr
}

// feed checks the data as it writes it.
func (s *saver) feed(ctx context.Context, to io.Writer, data io.Reader, own verify.Check, compress bool) (checked, error) {
	if !compress {
		return s.check(ctx, data, own, to)
	}
	var packed checked
	compressor := gzip.NewWriter(io.MultiWriter(to, &packed))
	found, err := s.check(ctx, data, own, compressor)
	if err != nil {
		return checked{}, err
	}
	if err := compressor.Close(); err != nil {
		return checked{}, err
	}
	found.size = packed.size
	found.Format = verify.Gzip + ", " + found.Format
	return found, nil
}

// foretell returns the formats of a stream for its mark, which is sent before the data.
// It is empty unless they are of those that prove their content.
func (s *saver) foretell(seen vfs.Verdict) string {
	formats := verify.Formats(seen)
	for _, format := range formats {
		if !slices.Contains([]string{verify.Gzip, verify.Tar, verify.Etcd, verify.Vault, verify.Consul}, format) {
			return ""
		}
	}
	if promised := s.Layout.Format; promised != "" && !slices.Contains(formats, promised) {
		formats = append(formats, promised)
	}
	return strings.Join(formats, ", ")
}

func (s *saver) compresses(v vfs.Verdict) bool {
	return isEtcdManager(s.Layout) && strings.HasPrefix(v.Format, verify.Etcd)
}

// check reads all of the data, and fails unless that is fit to be saved.
func (s *saver) check(ctx context.Context, data io.Reader, own verify.Check, copies ...io.Writer) (checked, error) {
	var found checked
	crc := checksum.NewCRC32C()
	sum := sha256.New()
	copies = append(copies, &found, crc)
	if s.names.sum != "" {
		copies = append(copies, sum)
	}
	expect := verify.Expect{Format: s.Layout.Format, Name: s.names.data, BeforeGzip: isEtcdManager(s.Layout)}
	verdict, err := verify.Content(ctx, data, expect, own, copies...)
	if err != nil {
		return checked{}, err
	}
	found.Verdict = failIfEmpty(verdict)
	found.crc32c = hex.EncodeToString(crc.Sum(nil))
	found.sha256 = sum.Sum(nil)
	if found.Health == vfs.Unchecked {
		found.Verdict = s.failIfStubOfSeries(ctx, found)
	}
	if found.Health == vfs.Damaged {
		return checked{}, errs.New(errs.ErrDamaged, "the backup is damaged: %s", found.Reason)
	}
	return found, nil
}

// failIfStubOfSeries lists the other backups only for data that is small enough. Where they
// cannot be listed, nothing speaks against it.
func (s *saver) failIfStubOfSeries(ctx context.Context, found checked) vfs.Verdict {
	if !mayBeStub(found.size) {
		return found.Verdict
	}
	others, _ := retention.FindFiles(ctx, s.root, s.Layout)
	return failIfStub(found.Verdict, found.size, others)
}
