package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// As is errors.AsType, which Go has only from 1.26 on.
func As[E error](err error) (E, bool) {
	var target E
	ok := err != nil && errors.As(err, &target)
	return target, ok
}

// IsAny reports whether err matches any of the kinds.
func IsAny(err error, kinds ...error) bool {
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}

// Explain gives an error its sentence and its exit status. It returns nil for nil.
func (e *Env) Explain(ctx context.Context, err error) *result.Problem {
	if p, ok := As[*result.Problem](err); ok || err == nil {
		return p
	}
	if p := explainRefusal(err); p != nil {
		return p
	}
	switch {
	case errors.Is(err, vfs.ErrLockLifted):
		return Failure(result.KindOther, err, "set the lock again with verso lock")
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		return result.Exitf(result.ExitFailed, result.KindInterrupted, "interrupted before the end; run the same command again to finish")
	case errors.Is(err, vfs.ErrLocked):
		return result.Exitf(result.ExitLocked, result.KindLocked, "%s", e.lockedSentence(err))
	case errors.Is(err, vfs.ErrUnprotected):
		return Failure(result.KindUnprotected, err, "")
	case errors.Is(err, vfs.ErrManaged):
		return Failure(result.KindManaged, err, "")
	case errors.Is(err, vfs.ErrDamaged):
		return Failure(result.KindDamaged, err, "")
	case errors.Is(err, retention.ErrExpiring):
		return Failure(result.KindExpiring, err, "")
	case errors.Is(err, retention.ErrStale):
		return Failure(result.KindStale, err, "check the URL and the job that takes them; verso undelete -r brings deleted ones back")
	case errors.Is(err, vfs.ErrNoBucket):
		return Failure(result.KindNoBucket, err, "check its name, and which account the credentials are for")
	case errors.Is(err, vfs.ErrCredentials):
		return Failure(result.KindCredentials, err, "")
	case errors.Is(err, fs.ErrPermission):
		return Failure(result.KindPermission, err, "grant the permission, or act as someone who has it")
	case IsAny(err, vfs.ErrConflict, fs.ErrExist):
		return Failure(result.KindConflict, err, "")
	case errors.Is(err, errors.ErrUnsupported):
		return Failure(result.KindUnsupported, err, "")
	case errors.Is(err, fs.ErrNotExist):
		return Failure(result.KindNotFound, err, "")
	case errors.Is(err, vfs.ErrThrottled):
		return Failure(result.KindOther, err, "try again later, with --rate or a lower --concurrency")
	case errors.Is(err, http.ErrSchemeMismatch):
		return Failure(result.KindUnreachable, err, "if the endpoint does not speak TLS, start it with http://")
	case IsUnreachable(err):
		return unreachable(err, e.Result.URL, endpointSetting(e.Result.URL))
	}
	return Failure(result.KindOther, err, "")
}

// Failure words an error of the library. advice is for one that has no hint of its own.
func Failure(kind result.Kind, err error, advice string) *result.Problem {
	return &result.Problem{Exit: result.ExitFailed, Kind: kind, Message: sentence(err, advice), Flag: overrideOf(err).flag}
}

// Sentence words an error of the library, without its name for the operation.
func Sentence(err error) string { return sentence(err, "") }

// rewordings replaces the library's hints that name an option for which the command has no flag.
var rewordings = map[string]string{
	"WithVersions":          "on GCS and Azure add ?versions=true to the URL",
	"WithKMSKey":            "read the version, and write it with the provider's own tool",
	"gcsfs.WithUserProject": "name the project to bill with ?user_project=NAME in the URL",
	"s3fs.WithPartSize":     "raise their size with part_size in the URL's options, such as part_size=64MiB",
}

