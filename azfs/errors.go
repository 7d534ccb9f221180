package azfs

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// Codes for which the SDK has no constant.
const (
	codeLegalHold         bloberror.Code = "BlobImmutableDueToLegalHold"
	codeDirectoryNotEmpty bloberror.Code = "DirectoryIsNotEmpty"
)

// translate classifies an error of the SDK, and makes it one line.
func translate(err error, needs right) error {
	if err == nil {
		return nil
	}
	refusal, ok := errs.As[*azcore.ResponseError](err)
	if !ok || refusal.RawResponse == nil {
		if failed, ok := errs.As[*url.Error](err); ok {
			failed.URL, _, _ = strings.Cut(failed.URL, "?")
		}
		return reword(nil, err, err.Error())
	}
	reply := refusal.RawResponse
	code := bloberror.Code(refusal.ErrorCode)
	err = errs.WithSecrets(err, sentSecrets(reply.Request)...)
	text, badHeader := describe(reply, code)
	if code == bloberror.BlobImmutableDueToPolicy || code == codeLegalHold {
		return &driver.LockedError{LegalHold: code == codeLegalHold, Err: reword(nil, err, text)}
	}
	if badCredentials(err) {
		err = errors.Join(errs.ErrRejected, err)
	}
	if code == bloberror.OperationTimedOut {
		err = errors.Join(driver.ErrMayHaveWorked, err)
	}
	cause, kind := meaning(reply.StatusCode, code)
	if errors.Is(kind, fs.ErrPermission) && cause == "" {
		cause = fmt.Sprintf("this needs %s (the role Storage Blob Data %s) or %s", needs.action, needs.role, needs.sas)
		if code == bloberror.AuthorizationFailure {
			// Azure's firewall answers so, and Azurite to a wrong key.
			cause += ", valid credentials, and an address that the account's network rules allow"
		}
	}
	err = reword(kind, err, strings.TrimPrefix(cause+": "+text, ": "))
	// A HEAD's reply has no body to name the header.
	mayBeTheVersion := badHeader == "" || badHeader == versionHeader
	if code == bloberror.InvalidHeaderValue && mayBeTheVersion && reply.Request != nil {
		err = errs.Hint(err, "the server may lack the API version "+versionOf(reply.Request))
	}
	return retry.After(err, reply.Header)
}

// sentSecrets are the credentials in a request, which may be nil.
func sentSecrets(req *http.Request) []string {
	if req == nil || req.URL == nil {
		return nil
	}
	signature := req.URL.Query().Get("sig")
	_, token, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	return []string{signature, url.QueryEscape(signature), token}
}

// meaning returns a refusal's kind, and its cause where Azure's message is unclear.
func meaning(status int, code bloberror.Code) (cause string, kind error) {
	switch code {
	// No other 404 will do: a proxy or an anonymous caller gets one as well.
	case bloberror.BlobNotFound:
		return "", fs.ErrNotExist
	case bloberror.ContainerNotFound, bloberror.ContainerBeingDeleted:
		return "no such container", driver.ErrNoBucket
	case bloberror.ConditionNotMet, bloberror.TargetConditionNotMet, bloberror.SourceConditionNotMet:
		return "", driver.ErrChanged
	case bloberror.OperationNotAllowedOnRootBlob:
		// Not ErrChanged, which spares a later write: the listed version itself is still there.
		return "the version is still the current one", driver.ErrConflict
	case bloberror.SnapshotsPresent:
		return "the blob has snapshots, which only a purge with ?versions=true destroys", driver.ErrConflict
	case bloberror.InvalidBlockList:
		return "another write or a delete has discarded the uploaded blocks", driver.ErrConflict
	case bloberror.BlobArchived, bloberror.BlobBeingRehydrated:
		return "the version is in the Archive tier, and must be rehydrated first", nil
	case bloberror.AuthenticationFailed, bloberror.InvalidAuthenticationInfo, bloberror.NoAuthenticationInformation:
		return "the credentials were refused, or have expired", fs.ErrPermission
	case bloberror.ServerBusy, bloberror.OperationTimedOut: // both are how an overloaded partition answers
		return "", driver.ErrThrottled
	case bloberror.MD5Mismatch, bloberror.PendingCopyOperation:
		return "", driver.ErrTransient
	case bloberror.InvalidResourceName, bloberror.InvalidURI, bloberror.OutOfRangeInput:
		return "", fs.ErrInvalid
	}
	switch name := string(code); {
	case strings.HasPrefix(name, "Lease"):
		return "somebody holds a lease on the blob", driver.ErrConflict
	case status == http.StatusNotImplemented, strings.HasPrefix(name, "FeatureNot"), strings.HasPrefix(name, "Unsupported"):
		return "", errors.ErrUnsupported
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return "", fs.ErrPermission
	case status == http.StatusTooManyRequests:
		return "", driver.ErrThrottled
	case status == http.StatusRequestTimeout, status >= 500:
		return "", driver.ErrTransient
	}
	return "", nil
}

// describe leaves out a refusal's details, which may quote a signature.
func describe(reply *http.Response, code bloberror.Code) (text, badHeader string) {
	var body struct{ Message, HeaderName string }
	if data, err := runtime.Payload(reply); err == nil {
		_ = xml.Unmarshal(data, &body) // a proxy's page has neither
	}
	text = fmt.Sprintf("Azure answered %d %s %s", reply.StatusCode, code, body.HeaderName)
	if first, _, _ := strings.Cut(body.Message, "\n"); first != "" {
		text = strings.TrimSpace(text) + ": " + strings.TrimSuffix(strings.TrimSpace(first), ".")
	}
	if id := reply.Header.Get("x-ms-request-id"); id != "" {
		text += " (request " + id + ")"
	}
	return text, body.HeaderName
}

var banner = regexp.MustCompile(`-{20,}`)

// reword is errs.Reword with a text of one line.
func reword(kind, cause error, text string) error {
	text = banner.ReplaceAllString(text, "")
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return errs.Reword(kind, cause, "%s", strings.Join(words, " "))
}

func statusOf(err error) int {
	if reply, ok := errs.As[*azcore.ResponseError](err); ok {
		return reply.StatusCode
	}
	return 0
}

// badCredentials reports a failure to authenticate, which every other request would share.
func badCredentials(err error) bool {
	return statusOf(err) == http.StatusUnauthorized || bloberror.HasCode(err, bloberror.AuthenticationFailed)
}
