package s3fs

import (
	"net/http"
	"sync/atomic"

	"github.com/versofs/versofs/internal/retry"
)

// feature is a newer part of S3 that a store may refuse, and that a request can do without.
type feature struct{ works, refused atomic.Bool }

// try makes a request with the feature, and again without if that may be why it
// fails. Stores word that refusal in many ways, so only the second answer tells.
func (f *feature) try(request func(with bool) error) error {
	if f.refused.Load() {
		return request(false)
	}
	err := request(true)
	if err == nil {
		f.works.Store(true)
	}
	r := refusalOf(err)
	hasOtherCause := retry.Retryable(err) || (f.works.Load() && !r.says("checksum"))
	if hasOtherCause || !r.mayMeanUnknownHeader() {
		return err
	}
	if err = request(false); err == nil && !f.works.Load() {
		f.refused.Store(true)
	}
	return err
}

func (r refusal) mayMeanUnknownHeader() bool {
	if r.locked() || r.bucketLacksLocks() || r.badVersion() {
		return false
	}
	vague := r.is("InvalidArgument", "InvalidRequest", "BadRequest") || r.says("checksum")
	return r.status == http.StatusNotImplemented || (r.status == http.StatusBadRequest && vague)
}
