//go:build !unix

package realserver

import "errors"

// Freeze needs SIGSTOP, which this system lacks.
func (s *Server) Freeze() error { return errors.ErrUnsupported }

// Thaw needs SIGCONT, which this system lacks.
func (s *Server) Thaw() error { return errors.ErrUnsupported }
