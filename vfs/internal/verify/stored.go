package verify

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// Check is a caller's own check: see vfs.WithBackupCheck.
type Check func(ctx context.Context, content io.Reader) error

// File is one version that is to be checked.
type File struct {
	driver.Entry
	// Format is what the layout promises, if anything.
	Format string
	// Only says that the key has had no other version.
	Only bool
	// Required says that its backup is empty if it is.
	Required bool
	// Sums are versions of its .sha256 companion. One of them must have its SHA-256.
	Sums []driver.Entry
	// Original is the first version of a name that should have had no other.
	Original *driver.Entry
}

// Stored is retention.File, which is declared above.
type Stored struct {
	Name, Format          string
	History, Sums         []driver.Entry
	WrittenOnce, Required bool
}

// Version returns an entry of a file's history. The current companion speaks for the
// current file, and any for an old one.
func Version(file Stored, i int) File {
	f := File{Entry: file.History[i], Format: file.Format, Only: len(file.History) == 1, Required: file.Required}
	for _, sum := range file.Sums {
		if sum.Live() || (sum.IsData() && !f.Current) {
			f.Sums = append(f.Sums, sum)
		}
	}
	for _, older := range file.History[i+1:] {
		if file.WrittenOnce && older.IsData() {
			f.Original = &older
		}
	}
	return f
}

// Scope is vfs.VerifyScope.
type Scope uint8

// The scopes.
const (
	Newest Scope = iota
	All
	None
)

// AtOnce is how many backups are read side by side. Each may hold a decoder's window.
const AtOnce = 4

// Checker checks the files of one store.
type Checker struct {
	Store *store.Client
	// Own may be nil.
	Own Check
	// Thrifty reads neither a file that was checked when it was saved, nor one in a class
	// that bills for reading, nor past the start of an unknown format. One that may not be
	// read is then unchecked.
	Thrifty bool
}

// All checks the files of one backup, up to the first that is damaged.
func (c Checker) All(ctx context.Context, files []File) (report.Verdict, error) {
	var all report.Verdict
	var emptied bool
	for _, f := range files {
		verdict, err := c.File(ctx, f)
		if err != nil {
			return report.Verdict{}, err
		}
		emptied = emptied || (verdict.Empty && f.Required)
		if len(files) > 1 && verdict.Reason != "" {
			verdict.Reason = errs.Quote(path.Base(f.Key)) + ": " + verdict.Reason
		}
		all = Worse(all, verdict)
		if all.Health == report.Damaged {
			break
		}
	}
	if all.Health == "" {
		return report.Verdict{Health: report.Unchecked, Reason: "it has no file with data"}, nil
	}
	all.Empty = all.Empty || (emptied && all.Health != report.Damaged)
	return all, nil
}

// Worse returns the verdict on two files together. The first may be zero. An empty file
// beside others says nothing.
func Worse(a, b report.Verdict) report.Verdict {
	switch {
	case a.Health == report.Damaged:
		return a
	case a.Health == "", b.Health == report.Damaged, a.Empty:
		return b
	case b.Health == report.Unchecked && !b.Empty && a.Health == report.Good:
		return b
	}
	return a
}

// File checks a version.
func (c Checker) File(ctx context.Context, f File) (report.Verdict, error) {
	if f.Size == 0 && !f.SizeUnknown() {
		return Stream(strings.NewReader(""), Expect{Format: f.Format})
	}
	if c.Thrifty {
		if verdict, err := c.byMark(ctx, f); verdict.Health != "" || err != nil {
			return verdict, err
		}
	}
	switch {
	case c.Store.IsArchived(f.Entry):
		return report.Verdict{Health: report.Unchecked, Reason: "its class, " + f.StorageClass + ", cannot be read at once"}, nil
	case !c.Thrifty:
		return c.Into(ctx, f, func() (io.Writer, error) { return io.Discard, nil })
	case c.Store.Classes[f.StorageClass] == driver.BilledClass:
		return report.Verdict{Health: report.Unchecked, Reason: "its class, " + f.StorageClass + ", bills for reading"}, nil
	}
	verdict, err := c.Into(ctx, f, nil)
	if MayNotRead(err) {
		return report.Verdict{Health: report.Unchecked, Reason: Cause(err)}, nil
	}
	return verdict, err
}

// MayNotRead reports whether the store has refused a read.
func MayNotRead(err error) bool {
	_, own := errs.As[ownFailure](err)
	return !own && store.IsRefusal(err) && !store.IsGone(err)
}

