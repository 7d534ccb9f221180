package s3fs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

const (
	kmsActions = "kms:GenerateDataKey and kms:Decrypt"
	noLocks    = "the bucket does not have Object Lock enabled"
)

// refusal is what the store said, about a request or one entry of a batch.
type refusal struct {
	status        int // zero for an entry, and if there was no answer
	code, message string
	header        http.Header
	cause         error // without the SDK's account of the request
}

func refusalOf(err error) refusal {
	var r refusal
	if api, ok := errs.As[smithy.APIError](err); ok {
		r.code = api.ErrorCode()
		r.message = api.ErrorMessage()
	}
	if resp, ok := errs.As[*smithyhttp.ResponseError](err); ok && resp.Response != nil && resp.Response.Response != nil {
		r.status = resp.Response.StatusCode
		r.header = resp.Response.Header
		r.cause = cmp.Or(resp.Err, err)
	}
	return r
}

func (r refusal) String() string {
	text := cmp.Or(r.code, "HTTP "+strconv.Itoa(r.status))
	if r.message != "" && strings.ReplaceAll(r.message, " ", "") != r.code {
		text += ": " + strings.TrimSuffix(r.message, ".")
	}
	if id := r.header.Get("X-Amz-Request-Id"); id != "" && r.status >= 500 {
		text += ", request " + id
	}
	return errs.Quote(text)
}

func (r refusal) is(codes ...string) bool { return slices.Contains(codes, r.code) }

