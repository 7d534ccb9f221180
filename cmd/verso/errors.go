package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

const (
	exitDone = iota
	exitFailed
	exitUsage
	exitLocked
	// These two are for diff --exit-code.
	exitDifferent
	exitUnverified
)

// errorKind is error.kind in the JSON output.
type errorKind string

const (
	kindUsage       errorKind = "usage"
	kindInterrupted errorKind = "interrupted"
	kindLocked      errorKind = "locked"
	kindNotFound    errorKind = "not-found"
	kindNoBucket    errorKind = "no-bucket"
	kindPermission  errorKind = "permission"
	kindCredentials errorKind = "credentials"
	kindUnreachable errorKind = "unreachable"
	kindConflict    errorKind = "conflict"
	kindUnsupported errorKind = "unsupported"
	kindTooMany     errorKind = "too-many"
	kindManaged     errorKind = "managed"
	kindUnprotected errorKind = "unprotected"
	kindStale       errorKind = "stale"
	kindDifferent   errorKind = "different"
	kindUnverified  errorKind = "unverified"
	kindOther       errorKind = "other"
)

// problem is an error in the command's own words: a cause, and advice.
type problem struct {
	exit int
	kind errorKind
	text string
}

func (p *problem) Error() string { return p.text }

func usagef(format string, args ...any) *problem {
	return &problem{exitUsage, kindUsage, oneLine(fmt.Sprintf(format, args...))}
}

func failf(kind errorKind, format string, args ...any) *problem {
	return &problem{exitFailed, kind, oneLine(fmt.Sprintf(format, args...))}
}

// explain gives an error its sentence and its exit status.
func (a *app) explain(ctx context.Context, err error) *problem {
	if p, ok := errs.As[*problem](err); ok {
		return p
	}
	switch cause := networkCause(err); {
	case errors.Is(err, vfs.ErrLockLifted):
		return failure(kindOther, err, "set the lock again with verso lock")
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		return failf(kindInterrupted, "interrupted before the end; run the same command again to finish")
	case errors.Is(err, vfs.ErrLocked):
		return &problem{exitLocked, kindLocked, a.lockedSentence(err)}
	case errors.Is(err, vfs.ErrUnprotected):
		return failure(kindUnprotected, err, "")
	case errors.Is(err, vfs.ErrManaged):
		return failure(kindManaged, err, "")
	case errors.Is(err, retention.ErrStale):
		return failure(kindStale, err, "check the URL and the job that takes them")
	case errors.Is(err, vfs.ErrNoBucket):
		return failure(kindNoBucket, err, "check its name, and which account the credentials are for")
	case errors.Is(err, errs.ErrCredentials), errors.Is(err, errs.ErrRejected):
		return failure(kindCredentials, err, "")
	case errors.Is(err, fs.ErrPermission):
		return failure(kindPermission, err, "grant the permission, or act as someone who has it")
	case errors.Is(err, vfs.ErrConflict), errors.Is(err, fs.ErrExist):
		return failure(kindConflict, err, "")
	case errors.Is(err, errors.ErrUnsupported):
		return failure(kindUnsupported, err, "")
	case errors.Is(err, fs.ErrNotExist):
		return failure(kindNotFound, err, "")
	case errors.Is(err, vfs.ErrThrottled):
		return failure(kindOther, err, "try again later, with --rate or a lower --concurrency")
	case errors.Is(err, http.ErrSchemeMismatch):
		return failure(kindUnreachable, err, "if the endpoint does not speak TLS, start it with http://")
	case cause != "":
		return failf(kindUnreachable, "cannot reach the store of %s: %s; check the network and %s", a.result.URL, cause, endpointSetting(a.result.URL))
	}
	return failure(kindOther, err, "")
}

func failure(kind errorKind, err error, advice string) *problem {
	return &problem{exitFailed, kind, sentence(err, advice)}
}

// optionHints replaces the library's hints that name one of its options.
var optionHints = map[string]string{
	"WithExposeOlder":       "to let an older version show, add --expose-older",
	"MaxRemove":             "check that the source comes first; if that many are meant, allow them with --max-remove",
	"WithAllowEmpty":        "if that is meant, add --allow-empty",
	"WithAllowRoot":         "if you mean all of it, add --allow-root",
	"WithAllowManaged":      "to delete from it all the same, add --allow-managed",
	"CopyCompliance":        "to copy that too add --copy-compliance, or to do without it --allow-loss locks",
	"LossEncryption":        "if the copy may lack its source's encryption, add --allow-loss encryption",
	"LossLocks":             "if the copy may lack its source's locks, add --allow-loss locks",
	"WithVersions":          "on GCS and Azure add ?versions=true to the URL",
	"WithKMSKey":            "read the version, and write it with the provider's own tool",
	"gcsfs.WithUserProject": "name the project to bill with ?user_project=NAME in the URL",
	"s3fs.WithPartSize":     "raise their size with part_size in the URL's options, such as part_size=64MiB",
	"Walk":                  "stream them with -r",
}