// Into is File that always reads. If restart is not nil, it gives the place for the whole
// content, before each attempt.
func (c Checker) Into(ctx context.Context, f File, restart func() (io.Writer, error)) (report.Verdict, error) {
	for attempt := 1; ; attempt++ {
		verdict, err := c.read(ctx, f, restart)
		switch _, own := errs.As[ownFailure](err); {
		case own:
			return report.Verdict{}, err
		case errors.Is(err, errs.ErrDamaged) && attempt < store.WholeReads:
		case errors.Is(err, errs.ErrDamaged):
			// That often, it is not the way here.
			return report.Verdict{Health: report.Damaged, Reason: Cause(err)}, nil
		case err == nil && verdict.Health == report.Unchecked && f.Original != nil:
			return c.byOriginal(ctx, f, verdict)
		default:
			return verdict, err
		}
	}
}

// byOriginal judges content that cannot be checked, as ransomware leaves it, by what it has replaced.
func (c Checker) byOriginal(ctx context.Context, f File, verdict report.Verdict) (report.Verdict, error) {
	was, err := Checker{Store: c.Store, Thrifty: true}.File(ctx, File{Entry: *f.Original})
	if err != nil || was.Health != report.Good || was.Empty {
		verdict.Reason += ", and it has overwritten another version"
		return verdict, err
	}
	return report.Verdict{Health: report.Damaged, Reason: "content that cannot be checked has overwritten it (" + was.Format + ")"}, nil
}

// Cause is an error's text without the operation and the URL.
func Cause(err error) string {
	if failure, ok := errs.As[*report.OpError](err); ok {
		return errs.Describe(failure.Err)
	}
	return errs.Describe(err)
}

func (c Checker) read(ctx context.Context, f File, restart func() (io.Writer, error)) (report.Verdict, error) {
	// Reading by ID is a right of its own, which kops gives no backup store.
	file, err := c.Store.OpenListed(ctx, f.Entry, !f.Current)
	if err != nil {
		return report.Verdict{}, err
	}
	defer file.Close()
	var copies []io.Writer
	if restart != nil {
		to, err := restart()
		if err != nil {
			return report.Verdict{}, ownFailure{err}
		}
		copies = append(copies, to)
	}
	sum := sha256.New()
	if len(f.Sums) > 0 {
		copies = append(copies, sum)
	}
	verdict, err := Content(ctx, file, Expect{Format: f.Format, Name: f.Key}, c.Own, copies...)
	if err != nil || len(f.Sums) == 0 || verdict.Health == report.Damaged {
		return verdict, err
	}
	return c.byCompanion(ctx, f, hex.EncodeToString(sum.Sum(nil)), verdict)
}

// maxSumFile is far more than a line of sha256sum.
const maxSumFile = 64 << 10

var sha256Digits = regexp.MustCompile(`\b[0-9a-f]{64}\b`)

// byCompanion takes the forms of sha256sum, BSD's sha256 and PowerShell, and a bare value.
func (c Checker) byCompanion(ctx context.Context, f File, sum string, verdict report.Verdict) (report.Verdict, error) {
	var stated []string
	for _, e := range f.Sums {
		file, err := c.Store.OpenListed(ctx, e, !e.Current)
		if store.IsRefusal(err) {
			continue
		}
		if err != nil {
			return report.Verdict{}, err
		}
		text, err := io.ReadAll(io.LimitReader(file, maxSumFile))
		_ = file.Close() // reading has told all there is to know
		if err != nil {
			return report.Verdict{}, err
		}
		// Without its zeros, UTF-16 reads as ASCII.
		stated = append(stated, sha256Digits.FindAllString(strings.ToLower(strings.ReplaceAll(string(text), "\x00", "")), -1)...)
	}
	switch {
	case len(stated) == 0 && verdict.Health == report.Unchecked:
		verdict.Reason += ", and no SHA-256 could be read from its companion"
		return verdict, nil
	case len(stated) == 0:
		return verdict, nil
	case !slices.Contains(stated, sum):
		return report.Verdict{Health: report.Damaged, Format: verdict.Format, Reason: "it does not have the SHA-256 of its companion"}, nil
	}
	return vouch(verdict, "sha256"), nil
}

// vouch adds a check that has passed to a verdict that is not Damaged.
func vouch(verdict report.Verdict, by string) report.Verdict {
	format := strings.TrimPrefix(verdict.Format+", "+by, ", ")
	return report.Verdict{Health: report.Good, Format: format, Empty: verdict.Empty}
}
