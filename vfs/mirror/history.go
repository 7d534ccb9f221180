package mirror

import (
	"context"
	"errors"

	"github.com/versofs/versofs/vfs/internal/history"
)

// beginHistory is called once both trees have been listed, before any replay.
func (r *run) beginHistory(context.Context) error { return errors.ErrUnsupported }

// replay copies what the target lacks of one file's history. Both histories are
// whole and newest first; src has at least one entry.
func (r *run) replay(ctx context.Context, name string, src, dst []history.Entry) error {
	return errors.ErrUnsupported
}

// endHistory is called after the last replay, also if ctx has ended. complete says
// that every selected file was replayed, and that r.refuse recorded nothing.
func (r *run) endHistory(ctx context.Context, complete bool) error { return errors.ErrUnsupported }
