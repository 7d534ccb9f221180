package vfs

import (
	"context"
	"errors"
	"slices"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
)

// SurvivesRemove reports whether all of a file's data would stay in its history
// after a [Path.Remove]. It would where versioning is enabled. On S3 and Azure it
// also would if the file has no [NullVersion], which a caller can see without the
// right to read the bucket's settings. It fails if there is no telling.
func SurvivesRemove(ctx context.Context, p Path) (bool, error) {
	return op.Ask(ctx, "read versioning", p, survives)
}

// SurvivesWrite is [SurvivesRemove] for a write over the file. It is also false
// where the store is known to hold only one version of a file.
func SurvivesWrite(ctx context.Context, p Path) (bool, error) {
	return op.Ask(ctx, "read versioning", p, func(ctx context.Context, file store.Ref) (bool, error) {
		kept, err := survives(ctx, file)
		if !kept {
			return false, err
		}
		limit, _ := file.Store.VersionLimit(ctx, file.Key) // a role that only writes may not read it
		return limit != 1, ctx.Err()
	})
}

func survives(ctx context.Context, file store.Ref) (bool, error) {
	if err := file.CheckFile(); err != nil {
		return false, err
	}
	if versioned, _ := file.Store.Hidden(); versioned != nil {
		file.Store = versioned
	}
	lister := lister(file.Store)
	enabled, unknown := lister.KeepsHistory(ctx)
	if enabled || !file.Store.Versioned {
		return enabled, unknown
	}
	// While versioning is suspended, even a null version that is not current is lost.
	atRisk := func(e driver.Entry) bool { return e.IsData() && !file.Store.Outlasts(e) }
	found, err := lister.File(ctx, file.Key, 0, history.Window, func(chunk *history.Chunk) error {
		if slices.ContainsFunc(chunk.Entries, atRisk) {
			return history.ErrStop
		}
		return chunk.Doubt(history.OrderUnknown)
	})
	if err == nil && found {
		return true, nil
	}
	if err == nil || errors.Is(err, history.ErrStop) {
		return false, unknown
	}
	return false, err
}
