package vfs

import "github.com/versofs/versofs/internal/errs"

// ErrUnprotected means that a copy would lack a protection of its source, and that
// no [Loss] allows that.
var ErrUnprotected = errs.ErrUnprotected

// Loss is a set of things that a copy may lack. It allows a loss and asks for
// none: what can be kept is kept.
type Loss uint8

const (
	// LossEncryption lets data under a KMS key be stored unencrypted, and a copy
	// within one bucket do without a key that it may not use.
	LossEncryption Loss = 1 << iota
	// LossLocks lets a history copy do without the locks that it cannot carry.
	LossLocks
	// LossMetadata lets [PurgeCopied] delete a version whose copy lacks its content type,
	// headers, metadata or tags.
	LossMetadata
)

// WithAllowLoss lets [Copy] go ahead although the copy lacks these protections.
func WithAllowLoss(loss Loss) CopyOption { return allowLoss(loss) }

type allowLoss Loss

func (l allowLoss) applyToCopy(to *copyOptions) { to.allowed |= Loss(l) }
