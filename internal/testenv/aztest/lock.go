package aztest

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
)

func (s *Server) lock(c *call) *Error {
	it := c.item
	switch {
	case c.method != http.MethodDelete:
		return s.applyLock(c, it)
	case it.PolicyMode == "locked":
		return &Error{http.StatusConflict, "ImmutabilityPolicyDeleteOnLockedPolicy"}
	}
	it.PolicyMode, it.RetainUntil = "", time.Time{}
	return nil
}

// applyLock sets the lock that a request's headers ask for.
func (s *Server) applyLock(c *call, it *item) *Error {
	hold, date := c.header.Get("x-ms-legal-hold"), c.header.Get("x-ms-immutability-policy-until-date")
	switch {
	case hold == "" && date == "":
		return nil
	case slices.Contains(s.denied, Lock):
		return &Error{http.StatusForbidden, "AuthorizationPermissionMismatch"}
	case !c.container.VersionLocks:
		return &Error{http.StatusConflict, "FeatureNotEnabled"}
	}
	if date != "" {
		mode := strings.ToLower(cmp.Or(c.header.Get("x-ms-immutability-policy-mode"), "unlocked"))
		until, err := http.ParseTime(date)
		if err != nil || !until.After(s.now()) {
			return &Error{http.StatusBadRequest, "InvalidHeaderValue"}
		}
		// An unlocked policy can be changed at will.
		if it.PolicyMode == "locked" && it.RetainUntil.After(s.now()) && (mode != "locked" || until.Before(it.RetainUntil)) {
			return immutable(false, true)
		}
		it.PolicyMode, it.RetainUntil = mode, until
	}
	if hold != "" {
		it.LegalHold = hold == "true"
	}
	return nil
}
