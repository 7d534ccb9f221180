package memfs

import (
	"context"

	"github.com/versofs/versofs/vfs/driver"
)

// Lifecycle has no rules: nothing expires.
func (b *backend) Lifecycle(context.Context) (driver.Lifecycle, error) {
	return driver.Lifecycle{}, nil
}
