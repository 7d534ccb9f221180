package vaultfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

const defaultMaxVersions = 10

// mountSettings have the same names as a key's.
func (b *backend) mountSettings(ctx context.Context) (mount metadata, err error) {
	mount.reply, err = b.send(ctx, request{endpoint: readConfig, path: b.mount + "/config", into: &mount})
	if err == nil && mount.missing {
		err = b.errNoMount()
	}
	return mount, err
}

func maxVersions(mount, key metadata) int {
	return cmp.Or(max(mount.MaxVersions, key.MaxVersions), defaultMaxVersions)
}

// places is how much of its limit a key uses. Vault counts by numbers, so a
// destroyed version above a stored one takes up a place.
func (m metadata) places() int {
	stored := m.stored()
	if len(stored) == 0 {
		return 0
	}
	return m.Current - stored[len(stored)-1] + 1
}

// CheckCopy refuses a write that would push the key's oldest version out.
func (b *backend) CheckCopy(ctx context.Context, from driver.Entry) error {
	m, err := b.metadata(ctx, from.Key)
	if err != nil {
		return err
	}
	// The mount can only raise a limit that the key has of its own.
	inPlace := from.VersionID == strconv.Itoa(m.Current)
	if inPlace || m.places() == 0 || m.places() < m.MaxVersions {
		return nil
	}
	mount, err := b.mountSettings(ctx)
	if err != nil {
		return fmt.Errorf("the mount's limit of versions could not be read, and a write beyond it destroys the oldest: %w", err)
	}
	if limit := maxVersions(mount, m); m.places() >= limit {
		return errs.Hint(errs.New(errors.ErrUnsupported, "left alone: Vault keeps %d versions of this key (max_versions), so another write would destroy version %d",
			limit, m.Current-m.places()+1), fmt.Sprintf("raise the limit with vault kv metadata put -max-versions=%d, or prune the file", m.places()+1))
	}
	return nil
}

// VersionLimit is also bounded by the records that the custom metadata has room for.
func (b *backend) VersionLimit(ctx context.Context, key string) (int, error) {
	m, err := b.metadata(ctx, key)
	if err != nil {
		return 0, err
	}
	mount, err := b.mountSettings(ctx)
	if err != nil {
		return 0, err
	}
	for _, setting := range []string{mount.DeleteVersionAfter, m.DeleteVersionAfter} {
		if after, _ := time.ParseDuration(setting); after > 0 {
			return 0, errs.Hint(errs.New(errors.ErrUnsupported, "Vault would delete each version %v after it is written", after),
				"set delete_version_after to 0s on the mount and the key")
		}
	}
	limit := maxVersions(mount, m) - (m.places() - len(m.stored()))
	room := maxCustomNames
	for name := range m.Custom {
		n, isRecord := recordNumber(name)
		outlivesItsVersion := isRecord && m.Versions[n].Destroyed && m.needsRecord(n)
		if outlivesItsVersion || !isOurs(name) {
			room--
		}
	}
	limit = min(limit, room)
	if limit < 1 {
		return 0, errs.New(errors.ErrUnsupported, "the key has no room for another version, or for its record")
	}
	return limit, nil
}
