package azfs

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
)

// Codes for which the SDK has no constant.
const (
	codeLegalHold         bloberror.Code = "BlobImmutableDueToLegalHold"
	codeDirectoryNotEmpty bloberror.Code = "DirectoryIsNotEmpty"
)

// right is what a request needs, in a role and in a shared access signature.
type right struct{ action, role, sas string }

var (
	mayRead          = right{"blobs/read", "Reader", "the SAS right r"}
	mayList          = right{"blobs/read", "Reader", "the SAS right l"}
	mayReadContainer = right{"containers/read", "Reader", "an account SAS with the right r on containers"}
	mayWrite         = right{"blobs/write", "Contributor", "the SAS right w"}
	mayDelete        = right{"blobs/delete", "Contributor", "the SAS right d"}
	mayDeleteVersion = right{"blobs/deleteBlobVersion/action", "Owner", "the SAS right x"}
	mayHold          = right{"containers/write", "Contributor", "the SAS right i"}
	mayReadTags      = right{"blobs/tags/read", "Owner", "the SAS right t"}
	mayWriteTags     = right{"blobs/write and blobs/tags/write", "Owner", "the SAS rights w and t"}
	mayLock          = right{"blobs/immutableStorage/runAsSuperUser/action", "Owner", "the SAS right i"}
)

// send makes one attempt at a request, and says what its failure means.
func send[T any](ctx context.Context, needs right, request func(context.Context) (T, error)) (T, http.Header, error) {
	var raw *http.Response
	result, err := request(policy.WithCaptureResponse(policy.WithRetryOptions(ctx, policy.RetryOptions{MaxRetries: -1}), &raw))
	if err == nil {
		if raw.StatusCode == http.StatusAccepted {
			// The SDK leaves a batch's reply open. Reading it to its end frees the connection.
			_, _ = io.CopyN(io.Discard, raw.Body, 4096)
			_ = raw.Body.Close()
		}
		return result, raw.Header, nil
	}
	if raw != nil {
		// The SDK leaves a download open if it cannot parse the headers.
		defer raw.Body.Close()
		// A credential's own request is captured too, and has no API version.
		fromStore := raw.Request == nil || raw.Request.Header[versionHeader] != nil //nolint:staticcheck // the SDK's spelling
		if _, refused := errs.As[*azcore.ResponseError](err); !refused && fromStore && raw.StatusCode < 300 && ctx.Err() == nil {
			return result, nil, vfs.Classify(vfs.ErrTransient, reword(err, "the reply is garbled: "+err.Error()))
		}
	}
	return result, nil, translate(err, needs)
}

// translate classifies an error of the SDK, and makes it one line.
func translate(err error, needs right) error {
	if err == nil {
		return nil
	}
	reply, ok := errs.As[*azcore.ResponseError](err)
	if !ok {
		if failed, ok := errs.As[*url.Error](err); ok {
			failed.URL, _, _ = strings.Cut(failed.URL, "?")
		}
		return vfs.Classify(nil, reword(err, err.Error()))
	}
	text := describe(reply)
	code := bloberror.Code(reply.ErrorCode)
	if code == bloberror.BlobImmutableDueToPolicy || code == codeLegalHold {
		return &vfs.LockedError{LegalHold: code == codeLegalHold, Err: reword(err, text)}
	}
	advice, kind := meaning(reply.StatusCode, code)
	if errors.Is(kind, fs.ErrPermission) && advice == "" {
		advice = fmt.Sprintf("this needs %s (the role Storage Blob Data %s) or %s", needs.action, needs.role, needs.sas)
		if code == bloberror.AuthorizationFailure {
			// Azure's firewall answers so, and Azurite to a wrong key.
			advice += ", valid credentials, and an address that the account's network rules allow"
		}
	}
	if advice != "" {
		text = advice + ": " + text
	}
	err = vfs.Classify(kind, reword(err, text))
	if reply.RawResponse == nil {
		return err
	}
	// A HEAD's reply has no body to name the header.
	if sent := reply.RawResponse.Request; code == bloberror.InvalidHeaderValue && sent != nil && cmp.Or(detailsOf(reply).HeaderName, versionHeader) == versionHeader {
		err = errs.Hint(err, "the server may lack the API version "+strings.Join(sent.Header[versionHeader], "")+ //nolint:staticcheck // the SDK's spelling
			": update Azurite, or give azfs.New a client that sets an older "+versionHeader)
	}
	return retry.After(err, reply.RawResponse.Header)
}

