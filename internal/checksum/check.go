package checksum

import (
	"context"
	"encoding/hex"
	"hash"
	"io"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// Check is shown a file's bytes once, in order. It may send requests.
type Check interface {
	Add(ctx context.Context, data []byte) error
	// End fails with errs.ErrDamaged if those were not the stored bytes.
	End(ctx context.Context) error
}

// Body is a whole file's download with a check of its own, which takes the place
// of the checksums in its Info.
type Body struct {
	io.ReadCloser
	Check Check // nil if there is nothing to check
}

// Whole is the Check against one checksum of the whole content.
type Whole struct {
	Hash hash.Hash
	Want string // in hexadecimal
	Hint string // for a mismatch
}

// For returns the Check against the cheapest of the checksums, or nil if there is none.
func For(s driver.Checksums) Check {
	if h, want := Cheapest(s); h != nil {
		return Whole{Hash: h, Want: want}
	}
	return nil
}

// Add implements Check.
func (w Whole) Add(_ context.Context, data []byte) error {
	w.Hash.Write(data)
	return nil
}

// End implements Check.
func (w Whole) End(context.Context) error {
	if hex.EncodeToString(w.Hash.Sum(nil)) != w.Want {
		return Mismatch(w.Hint)
	}
	return nil
}

// Mismatch is the failure of a Check. The hint may be empty.
func Mismatch(hint string) error {
	return errs.Hint(errs.New(errs.ErrDamaged, "the data that was read does not have the checksum that the store gives for it"), hint)
}
