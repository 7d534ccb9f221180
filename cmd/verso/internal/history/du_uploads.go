package history

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs"
)

// uploads is the unfinished uploads in a tree. A number that is not known is left out.
type uploads struct {
	Count *int64 `json:"count,omitempty"`
	Bytes *int64 `json:"bytes,omitempty"`
	// Unknown says why one is.
	Unknown string `json:"unknown,omitempty"`
	// Unsupported says that no right would help: the store cannot list them.
	Unsupported bool   `json:"unsupported,omitempty"`
	FreeWith    string `json:"freeWith,omitempty"`

	idle int64
}

type abortFunc func(context.Context, vfs.Path, time.Duration, ...vfs.SweepOption) (vfs.Report, error)

// measureUploads never fails: du works without the rights that this takes.
func measureUploads(ctx context.Context, t cli.Target, abort abortFunc, opts []vfs.SweepOption) *uploads {
	opts = slices.Concat(opts, []vfs.SweepOption{vfs.WithDryRun(), vfs.WithAllowRoot()})
	r, err := abort(ctx, t.Path, idleDays*timespec.Day, opts...)
	count := r.Removed.Uploads + r.Kept.Uploads + r.Failed.Uploads
	bytes := r.Removed.Bytes + r.Kept.Bytes
	switch {
	case err == nil:
		return &uploads{Count: &count, Bytes: &bytes, idle: r.Removed.Uploads}
	case len(r.Failures) > 0 && errors.Is(err, r.Failures[0].Err): // so the listing was whole
		return &uploads{Count: &count, Unknown: cli.Sentence(r.Failures[0].Err)}
	}
	return &uploads{Unknown: strings.TrimPrefix(t.WhyNoUploads(err), t.URL+": "), Unsupported: errors.Is(err, errors.ErrUnsupported)}
}

func (u *uploads) some() bool { return u != nil && u.Count != nil && *u.Count > 0 }

// plus adds another shard's uploads. What one shard does not know is not known of the sum.
func (u *uploads) plus(other *uploads) *uploads {
	if u == nil || other == nil {
		return cmp.Or(u, other)
	}
	add := func(x, y *int64) *int64 {
		if x == nil || y == nil {
			return nil
		}
		sum := *x + *y
		return &sum
	}
	return &uploads{
		Count:       add(u.Count, other.Count),
		Bytes:       add(u.Bytes, other.Bytes),
		Unknown:     cmp.Or(u.Unknown, other.Unknown),
		Unsupported: u.Unsupported || other.Unsupported,
	}
}

func (u *uploads) print(p *ui.Printer) {
	switch {
	case u == nil:
	case u.Unsupported && !p.Verbose: // it would say the same on every run
	case u.Count == nil:
		p.Printf("Uploads:  not known: %s", ui.OneLine(u.Unknown))
	case u.Bytes == nil:
		p.Printf("Uploads:  %s unfinished, of unknown size: %s", ui.Number(*u.Count), ui.OneLine(u.Unknown))
	default:
		p.Printf("Uploads:  %s unfinished, %s", ui.Number(*u.Count), ui.Size(*u.Bytes))
	}
	if u != nil && u.FreeWith != "" {
		p.Printf("\nTo abort the uploads that have been idle for %d days (a dry run without --yes):\n  %s", idleDays, u.FreeWith)
	}
}
