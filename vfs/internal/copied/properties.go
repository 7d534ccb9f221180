package copied

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/transfer"
	"github.com/versofs/versofs/vfs/report"
)

// proveProperties returns nil, or why a version stays although its twin has its bytes.
func (p *purge) proveProperties(ctx context.Context, version, twin driver.Entry) error {
	if p.MayLoseMetadata {
		return nil
	}
	doubtCount := p.Src.Store.HidesTags && p.Dst.Store.Tags && !p.tagsReadable.Load()
	missing, dropped, err := transfer.Versions{p.Src.Version(version), p.Dst.Version(twin)}.Lacked(ctx, doubtCount)
	if err == nil {
		p.tagsReadable.Store(true)
	}
	switch {
	case errors.Is(err, fs.ErrPermission) && !store.IsGone(err):
		unread := errs.New(nil, "left alone: its metadata and tags could not be compared with its copy's: %w", err)
		return store.Refuse(report.GuardMetadata, unread, "grant that, or allow LossMetadata")
	case err != nil:
		return errUncompared(err)
	case len(missing) > 0:
		lacks := errs.New(errs.ErrConflict, "left alone: the copy lacks its %s", strings.Join(missing, " and "))
		return store.Refuse(report.GuardMetadata, lacks, "copy again, comparing checksums, or allow LossMetadata")
	case len(dropped) > 0:
		unheld := errs.New(errs.ErrConflict, "left alone: the copy's store cannot hold its %s", strings.Join(dropped, " and "))
		return store.Refuse(report.GuardMetadata, unheld, "copy to a store that can, or allow LossMetadata")
	}
	return nil
}
