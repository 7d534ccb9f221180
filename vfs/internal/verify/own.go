package verify

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/report"
)

// ownFailure is a failure on this machine, whose kind says nothing about the store.
type ownFailure struct{ error }

func (f ownFailure) Unwrap() error { return f.error }

// Content is Stream with the caller's own check, which may be nil. All of the content is
// also written to the copies.
func Content(ctx context.Context, r io.Reader, expect Expect, own Check, copies ...io.Writer) (report.Verdict, error) {
	if own == nil && len(copies) == 0 {
		return Stream(r, expect)
	}
	finish := func(error) error { return nil }
	if own != nil {
		var to io.Writer
		to, finish = startOwn(ctx, own)
		copies = append(copies, to)
	}
	r = io.TeeReader(r, ownWriter{io.MultiWriter(copies...)})
	verdict, err := Stream(r, expect)
	if err == nil {
		_, err = io.Copy(io.Discard, r)
	}
	switch ownErr := finish(err); {
	case err != nil:
		return report.Verdict{}, err
	case own == nil, verdict.Health == report.Damaged:
		return verdict, nil
	case errors.Is(ownErr, errs.ErrDamaged):
		return report.Verdict{Health: report.Damaged, Format: verdict.Format, Reason: ownErr.Error()}, nil
	case ownErr != nil:
		return report.Verdict{}, ownFailure{fmt.Errorf("the check could not be made: %w", ownErr)}
	}
	return vouch(verdict, "own check"), nil
}

// startOwn runs a check on what is written. finish takes the failure of the read, if any.
func startOwn(ctx context.Context, own Check) (_ io.Writer, finish func(error) error) {
	content, to := io.Pipe()
	result := make(chan error, 1)
	go func() {
		result <- own(ctx, content)
		_, _ = io.Copy(io.Discard, content) // it need not read all
	}()
	return to, func(readErr error) error {
		to.CloseWithError(readErr)
		return <-result
	}
}

type ownWriter struct{ io.Writer }

func (w ownWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		return n, ownFailure{err}
	}
	return n, nil
}
