package azfs

import (
	"context"
	"errors"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) Lifecycle(context.Context) (driver.Lifecycle, error) {
	return driver.Lifecycle{}, errs.New(errors.ErrUnsupported, "Azure shows the account's management policy only through its management API")
}