// sentence words an error of the library, without its name for the operation.
// advice is for an error that has no hint of its own.
func sentence(err error, advice string) string {
	text := err.Error()
	hint, option := errs.HintOf(err)
	switch e := err.(type) { //nolint:errorlint // the text of a wrapper is kept
	case *fs.PathError:
		text = errs.Quote(e.Path) + ": " + e.Err.Error()
	case *vfs.OpError:
		hint, option, text = cmp.Or(e.Hint, hint), cmp.Or(e.Option, option), e.Err.Error()
		if _, named := e.Err.(*vfs.LockedError); !named { //nolint:errorlint // only its own text starts with the URL
			text = errs.Quote(e.URL) + ": " + text
		}
	}
	if advice = cmp.Or(optionHints[option], hint, advice); advice != "" {
		// An error that wraps another operation's ends with the hint already.
		text = strings.TrimSuffix(text, "; "+hint) + "; " + advice
	}
	return oneLine(strings.ReplaceAll(text, "\n", "; ")) // errors.Join writes a line for each
}

func (a *app) lockedSentence(err error) string {
	r := a.result.Report
	if r == nil || entries(r.Locked) == 0 {
		return sentence(err, "try again when the lock has ended")
	}
	var hold, governance, unread bool
	for _, f := range r.Failures {
		if lock, ok := errs.As[*vfs.LockedError](f.Err); ok {
			hold, governance = hold || lock.LegalHold, governance || lock.Mode == vfs.Governance
			unread = unread || lock.Mode == "" && !lock.LegalHold && lock.RetainUntil.IsZero()
		}
	}
	advice := "run this again when the locks have ended"
	switch {
	case hold:
		advice = "run this again when the locks have ended (verso lock URL --version ID --release ends a legal hold)"
	case !r.LastUnlock.IsZero():
		advice = "run this again after " + a.stamp(r.LastUnlock)
	}
	if governance && !a.given("bypass-governance") {
		advice += ", or lift governance locks with --bypass-governance"
	}
	if unread && r.LastUnlock.IsZero() {
		advice += "; to see when that is takes " + lockRights(a.result.URL)
	}
	return fmt.Sprintf("locks protect %s; %s", counted(entries(r.Locked), "version"), advice)
}

// lockRights names what it takes to read a version's lock.
func lockRights(url string) string {
	switch scheme, _, _ := strings.Cut(url, "://"); scheme {
	case "gs":
		return "storage.objects.get"
	case "azureblob":
		return "the right to read the blob"
	}
	return "s3:GetObjectRetention and s3:GetObjectLegalHold"
}

// networkCause says why a store could not be reached, or nothing if that was not the trouble.
func networkCause(err error) string {
	if e, ok := errs.As[*net.DNSError](err); ok {
		return fmt.Sprintf("the name %s does not resolve", e.Name)
	}
	if e, ok := errs.As[*tls.CertificateVerificationError](err); ok {
		return fmt.Sprintf("its certificate is not trusted (%v)", e.Err)
	}
	if _, ok := errs.As[tls.RecordHeaderError](err); ok {
		return "it does not speak TLS"
	}
	if e, ok := errs.As[*net.OpError](err); ok && e.Addr != nil {
		return fmt.Sprintf("%s at %v", reason(e), e.Addr)
	}
	if errors.Is(err, errs.ErrStalled) {
		return "it does not answer"
	}
	return ""
}

func endpointSetting(url string) string {
	switch scheme, _, _ := strings.Cut(url, "://"); {
	case scheme == "gs":
		return "STORAGE_EMULATOR_HOST, if it is set"
	case scheme == "vault":
		return "the URL's host and port, and VAULT_CACERT"
	case scheme == "azureblob":
		return "the account's name or AZURE_STORAGE_CONNECTION_STRING"
	case strings.Contains(url, "endpoint="):
		return "the URL's endpoint"
	}
	return "the endpoint (S3_ENDPOINT or AWS_ENDPOINT_URL)"
}

// reason is the innermost error, which for the system's is a few plain words.
func reason(err error) string {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}

// printCauses prints the causes of err, down to the SDK's own.
func (a *app) printCauses(err error) {
	shown := a.result.Error.Message
	for _, text := range errs.Causes(err) {
		if !strings.Contains(shown, text) {
			a.notef("  cause: %s", strings.Join(strings.Fields(text), " "))
			shown += text
		}
	}
}
