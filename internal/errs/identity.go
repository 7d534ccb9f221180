package errs

import "errors"

// ErrIdentity is vfs.ErrCredentials. Both ErrCredentials and ErrRejected match it.
var ErrIdentity = errors.New("the credentials are missing or refused")

// identityError is a sentinel that also matches ErrIdentity.
type identityError struct{ text string }

func (e *identityError) Error() string        { return e.text }
func (e *identityError) Is(target error) bool { return target == ErrIdentity }
