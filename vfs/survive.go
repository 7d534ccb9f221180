package vfs

import (
	"context"
	"errors"
	"slices"

	"github.com/versofs/versofs/vfs/internal/history"
)

// SurvivesRemove reports whether all of a file's data would stay in its history
// after a [Path.Remove]. It would where versioning is enabled. On S3 and Azure it
// also would if the file has no [NullVersion], which a caller can see without the
// right to read the bucket's settings. It fails if there is no telling.
func SurvivesRemove(ctx context.Context, p Path) (bool, error) {
	return ask(ctx, "read versioning", p, survives)
}

// SurvivesWrite is [SurvivesRemove] for a write over the file. It is also false
// where the store is known to hold only one version of a file.
func SurvivesWrite(ctx context.Context, p Path) (bool, error) {
	return ask(ctx, "read versioning", p, func(ctx context.Context, c Core) (bool, error) {
		kept, err := survives(ctx, c)
		if !kept {
			return false, err
		}
		limit, _ := c.store.versionLimit(ctx, c.key) // a role that only writes may not read it
		return limit != 1, ctx.Err()
	})
}

func survives(ctx context.Context, c Core) (bool, error) {
	if err := c.checkFile(); err != nil {
		return false, err
	}
	if versioned, _ := c.hidden(); versioned.store != nil {
		c = versioned
	}
	enabled, unknown := c.store.versioning(ctx)
	if enabled || !c.store.traits.Versioned {
		return enabled, unknown
	}
	lister := c.store.client().lister
	// While versioning is suspended, even a null version that is not current is lost.
	atRisk := func(e entry) bool { return e.IsData() && !c.store.keepsNamed(e) }
	found, err := lister.File(ctx, c.key, 0, history.Window, func(chunk *history.Chunk) error {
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

// keepsNamed reports whether an entry outlasts a write or a Remove even while versioning is off.
func (s *store) keepsNamed(e entry) bool {
	return (s.traits.Markers || s.traits.KeepsNamed) && e.VersionID != NullVersion
}
