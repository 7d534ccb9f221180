package store

import (
	"encoding/hex"
	"io"
	"strings"

	"github.com/versofs/versofs/internal/checksum"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// Expected is what the content of a write must be.
type Expected struct {
	// Size counts if HasSize is set, and Checksums if HasChecksums is.
	Size                  int64
	Checksums             driver.Checksums
	HasSize, HasChecksums bool
	// GivenTwice says that other checksums were given before these.
	GivenTwice bool
}

func (e Expected) check() error {
	sums := checksum.Each(e.Checksums)
	switch {
	case e.GivenTwice:
		return errs.Invalid("WithChecksums is given twice; put all checksums into one")
	case e.Size < 0:
		return errs.Invalid("the expected size, %d, is negative", e.Size)
	case e.HasChecksums && len(sums) == 0:
		return errs.Invalid("WithChecksums is given none, so that nothing would be checked")
	}
	for _, sum := range sums {
		if raw, err := hex.DecodeString(sum.Want); err != nil || len(raw) != sum.Hash.Size() {
			return errs.Invalid("the expected checksum %q is not %d hexadecimal digits", sum.Want, 2*sum.Hash.Size())
		}
	}
	return nil
}

// Guard returns data that fails with ErrDamaged, in place of its end, unless it is as expected.
func (e Expected) Guard(data io.Reader) io.Reader {
	if e == (Expected{}) {
		return data
	}
	return &expectedData{Expected: e, data: data, sums: checksum.Each(e.Checksums)}
}

type expectedData struct {
	Expected
	data io.Reader
	sums []checksum.Whole
	read int64
}

func (d *expectedData) Read(p []byte) (int, error) {
	n, err := d.data.Read(p)
	d.read += int64(n)
	for _, sum := range d.sums {
		sum.Hash.Write(p[:n])
	}
	switch {
	case d.HasSize && d.read > d.Size:
		return 0, errs.New(errs.ErrDamaged, "the data has more than the expected %d bytes", d.Size)
	case err != io.EOF:
		return n, err
	case d.HasSize && d.read < d.Size:
		return 0, errs.New(errs.ErrDamaged, "the data has %d bytes, and not the expected %d", d.read, d.Size)
	}
	for _, sum := range d.sums {
		if got := hex.EncodeToString(sum.Hash.Sum(nil)); !strings.EqualFold(got, sum.Want) {
			return 0, errs.New(errs.ErrDamaged, "the data has the checksum %s, and not the expected %s", got, sum.Want)
		}
	}
	return n, io.EOF
}
