package mirror

import (
	"context"
	"errors"
)

func (r *run) syncCurrent(context.Context) error { return errors.ErrUnsupported }

func (r *run) goesByTime(file) bool { return false }
