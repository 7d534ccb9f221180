package vaultfs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/versofs/versofs/internal/errs"
)

const defaultMaxVersions = 10

// VersionLimit is also bounded by the records that the custom metadata has room for.
func (b *backend) VersionLimit(ctx context.Context, key string) (int, error) {
	m, err := b.metadata(ctx, key)
	if err != nil {
		return 0, err
	}
	var mount metadata // the settings have the same names
	if mount.reply, err = b.send(ctx, request{endpoint: readConfig, path: b.mount + "/config", into: &mount}); err != nil {
		return 0, err
	} else if mount.missing {
		return 0, b.errNoMount()
	}
	for _, setting := range []string{mount.DeleteVersionAfter, m.DeleteVersionAfter} {
		if after, _ := time.ParseDuration(setting); after > 0 {
			return 0, errs.Hint(errs.New(errors.ErrUnsupported, "Vault would delete each version %v after it is written", after),
				"set delete_version_after to 0s on the mount and the key")
		}
	}
	// Vault counts by numbers, so a destroyed version above a stored one takes up a place.
	limit := cmp.Or(max(mount.MaxVersions, m.MaxVersions), defaultMaxVersions)
	if stored := m.stored(); len(stored) > 0 {
		limit -= m.Current - stored[len(stored)-1] + 1 - len(stored)
	}
	room := maxCustomNames
	for name := range m.Custom {
		if _, ours := recordNumber(name); !ours && name != intentName {
			room--
		}
	}
	if limit = min(limit, room); limit < 1 {
		return 0, errs.New(errors.ErrUnsupported, "the key has no room for another version, or for its record")
	}
	return limit, nil
}
