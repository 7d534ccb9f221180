package s3test

import (
	"cmp"
	"net/http"

	"github.com/johannesboyne/gofakes3"

	"github.com/versofs/versofs/internal/errs"
)

// The codes that gofakes3 lacks.
const (
	errAccessDenied   gofakes3.ErrorCode = "AccessDenied"
	errInvalidRequest gofakes3.ErrorCode = "InvalidRequest"
	errSlowDown       gofakes3.ErrorCode = "SlowDown"
)

// An apiError is an S3 error reply.
type apiError struct {
	status  int
	code    gofakes3.ErrorCode
	message string
}

func (e *apiError) Error() string { return string(e.code) + ": " + e.message }

func refuse(code gofakes3.ErrorCode, message string) error {
	return &apiError{code: code, message: message}
}

func (f Fault) err() error {
	if f.Code == "" && f.Status == 0 {
		return nil
	}
	return &apiError{f.Status, gofakes3.ErrorCode(f.Code), f.Message}
}

// describe fills in the usual status and message of an error's code.
func describe(err error) apiError {
	var e apiError
	if api, ok := errs.As[*apiError](err); ok {
		e = *api
	} else if code, ok := errs.As[gofakes3.ErrorCode](err); ok {
		e.code = code
	} else {
		e.code, e.message = gofakes3.ErrInternal, err.Error()
	}
	status, message := usual(e.code)
	e.status, e.message = cmp.Or(e.status, status), cmp.Or(e.message, message, string(e.code))
	return e
}

func usual(code gofakes3.ErrorCode) (status int, message string) {
	switch code {
	case errAccessDenied:
		return http.StatusForbidden, "Access Denied"
	case errSlowDown:
		return http.StatusServiceUnavailable, "Please reduce your request rate."
	case gofakes3.ErrNoSuchKey:
		return http.StatusNotFound, "The specified key does not exist."
	case gofakes3.ErrNoSuchVersion:
		return http.StatusNotFound, "The specified version does not exist."
	case gofakes3.ErrMethodNotAllowed:
		return http.StatusMethodNotAllowed, "The specified method is not allowed against this resource."
	case "PermanentRedirect":
		return http.StatusMovedPermanently, "The bucket must be addressed using the specified endpoint."
	case "ServiceUnavailable":
		status = http.StatusServiceUnavailable
	case errInvalidRequest, "EntityTooSmall", "ExpiredToken", "InvalidStorageClass", "MissingContentMD5", "RequestTimeout":
		status = http.StatusBadRequest
	case "InvalidAccessKeyId", "InvalidObjectState", "SignatureDoesNotMatch":
		status = http.StatusForbidden
	case "NoSuchObjectLockConfiguration", "NoSuchObjectLegalHold", "ObjectLockConfigurationNotFoundError":
		status = http.StatusNotFound
	case "BucketAlreadyOwnedByYou", "InvalidBucketState", "OperationAborted":
		status = http.StatusConflict
	default:
		status = code.Status()
	}
	return status, code.Message()
}