func sentence(err error, advice string) string {
	text := err.Error()
	switch e := err.(type) { //nolint:errorlint // the text of a wrapper is kept
	case *fs.PathError:
		text = quoteIfNeeded(e.Path) + ": " + e.Err.Error()
	case *vfs.OpError:
		text = e.Err.Error()
		if _, named := e.Err.(*vfs.LockedError); !named { //nolint:errorlint // only its own text starts with the URL
			text = quoteIfNeeded(e.URL) + ": " + text
		}
	}
	hint, option := vfs.HintOf(err)
	advice = cmp.Or(rewordings[option], hint, advice)
	if o := overrideOf(err); o.flag != "" {
		advice = o.String()
	}
	if advice != "" {
		// An error that wraps another operation's ends with the hint already.
		text = strings.TrimSuffix(text, "; "+hint) + "; " + advice
	}
	return ui.OneLine(strings.ReplaceAll(text, "\n", "; ")) // errors.Join writes a line for each
}

// quoteIfNeeded writes a URL as the library's errors do.
func quoteIfNeeded(url string) string {
	if ui.IsPlain(url) {
		return url
	}
	return strconv.Quote(url)
}

// Reason is the innermost error, which for the system's is a few plain words.
func Reason(err error) string {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}

func (e *Env) lockedSentence(err error) string {
	r := e.Result.Report
	if r == nil || result.Count(r.Locked) == 0 {
		return sentence(err, "try again when the lock has ended")
	}
	var hold, governance, unread bool
	for _, f := range r.Failures {
		lock, ok := As[*vfs.LockedError](f.Err)
		if !ok {
			continue
		}
		known := lock.Mode != "" || lock.LegalHold || !lock.RetainUntil.IsZero()
		hold = hold || lock.LegalHold
		governance = governance || lock.Mode == vfs.Governance
		unread = unread || !known
	}
	advice := "run this again when the locks have ended"
	switch {
	case hold:
		advice += " (verso lock URL --version ID --release ends a legal hold)"
	case !r.LastUnlock.IsZero():
		advice = "run this again after " + e.Out.Stamp(r.LastUnlock)
	}
	if governance && !e.Flags.Given("bypass-governance") {
		advice += ", or lift governance locks with --bypass-governance"
	}
	if unread && r.LastUnlock.IsZero() {
		advice += "; to see when that is takes " + LockRights(e.Result.URL)
	}
	return fmt.Sprintf("locks protect %s; %s", ui.Counted(result.Count(r.Locked), "version"), advice)
}

// IsUnreachable reports whether err is a failure of the network.
func IsUnreachable(err error) bool { return networkCause(err) != "" }

// EitherUnreachable names both stores in a failure of the network, whose cause tells which it was.
func (e *Env) EitherUnreachable(ctx context.Context, err error, first, second Target) error {
	switch {
	case !IsUnreachable(err), e.Explain(ctx, err).Kind != result.KindUnreachable:
		return err
	case second.IsLocal():
		return unreachable(err, first.URL, endpointSetting(first.URL))
	case first.IsLocal(), first.URL == second.URL:
		return unreachable(err, second.URL, endpointSetting(second.URL))
	}
	return unreachable(err, first.URL+" or that of "+second.URL, "their endpoints")
}

func unreachable(err error, where, setting string) *result.Problem {
	return result.Exitf(result.ExitFailed, result.KindUnreachable,
		"cannot reach the store of %s: %s; check the network and %s", where, networkCause(err), setting)
}

// networkCause says why a store could not be reached, or nothing if that was not the trouble.
func networkCause(err error) string {
	if e, ok := As[*net.DNSError](err); ok {
		return fmt.Sprintf("the name %s does not resolve", e.Name)
	}
	if e, ok := As[*tls.CertificateVerificationError](err); ok {
		return fmt.Sprintf("its certificate is not trusted (%v)", e.Err)
	}
	if _, ok := As[tls.RecordHeaderError](err); ok {
		return "it does not speak TLS"
	}
	if e, ok := As[*net.OpError](err); ok && e.Addr != nil {
		return fmt.Sprintf("%s at %v", Reason(e), e.Addr)
	}
	if errors.Is(err, vfs.ErrStalled) {
		return "it does not answer"
	}
	return ""
}
