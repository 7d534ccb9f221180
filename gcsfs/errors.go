package gcsfs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"regexp"
	"strings"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

const (
	permGet          = "storage.objects.get"
	permList         = "storage.objects.list"
	permCreate       = "storage.objects.create"
	permDelete       = "storage.objects.delete"
	permUpdate       = "storage.objects.update"
	permSetRetention = "storage.objects.setRetention"
	permOverride     = "storage.objects.overrideUnlockedRetention"
	permSetACL       = "storage.objects.setIamPolicy"
	permGetBucket    = "storage.buckets.get"
)

// request is what a failure's meaning depends on.
type request struct {
	name     string // in the JSON API
	key      string
	needs    string // the permissions, for a denial
	notFound error  // the kind of a 404, unless it may be about the object or the bucket
	unmet    error  // the kind of a failed precondition
}

// answer is the server's refusal, over either transport. Its code is zero if there was none.
type answer struct {
	code            int
	reason, message string
	header          http.Header
}

func answerOf(err error) answer {
	if e, ok := errs.As[*googleapi.Error](err); ok {
		a := answer{code: e.Code, header: e.Header, message: cmp.Or(e.Message, strings.TrimSpace(e.Body), http.StatusText(e.Code))}
		if len(e.Errors) > 0 {
			a.reason = e.Errors[0].Reason
		}
		return a
	}
	if errors.Is(err, storage.ErrObjectNotExist) || errors.Is(err, storage.ErrBucketNotExist) {
		return answer{code: http.StatusNotFound, message: "not found"}
	}
	if s, ok := status.FromError(err); ok {
		return answer{code: httpCodes[s.Code()], message: s.Message()}
	}
	return answer{}
}

var httpCodes = map[codes.Code]int{
	codes.InvalidArgument: http.StatusBadRequest, codes.Unauthenticated: http.StatusUnauthorized,
	codes.PermissionDenied: http.StatusForbidden, codes.NotFound: http.StatusNotFound,
	codes.Aborted: http.StatusConflict, codes.FailedPrecondition: http.StatusPreconditionFailed,
	codes.ResourceExhausted: http.StatusTooManyRequests, codes.Unimplemented: http.StatusNotImplemented,
	codes.Internal: http.StatusInternalServerError, codes.Unavailable: http.StatusServiceUnavailable,
}

// classify says what the SDK's error means.
func (b *backend) classify(ctx context.Context, req request, err error) error {
	if err == nil {
		return nil
	}
	a := answerOf(err)
	if a.code == 0 {
		return classifyUnanswered(err)
	}
	text := fmt.Sprintf("GCS answered %d: %s", a.code, errs.Quote(a.message))
	as := func(kind error) error { return retry.After(errs.Reword(kind, err, "%s", text), a.header) }
	// A message quotes the key, whose words must not be taken for the server's.
	message := strings.ReplaceAll(a.message, b.name+"/"+req.key, "")
	says := func(words string) bool { return strings.Contains(strings.ToLower(message), words) }

	switch a.code {
	case http.StatusNotFound:
		if errors.Is(req.notFound, driver.ErrNoBucket) {
			text = fmt.Sprintf("the bucket %s does not exist", b.name)
		}
		if req.notFound != nil {
			return as(req.notFound)
		}
		if err := b.checkBucketExists(ctx); err != nil {
			return err
		}
		return as(fs.ErrNotExist)
	case http.StatusUnauthorized:
		err = errors.Join(errs.ErrLapsed, err)
		text += " (check the credentials; they need " + req.needs + ")"
		if a.reason == "authError" || says("expired") {
			// The token may have run out on its way, and the next one is fresh.
			return driver.Classify(driver.ErrTransient, as(fs.ErrPermission))
		}
		return as(fs.ErrPermission)
	case http.StatusForbidden, http.StatusPreconditionFailed:
		switch {
		// A hold has been seen with the reason of an IAM denial, so the message counts too.
		case a.reason == "objectUnderActiveHold" || (says("is under active") && says("hold")):
			return &driver.LockedError{LegalHold: true, Err: err}
		case a.reason == "retentionPolicyNotMet" || (says("is subject to") && says("retention")):
			return &driver.LockedError{RetainUntil: dateIn(message), Err: err}
		case a.reason == "rateLimitExceeded" || a.reason == "userRateLimitExceeded":
			return as(driver.ErrThrottled)
		case a.code == http.StatusForbidden:
			if b.project != "" {
				req.needs += ", and serviceusage.services.use on the project " + b.project
			}
			text += " (this needs " + req.needs + ")"
			return as(fs.ErrPermission)
		// An organisation's policies answer 412 as well, which says nothing about the file.
		case a.reason == "orgPolicyConstraintFailed" || says("constraint") || says("public access prevention"):
			return as(fs.ErrPermission)
		}
		return as(req.unmet)
	case http.StatusBadRequest:
		if says("uniform bucket-level access") || (says("retention") && says("enabled")) {
			return as(errors.ErrUnsupported)
		}
		if says("requester pays") {
			return errs.HintOption(as(fs.ErrInvalid), "gcsfs.WithUserProject", "name the project to bill with ?user_project=NAME in the URL, or with gcsfs.WithUserProject")
		}
		if says("crc32c") {
			return as(driver.ErrTransient) // the data was damaged on its way, and not stored
		}
		return as(fs.ErrInvalid)
	case http.StatusTooManyRequests:
		if says("object mutation") && a.header.Get("Retry-After") == "" {
			a.header = http.Header{"Retry-After": {"1"}} // a name takes one change a second
		}
		return as(driver.ErrThrottled)
	case http.StatusServiceUnavailable:
		// GCS sheds load this way too. Only deletes come in numbers that could be the cause.
		if req.needs == permDelete {
			err = errors.Join(driver.ErrMayHaveWorked, err)
			return as(driver.ErrThrottled)
		}
	case http.StatusNotImplemented:
		return as(errors.ErrUnsupported)
	case http.StatusRequestTimeout, http.StatusConflict: // 409: another change of the object was under way
		return as(driver.ErrTransient)
	}
	if a.code >= http.StatusInternalServerError {
		return as(driver.ErrTransient)
	}
	return as(nil)
}

func classifyUnanswered(err error) error {
	var kind error
	_, garbled := errs.As[*json.SyntaxError](err)
	_, mistyped := errs.As[*json.UnmarshalTypeError](err)
	if token, ok := errs.As[*auth.Error](err); (ok && token.Temporary()) || garbled || mistyped {
		kind = driver.ErrTransient
	}
	return errs.Reword(kind, err, "%s", errs.Quote(err.Error()))
}

// checkBucketExists settles what a 404 was about. It needs no permission: GCS
// denies the look-up of a bucket that exists, and answers 404 for one that does not.
func (b *backend) checkBucketExists(ctx context.Context) error {
	_, err := b.VersioningEnabled(ctx)
	// The refusal of an expired token is no denial: it comes before the bucket is looked up.
	if errors.Is(err, fs.ErrPermission) && !errors.Is(err, driver.ErrTransient) {
		return nil
	}
	return err
}

var untilDate = regexp.MustCompile(`until \d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)`)

// dateIn returns the end of retention that a refusal names, or zero.
func dateIn(message string) time.Time {
	t, _ := time.Parse(time.RFC3339, strings.TrimPrefix(untilDate.FindString(message), "until "))
	return t.UTC()
}

func errGarbled() error {
	return errs.New(driver.ErrTransient, "the reply lacks an object's name or generation")
}
