package s3fs

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
)

// refusal is what the store said, about a request or one entry of a batch.
type refusal struct {
	status        int // zero for an entry, and if there was no answer
	code, message string
	header        http.Header
}

func refusalOf(err error) refusal {
	var r refusal
	if api, ok := errs.As[smithy.APIError](err); ok {
		r.code, r.message = api.ErrorCode(), api.ErrorMessage()
	}
	if resp, ok := errs.As[*smithyhttp.ResponseError](err); ok && resp.Response != nil && resp.Response.Response != nil {
		r.status, r.header = resp.Response.StatusCode, resp.Response.Header
	}
	return r
}

func (r refusal) String() string {
	text := r.code
	if text == "" {
		text = "HTTP " + strconv.Itoa(r.status)
	}
	if r.message != "" && strings.ReplaceAll(r.message, " ", "") != r.code {
		text += ": " + strings.TrimSuffix(r.message, ".")
	}
	if id := r.header.Get("X-Amz-Request-Id"); id != "" && r.status >= 500 {
		text += ", request " + id
	}
	return printable(text)
}

// printable keeps a server's text, which may quote a key, from disturbing a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if strconv.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}

func (r refusal) says(phrases ...string) bool {
	message := strings.ToLower(r.message)
	for _, phrase := range phrases {
		if strings.Contains(message, phrase) {
			return true
		}
	}
	return false
}

// locked knows the wording of AWS, Ceph and MinIO. A policy's denial quotes the
// key, which may hold any words.
func (r refusal) locked() bool {
	return r.code == "ObjectLocked" || (r.code == "AccessDenied" || r.code == "InvalidRequest") &&
		r.says("protected by object lock", "forbidden by object lock", "worm protected") && !r.says("not authorized to perform")
}

func (r refusal) needsMFA() bool {
	return r.code == "AccessDenied" && r.says("mfa authentication must be used") && !r.says("not authorized to perform")
}

func (r refusal) bucketLacksLocks() bool {
	return (r.code == "InvalidRequest" || r.code == "InvalidBucketState") &&
		r.says("missing object lock", "missing objectlock", "not enabled for object lock")
}

// badVersion is the answer to an ID that this store could not have issued.
func (r refusal) badVersion() bool {
	return r.code == "InvalidArgument" && r.says("version id", "versionid")
}

// classify says what the failure of a request means.
func (b *backend) classify(err error, action string, credentials aws.CredentialsProvider) error {
	r := refusalOf(err)
	switch {
	case errors.Is(err, context.Canceled):
		return errs.Reword(nil, err, "%v", context.Canceled)
	case isCredentialsFailure(err):
		return b.credentialsFailure(err)
	case r.code == "ExpiredToken" || r.code == "TokenRefreshRequired":
		if cache, ok := credentials.(*aws.CredentialsCache); ok {
			cache.Invalidate()
		}
		// Credentials that never worked get two chances to be renewed.
		kind := fs.ErrPermission
		if b.accepted.Load() || b.expiries.Add(1) <= 2 {
			kind = vfs.ErrTransient
		}
		return errs.Reword(kind, err, "the credentials have expired; renew them (%s)", r.code)
	case errors.Is(err, errNotS3) && b.accepted.Load():
		return errs.Reword(vfs.ErrTransient, err, "%v", errNotS3) // probably a proxy's page
	case errors.Is(err, errNotS3):
		return errs.Hint(errs.Reword(nil, err, "%v", errNotS3), "check the endpoint")
	case r.status == 0 && r.code == "":
		return unanswered(err)
	case r.code == "" && r.status/100 == 2:
		return errs.Reword(vfs.ErrTransient, err, "the reply is cut, garbled or not from an S3 server: %s", printable(innermost(err).Error()))
	}
	return b.meaning(r, err, action)
}