// meaning gives what a refusal's own words leave unsaid, and its kind.
func meaning(status int, code bloberror.Code) (advice string, kind error) {
	switch code {
	// No other 404 will do: a proxy or an anonymous caller gets one as well.
	case bloberror.BlobNotFound:
		return "", fs.ErrNotExist
	case bloberror.ContainerNotFound, bloberror.ContainerBeingDeleted:
		return "no such container", vfs.ErrNoBucket
	case bloberror.ConditionNotMet, bloberror.TargetConditionNotMet, bloberror.SourceConditionNotMet:
		return "", vfs.ErrChanged
	case bloberror.OperationNotAllowedOnRootBlob:
		// Not ErrChanged, which spares a later write: the listed version itself is still there.
		return "the version is still the current one", vfs.ErrConflict
	case bloberror.SnapshotsPresent:
		return "the blob has snapshots, which only a purge with ?versions=true destroys", vfs.ErrConflict
	case bloberror.InvalidBlockList:
		return "another write or a delete has discarded the uploaded blocks", vfs.ErrConflict
	case bloberror.BlobArchived, bloberror.BlobBeingRehydrated:
		return "the version is in the Archive tier, and must be rehydrated first", nil
	case bloberror.AuthenticationFailed, bloberror.InvalidAuthenticationInfo, bloberror.NoAuthenticationInformation:
		return "the credentials were refused, or have expired", fs.ErrPermission
	case bloberror.ServerBusy, bloberror.OperationTimedOut: // both are how an overloaded partition answers
		return "", vfs.ErrThrottled
	case bloberror.MD5Mismatch, bloberror.PendingCopyOperation:
		return "", vfs.ErrTransient
	case bloberror.InvalidResourceName, bloberror.InvalidURI, bloberror.OutOfRangeInput:
		return "", fs.ErrInvalid
	}
	switch name := string(code); {
	case strings.HasPrefix(name, "Lease"):
		return "somebody holds a lease on the blob", vfs.ErrConflict
	case status == http.StatusNotImplemented, strings.HasPrefix(name, "FeatureNot"), strings.HasPrefix(name, "Unsupported"):
		return "", errors.ErrUnsupported
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return "", fs.ErrPermission
	case status == http.StatusTooManyRequests:
		return "", vfs.ErrThrottled
	case status == http.StatusRequestTimeout, status >= 500:
		return "", vfs.ErrTransient
	}
	return "", nil
}

// detailsOf reads only those parts of a refusal's body that cannot quote a signature.
func detailsOf(reply *azcore.ResponseError) (body struct{ Message, HeaderName string }) {
	if data, err := runtime.Payload(reply.RawResponse); err == nil {
		_ = xml.Unmarshal(data, &body) // a proxy's page has none of them
	}
	return body
}

func describe(reply *azcore.ResponseError) string {
	text := fmt.Sprintf("Azure answered %d %s", reply.StatusCode, reply.ErrorCode)
	if reply.RawResponse == nil {
		return text
	}
	body := detailsOf(reply)
	if body.HeaderName != "" {
		text += " for the header " + body.HeaderName
	}
	if first, _, _ := strings.Cut(body.Message, "\n"); first != "" {
		text += ": " + strings.TrimSuffix(strings.TrimSpace(first), ".")
	}
	if id := reply.RawResponse.Header.Get("x-ms-request-id"); id != "" {
		text += " (request " + id + ")"
	}
	return text
}

var (
	signature = regexp.MustCompile(`(?i)\b(sig=)[^&\s"]+`)
	banner    = regexp.MustCompile(`-{20,}`)
)

// reworded keeps the SDK's error reachable behind a text that is fit for a log.
type reworded struct {
	text string
	err  error
}

func reword(err error, text string) error {
	text = banner.ReplaceAllString(signature.ReplaceAllString(text, "${1}REDACTED"), "")
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return &reworded{text: strings.Join(words, " "), err: err}
}

func (e *reworded) Error() string { return e.text }
func (e *reworded) Unwrap() error { return e.err }

func statusOf(err error) int {
	if reply, ok := errs.As[*azcore.ResponseError](err); ok {
		return reply.StatusCode
	}
	return 0
}

// badCredentials reports a failure to prove who is calling, which no other
// request would escape.
func badCredentials(err error) bool {
	return statusOf(err) == http.StatusUnauthorized || bloberror.HasCode(err, bloberror.AuthenticationFailed)
}
