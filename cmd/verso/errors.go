package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"regexp"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
)

const (
	exitDone = iota
	exitFailed
	exitUsage
	exitLocked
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
	kindUnreachable errorKind = "unreachable"
	kindConflict    errorKind = "conflict"
	kindUnsupported errorKind = "unsupported"
	kindTooMany     errorKind = "too-many"
	kindOther       errorKind = "other"
)

// problem is an error in the command's own words: a cause and a cure.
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
	// The library's errors start with its own name for the operation, such as "stat".
	text := regexp.MustCompile(`^[a-z ]+ ("?[a-z0-9]+://)`).ReplaceAllString(reword(err.Error()), "$1")
	switch {
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		return failf(kindInterrupted, "interrupted before the end; run the same command again to finish")
	case errors.Is(err, vfs.ErrLocked):
		return &problem{exitLocked, kindLocked, oneLine(a.lockedSentence(text))}
	case errors.Is(err, vfs.ErrNoBucket):
		return failf(kindNoBucket, "%s", withCure(text, "check its name, and which account the credentials are for"))
	case errors.Is(err, fs.ErrPermission):
		return failf(kindPermission, "%s", withCure(text, "grant the permission, or act as someone who has it"))
	case errors.Is(err, vfs.ErrConflict), errors.Is(err, fs.ErrExist):
		return failf(kindConflict, "%s", text)
	case errors.Is(err, errors.ErrUnsupported):
		return failf(kindUnsupported, "%s", text)
	case errors.Is(err, fs.ErrNotExist):
		return failf(kindNotFound, "%s", text)
	case errors.Is(err, vfs.ErrThrottled):
		return failf(kindOther, "%s", withCure(text, "try again later, with --rate or a lower --concurrency"))
	}
	if cause := networkCause(err); cause != "" && !errors.Is(err, errs.ErrCredentials) {
		return failf(kindUnreachable, "cannot reach the store of %s: %s; check the network and %s", a.result.URL, cause, endpointSetting(a.result.URL))
	}
	return failf(kindOther, "%s", text)
}

func withCure(text, cure string) string {
	if strings.Contains(text, "; ") {
		return text
	}
	return text + "; " + cure
}

func (a *app) lockedSentence(text string) string {
	r := a.result.Report
	if r == nil || entries(r.Locked) == 0 {
		return text + "; try again when the lock has ended"
	}
	var hold, governance bool
	for _, f := range r.Failures {
		if lock, ok := errs.As[*vfs.LockedError](f.Err); ok {
			hold, governance = hold || lock.LegalHold, governance || lock.Mode == vfs.Governance
		}
	}
	cure := "run this again when the locks have ended"
	switch {
	case hold:
		cure = "run this again when the locks have ended (verso lock URL --version ID --release ends a legal hold)"
	case !r.LastUnlock.IsZero():
		cure = "run this again after " + a.stamp(r.LastUnlock)
	}
	if governance && !a.given("bypass-governance") {
		cure += ", or lift governance locks with --bypass-governance"
	}
	return fmt.Sprintf("locks protect %s; %s", counted(entries(r.Locked), "version"), cure)
}

// networkCause says why a store could not be reached, or nothing if that was not the trouble.
func networkCause(err error) string {
	if e, ok := errs.As[*net.DNSError](err); ok {
		return fmt.Sprintf("the name %s does not resolve", e.Name)
	}
	if e, ok := errs.As[*tls.CertificateVerificationError](err); ok {
		return fmt.Sprintf("its certificate is not trusted (%v)", e.Err)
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

// reword puts flags in the place of the library's names.
func reword(text string) string {
	return strings.NewReplacer(
		"give WithExposeOlder", "add --expose-older",
		"WithBypassGovernance", "--bypass-governance",
		"on GCS, Azure and memfs turn it on with WithVersions(), or ?versions=true in the URL", "on GCS and Azure add ?versions=true to the URL",
		"raise their size with s3fs.WithPartSize", "split the file",
		"write it with WithKMSKey", "write it with the provider's own tool",
		"stream them with Walk", "stream them with -r",
	).Replace(text)
}

// printCauses prints the errors beneath err, down to the SDK's own.
func (a *app) printCauses(err error) {
	shown := a.result.Error.Message
	for err != nil {
		if text := err.Error(); !strings.Contains(shown, text) {
			a.notef("  cause: %s", a.redact(strings.Join(strings.Fields(text), " ")))
			shown += text
		}
		// The library's errors let only errors.As through.
		wrapper, ok := errs.As[interface {
			error
			Unwrap() error
		}](err)
		if !ok {
			return
		}
		err = wrapper.Unwrap()
	}
}

// redact hides the credentials that a server's or an SDK's own words may quote.
func (a *app) redact(text string) string {
	for _, name := range []string{
		"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "S3_ACCESS_KEY_ID", "S3_SECRET_ACCESS_KEY",
		"AZURE_STORAGE_KEY", "AZURE_STORAGE_SAS_TOKEN", "AZURE_STORAGE_CONNECTION_STRING", "AZURE_CLIENT_SECRET",
	} {
		if secret := strings.TrimSpace(a.getenv(name)); secret != "" {
			text = strings.ReplaceAll(text, secret, "REDACTED")
		}
	}
	return regexp.MustCompile(`(?i)((?:sig|signature|credential|token|upload_id|accountkey)[=:]|HTTP request ')[^&;\s"']+`).
		ReplaceAllString(text, "${1}REDACTED")
}