// meaning classifies an answer. Only a code that S3 defines can mean "missing":
// any web server can send a 404.
func (b *backend) meaning(r refusal, cause error, action string) error {
	switch {
	case r.locked():
		return &vfs.LockedError{Err: errs.Reword(nil, cause, "%v", r)}
	case r.bucketLacksLocks():
		return errs.Reword(errors.ErrUnsupported, cause, "the bucket does not have Object Lock enabled (%v)", r)
	case r.needsMFA():
		return errs.Hint(errs.Reword(fs.ErrPermission, cause, "the bucket has MFA Delete, and versofs cannot send the code that it demands (%v)", r),
			"the bucket's owner can turn MFA Delete off")
	case r.status == http.StatusBadRequest && r.says("stored using a form of server side encryption", "encryption with customer provided key"):
		return errs.Reword(errors.ErrUnsupported, cause, "the file is encrypted with a customer's own key (SSE-C), which versofs cannot send (%s)", r.code)
	}
	switch r.code {
	case "NoSuchBucket":
		return errs.Reword(vfs.ErrNoBucket, cause, "the bucket %q does not exist; check its name and the endpoint", b.bucket)
	case "NoSuchKey", "NoSuchVersion":
		return errs.Reword(fs.ErrNotExist, cause, "%v", r)
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "InvalidTokenId", "InvalidSecurity":
		// The message may quote the access key or the token.
		return errs.Reword(fs.ErrPermission, cause, "the store rejects the credentials; check the access key, the secret and the endpoint (%s)", r.code)
	case "AuthorizationHeaderMalformed", "PermanentRedirect", "MovedPermanently", "IllegalLocationConstraintException":
		return errs.Reword(nil, cause, "the bucket is in another region or at another endpoint; set S3_REGION or S3_ENDPOINT (%s)", r.code)
	case "InvalidObjectState":
		return errArchived(cause)
	case "SlowDown", "SlowDownRead", "SlowDownWrite", "Throttling", "ThrottlingException", "RequestLimitExceeded",
		"RequestThrottled", "TooManyRequests", "TooManyRequestsException", "KMS.ThrottlingException":
		return errs.Reword(vfs.ErrThrottled, cause, "the store asks to slow down (%v)", r)
	case "InternalError", "ServiceUnavailable", "RequestTimeout", "OperationAborted", "ConditionalRequestConflict",
		"BadDigest", "IncompleteBody", "XAmzContentSHA256Mismatch", "RequestTimeTooSkewed":
		return errs.Reword(vfs.ErrTransient, cause, "%v", r)
	case "PreconditionFailed":
		return errs.Reword(vfs.ErrChanged, cause, "%v", r)
	case "InvalidBucketName", "KeyTooLongError", "MetadataTooLarge", "InvalidStorageClass",
		"XMinioInvalidObjectName", "XMinioInvalidResourceName":
		return errs.Reword(fs.ErrInvalid, cause, "%v", r)
	case "AccessControlListNotSupported":
		return errs.Reword(errors.ErrUnsupported, cause, "%v", r)
	}
	switch {
	case r.code == "NotImplemented" || r.status == http.StatusNotImplemented:
		return errs.Reword(errors.ErrUnsupported, cause, "the store does not support this request (%v)", r)
	case r.code == "AccessDenied" || r.status == http.StatusForbidden:
		return b.denied(r, cause, action)
	case r.status == http.StatusTooManyRequests:
		return errs.Reword(vfs.ErrThrottled, cause, "the store asks to slow down (%v)", r)
	case r.status == http.StatusInsufficientStorage:
		return errs.Reword(nil, cause, "%v", r)
	case r.status >= 500 || r.status == http.StatusRequestTimeout:
		return errs.Reword(vfs.ErrTransient, cause, "%v", r)
	case r.code == "NotFound" || strings.HasPrefix(r.header.Get("Content-Type"), "text/html"):
		return errs.Reword(nil, cause, "the answer is not that of an S3 server; check the endpoint (%v)", r)
	case r.code == "" && r.status != 0:
		return errs.Reword(vfs.ErrTransient, cause, "the reply is cut or garbled (%v)", r)
	}
	return errs.Reword(nil, cause, "%v", r)
}

const kmsActions = "kms:GenerateDataKey and kms:Decrypt"

func (b *backend) denied(r refusal, cause error, action string) error {
	if r.says("not authorized to perform: kms:") {
		action = kmsActions + " on the key"
	}
	err := errs.Reword(fs.ErrPermission, cause, "permission denied: this needs %s (%v)", action, r)
	// AWS explains a denial only within the caller's own organisation.
	if r.header.Get("Server") == "AmazonS3" && !r.says("not authorized to perform") && !b.config.requesterPays {
		return errs.Hint(err, "grant it, or for a Requester Pays bucket add requester_pays=true to the URL's options")
	}
	return err
}

func errArchived(cause error) error {
	return errs.Reword(nil, cause, "the version is in an archive storage class and must be thawed first (aws s3api restore-object)")
}

// unanswered is a request that was not sent, or met no response.
func unanswered(err error) error {
	sent, ok := errs.As[*smithyhttp.RequestSendError](err)
	switch {
	case !ok:
		return vfs.Classify(nil, err)
	case errors.Is(err, http.ErrSchemeMismatch):
		return errs.Reword(nil, err, "the endpoint does not speak TLS; if that is meant, start it with http://")
	}
	return errs.Reword(nil, err, "%v", sent.Err)
}

// innermost strips the SDK's account of the request from an error.
func innermost(err error) error {
	if resp, ok := errs.As[*smithyhttp.ResponseError](err); ok && resp.Err != nil {
		return resp.Err
	}
	return err
}

// isCredentialsFailure goes by the text, as the SDK has no type for it. What it
// wraps may be another service's answer, which says nothing about the bucket.
func isCredentialsFailure(err error) bool {
	op, ok := errs.As[*smithy.OperationError](err)
	return ok && strings.HasPrefix(op.Err.Error(), "get identity: ")
}

func (b *backend) credentialsFailure(err error) error {
	r := refusalOf(err)
	if r.code == "NoSuchBucket" { // from opening a directory bucket's session
		return b.meaning(r, err, "")
	}
	_, text, _ := strings.Cut(err.Error(), "get identity: ")
	text = strings.TrimPrefix(strings.TrimPrefix(text, "get credentials: "), "failed to refresh cached credentials, ")
	busy := r.status >= 500 || r.status == http.StatusTooManyRequests || r.code == "Throttling"
	if _, ok := errs.As[*processcreds.ProviderError](err); ok {
		// The SDK's error quotes what the process printed.
		return errs.Reword(nil, nil, "the profile's credential_process failed, or printed no usable credentials; run it to see why")
	}
	// The instance role is the last in the SDK's chain. Where there is none its
	// failure is one of the network, which must not be retried.
	if strings.Contains(text, "no EC2 IMDS role found") && !busy && !b.accepted.Load() {
		return errs.Reword(nil, nil, "no credentials were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or run under a role")
	}
	var kind error
	if busy || retry.IsNetwork(err) || errors.Is(err, context.DeadlineExceeded) {
		kind = vfs.ErrTransient
	}
	return errs.Reword(kind, errors.Join(errs.ErrCredentials, err), "%v: %s", errs.ErrCredentials, printable(text))
}