// says ignores a policy's denial, which quotes the key, and a key may hold any words.
func (r refusal) says(phrases ...string) bool {
	message := strings.ToLower(r.message)
	return !r.byPolicy() && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

func (r refusal) byPolicy() bool { return strings.Contains(r.message, "not authorized to perform") }

// locked knows the wording of AWS, Ceph and MinIO.
func (r refusal) locked() bool {
	return r.is("ObjectLocked") || (r.is("AccessDenied", "InvalidRequest") && r.says("protected by object lock", "forbidden by object lock", "worm protected"))
}

func (r refusal) needsMFA() bool { return r.says("mfa authentication must be used") }

func (r refusal) bucketLacksLocks() bool {
	return r.is("InvalidRequest", "InvalidBucketState") && r.says("missing object lock", "missing objectlock", "not enabled for object lock", "object lock not configured")
}

// unsupportedHeader is how B2 refuses a feature that it lacks, such as tags.
func (r refusal) unsupportedHeader() bool {
	return r.is("InvalidArgument") && r.says("unsupported header")
}

// badVersion is the answer to an ID that this store could not have issued.
func (r refusal) badVersion() bool {
	return r.is("InvalidArgument") && r.says("version id", "versionid")
}

// classify says what the failure of a request means.
func (b *backend) classify(err error, action string, credentials aws.CredentialsProvider) error {
	r := refusalOf(err)
	switch {
	case errors.Is(err, context.Canceled):
		return errs.Reword(nil, err, "%v", context.Canceled)
	case isCredentialsFailure(err):
		return b.credentialsFailure(err)
	case r.is("ExpiredToken", "TokenRefreshRequired"):
		if cache, ok := credentials.(*aws.CredentialsCache); ok {
			cache.Invalidate()
		}
		// Credentials that never worked get two chances to be renewed.
		kind := fs.ErrPermission
		if b.accepted.Load() || b.expiries.Add(1) <= 2 {
			kind = driver.ErrTransient
		}
		return errs.Hint(errs.Reword(kind, errors.Join(errs.ErrLapsed, err), "the credentials have expired (%s)", r.code), "renew them")
	case errors.Is(err, errNotS3) && b.accepted.Load():
		return errs.Reword(driver.ErrTransient, err, "%v", errNotS3) // probably a proxy's page
	case errors.Is(err, errNotS3):
		return errs.Hint(errs.Reword(nil, err, "%v", errNotS3), "check the endpoint")
	case r.status == 0 && r.code == "":
		return unanswered(err)
	case r.code == "" && r.status/100 == 2:
		return errs.Reword(driver.ErrTransient, err, "the reply is cut, garbled or not from an S3 server: %s", errs.Quote(r.cause.Error()))
	}
	return b.meaning(r, err, action)
}

// meaning classifies an answer. Only a code that S3 defines can mean "missing":
// any web server can send a 404.
func (b *backend) meaning(r refusal, cause error, action string) error {
	var kind error
	text := r.String()
	hint := ""
	switch {
	case r.locked():
		return &driver.LockedError{Err: errs.Reword(nil, cause, "%s", text)}
	case r.bucketLacksLocks():
		kind = errors.ErrUnsupported
		text = noLocks + " (" + text + ")"
	case r.needsMFA():
		kind = fs.ErrPermission
		text = "the bucket has MFA Delete, and versofs cannot send the code that it demands (" + text + ")"
		hint = "the bucket's owner can turn MFA Delete off"
	case r.status == http.StatusBadRequest && r.says("stored using a form of server side encryption", "encryption with customer provided key"):
		kind = errors.ErrUnsupported
		text = "the file is encrypted with a customer's own key (SSE-C), which versofs cannot send"
	case r.is("NoSuchBucket"):
		kind = driver.ErrNoBucket
		text = fmt.Sprintf("the bucket %q does not exist", b.bucket)
		hint = "check its name and the endpoint"
	case r.is("NoSuchKey", "NoSuchVersion"):
		kind = fs.ErrNotExist
	case r.is("InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "InvalidTokenId", "InvalidSecurity"):
		// The message may quote the access key or the token.
		kind = fs.ErrPermission
		text = "the store rejects the credentials (" + r.code + ")"
		hint = "check the access key, the secret and the endpoint"
		cause = errors.Join(errs.ErrRejected, cause)
	case r.is("AuthorizationHeaderMalformed", "PermanentRedirect", "MovedPermanently", "IllegalLocationConstraintException"):
		text = "the bucket is in another region or at another endpoint (" + r.code + ")"
		hint = "set S3_REGION or S3_ENDPOINT"
	case r.is("InvalidObjectState"):
		return errArchived(cause)
	case r.status == http.StatusTooManyRequests || r.is("SlowDown", "SlowDownRead", "SlowDownWrite", "Throttling", "ThrottlingException",
		"RequestLimitExceeded", "RequestThrottled", "TooManyRequests", "TooManyRequestsException", "KMS.ThrottlingException"):
		kind = driver.ErrThrottled
		text = "the store asks to slow down (" + text + ")"
	case r.is("InternalError", "ServiceUnavailable", "RequestTimeout", "OperationAborted", "ConditionalRequestConflict",
		"BadDigest", "IncompleteBody", "XAmzContentSHA256Mismatch", "XAmzContentChecksumMismatch", "RequestTimeTooSkewed"):
		kind = driver.ErrTransient
	case r.is("ObjectParentIsFile", "ExistingObjectIsDirectory"):
		kind = driver.ErrConflict
		text = "the store cannot hold a file, live or removed, beside a folder of its name (" + text + ")"
	case r.is("PreconditionFailed"):
		kind = driver.ErrChanged
	case r.is("InvalidBucketName", "KeyTooLongError", "MetadataTooLarge", "InvalidStorageClass", "XMinioInvalidObjectName", "XMinioInvalidResourceName"):
		kind = fs.ErrInvalid
	case r.status == http.StatusNotImplemented || r.is("NotImplemented", "AccessControlListNotSupported") || r.unsupportedHeader():
		kind = errors.ErrUnsupported
		text = "the store does not support this request (" + text + ")"
	case r.status == http.StatusForbidden || r.is("AccessDenied"):
		if strings.Contains(r.message, "not authorized to perform: kms:") {
			action = kmsActions + " on the key"
		}
		kind = fs.ErrPermission
		text = "permission denied: this needs " + action + " (" + text + ")"
		// AWS explains a denial only within the caller's own organisation.
		if quirksOf(r.header).hasRequesterPays && !r.byPolicy() && !b.config.requesterPays {
			hint = "grant it, or for a Requester Pays bucket add requester_pays=true to the URL's options"
		}
	case r.status == http.StatusInsufficientStorage: // waiting frees no space
	case r.status >= 500 || r.status == http.StatusRequestTimeout:
		kind = driver.ErrTransient
	case r.is("NotFound") || strings.HasPrefix(r.header.Get("Content-Type"), "text/html"):
		text = errNotS3.Error() + " (" + text + ")"
		hint = "check the endpoint"
	case r.code == "" && r.status != 0:
		kind = driver.ErrTransient
		text = "the reply is cut or garbled (" + text + ")"
	}
	return errs.Hint(errs.Reword(kind, cause, "%s", text), hint)
}

func errArchived(cause error) error {
	return errs.Hint(errs.Reword(nil, cause, "the version is in an archive storage class"), "retrieve it first with aws s3api restore-object")
}

// unanswered is a request that was not sent, or met no response.
func unanswered(err error) error {
	sent, ok := errs.As[*smithyhttp.RequestSendError](err)
	switch {
	case !ok:
		return driver.Classify(nil, err)
	case errors.Is(err, http.ErrSchemeMismatch):
		return errs.Hint(errs.Reword(nil, err, "the endpoint does not speak TLS"), "if that is meant, start it with http://")
	}
	return errs.Reword(nil, err, "%v", sent.Err)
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
		return errs.Hint(errs.Reword(nil, errs.ErrCredentials, "the profile's credential_process failed, or printed no usable credentials"), "run it to see why")
	}
	// The instance role is the last in the SDK's chain. Where there is none its
	// failure is one of the network, which must not be retried.
	if strings.Contains(text, "no EC2 IMDS role found") && !busy && !b.accepted.Load() {
		return errs.Hint(errs.Reword(nil, errs.ErrCredentials, "no credentials were found"), "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or run under a role")
	}
	var kind error
	if busy || retry.IsNetwork(err) || errors.Is(err, context.DeadlineExceeded) {
		kind = driver.ErrTransient
	}
	return errs.Reword(kind, errors.Join(errs.ErrCredentials, err), "%v: %s", errs.ErrCredentials, errs.Quote(text))
}
