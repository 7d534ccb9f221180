package store

import (
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/report"
)

// Refuse makes a guard's refusal. hint says how to settle it.
func Refuse(guard report.Guard, reason error, hint string) error {
	if reason == nil {
		return nil
	}
	return &report.Refusal{Guard: guard, Err: errs.HintOption(reason, string(guard), hint)}
}
