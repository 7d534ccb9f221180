package vaultfs

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"regexp"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// maxQuoted bounds how much of the server's own words an error has.
const maxQuoted = 300

var (
	// errRaced is the refusal of a check-and-set.
	errRaced      = errs.New(driver.ErrConflict, "the file was written meanwhile")
	errKeyDeleted = errs.New(driver.ErrChanged, "the key was deleted meanwhile")
	errGarbled    = errs.New(driver.ErrTransient, "the reply is garbled, or not Vault's")
	errMissing    = driver.Classify(fs.ErrNotExist, fs.ErrNotExist)

	// The listener's limits on a request and on a JSON string, and those of Raft and Consul.
	tooLarge = regexp.MustCompile(`(?i)too large|exceeds allowed length|value exceeds`)
)

// decode fills r.into, and reports whether the engine has no such thing. Errors
// never quote a body, which may hold a secret.
func (b *backend) decode(r request, resp *http.Response, body []byte, token string) (missing bool, _ error) {
	if r.endpoint == readData && resp.StatusCode == http.StatusOK {
		// A secret can be large, so it is parsed only once. Its reader checks that it is there.
		if json.Unmarshal(body, &struct{ Data any }{r.into}) != nil {
			return false, errGarbled
		}
		return false, nil
	}
	var parsed struct {
		ID     string `json:"request_id"`
		Data   json.RawMessage
		Errors []string
		// A wrapped reply can stand for a request that still waits for approval.
		Wrapped *struct{} `json:"wrap_info"`
	}
	valid := json.Unmarshal(body, &parsed) == nil
	hasData := valid && len(parsed.Data) > 0 && string(parsed.Data) != "null"
	switch status := resp.StatusCode; {
	case status == http.StatusNoContent && r.into == nil:
		return false, nil
	case status == http.StatusOK && valid && r.into == nil && parsed.ID != "" && parsed.Wrapped == nil:
		return false, nil
	case r.into != nil && hasData && (status == http.StatusOK || (status == http.StatusNotFound && r.endpoint == readData)):
		if json.Unmarshal(parsed.Data, r.into) != nil {
			return false, errGarbled
		}
		return status == http.StatusNotFound, nil
	case status < http.StatusMultipleChoices:
		return false, errGarbled
	case status == http.StatusNotFound && len(parsed.Errors) == 0 && ((valid && parsed.Errors != nil) || r.endpoint == patchMetadata):
		// A proxy's 404 has no empty list of errors, and a missing mount's has a message.
		return true, nil
	}
	text := strings.Join(strings.Fields(strings.Join(parsed.Errors, "; ")), " ")
	if len(body) < maxQuoted && strings.Contains(string(body), "HTTP request to an HTTPS server") {
		return false, errors.New("the server speaks HTTPS, and the URL has tls=false")
	}
	return false, retry.After(b.refusal(r, resp.StatusCode, text, token), resp.Header)
}

// quote makes the server's words fit for an error.
func quote(text, token string) string {
	text = errs.Redact(text, token) // before it is cut, perhaps within the token
	return errs.Quote(text[:min(len(text), maxQuoted)])
}

// refusal says what a status and Vault's words mean.
func (b *backend) refusal(r request, status int, text, token string) error {
	var kind error
	switch {
	case status < http.StatusBadRequest:
		return errs.Hint(errs.New(nil, "the server answered with a redirect (%d), which is not followed, so that the token goes nowhere else", status),
			"name the active node in the URL")
	case status == http.StatusForbidden:
		return b.denial(r, text, token != "")
	case status == http.StatusNotFound && strings.Contains(text, "no handler for route"):
		return b.errNoMount()
	case strings.Contains(text, "Vault is sealed"):
		return errs.Hint(errs.New(nil, "the Vault server is sealed"), "unseal it with vault operator unseal")
	case strings.Contains(text, "metadata check-and-set"), strings.Contains(text, "metadata_cas must be 0"):
		kind = driver.ErrTransient // the next attempt reads the metadata anew
	case strings.Contains(text, "check-and-set parameter did not match"):
		return errRaced
	case r.endpoint == writeData && (status == http.StatusRequestEntityTooLarge || tooLarge.MatchString(text)):
		return errs.Invalid("the file, in base64, is over the server's size limit (%d %s)", status, quote(text, token))
	case status == http.StatusTooManyRequests:
		kind = driver.ErrThrottled
	case status == http.StatusPreconditionFailed, // a standby that has not caught up
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented,
		strings.Contains(text, "unavailable for a brief period"): // a mount that is being set up
		kind = driver.ErrTransient
	}
	return errs.New(kind, "the server answered %d: %s", status, cmp.Or(quote(text, token), http.StatusText(status)))
}

func (b *backend) denial(r request, text string, hasToken bool) error {
	const login = "set VAULT_TOKEN, or run vault login"
	switch {
	case !hasToken:
		return errs.Hint(errs.Reword(fs.ErrPermission, errs.ErrRejected, "permission denied: there is no token"), login)
	case strings.Contains(text, "invalid token"):
		return errs.Hint(errs.Reword(fs.ErrPermission, errs.ErrLapsed, "permission denied: the token is wrong, or has expired or been revoked"), login)
	case r.endpoint == readMount:
		return errs.Hint(errs.New(fs.ErrPermission, "permission denied: there is no mount %s, or the token has no right in it", b.mount),
			"check the mount's name, and the token's policies")
	}
	return errs.New(fs.ErrPermission, "permission denied: the token's policy needs %s on %s", r.capability, r.path)
}

func (b *backend) errNoMount() error {
	return errs.Hint(errs.New(driver.ErrNoBucket, "there is no mount %s", b.mount),
		"vault secrets list shows the mounts; one with a slash in its name needs ?mount=NAME in the URL")
}
