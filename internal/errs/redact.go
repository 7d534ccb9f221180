package errs

import (
	"regexp"
	"strings"
)

const redacted = "REDACTED"

// A secret shorter than longSecret may be part of an ordinary name, as "root" is.
const longSecret = 16

// credentialForms matches a credential by what stands before it, which is its first
// group, or by how a token of Google's or a JWT starts.
var credentialForms = regexp.MustCompile(`(?i)(` +
	`\b(?:sig|signature|credential|upload_id|accountkey|[a-z_-]+[_-]token)=|` +
	`[?&]token=|x-amz-security-token: ?|\bbearer |\bsharedkey |HTTP request '` +
	`)[^&;,\s"']+|\bya29\.[\w.-]+|\beyJ[\w-]+\.eyJ[\w-]+\.[\w-]*`)

// Redact hides the secrets in text, and all that has the form of a credential.
func Redact(text string, secrets ...string) string {
	for _, secret := range secrets {
		switch {
		case secret == "" || !strings.Contains(text, secret):
		case len(secret) >= longSecret:
			text = strings.ReplaceAll(text, secret, redacted)
		default:
			alone := regexp.MustCompile(`(^|[^\w/-])` + regexp.QuoteMeta(strings.ToValidUTF8(secret, "")) + `($|[^\w/-])`)
			text = alone.ReplaceAllString(text, "${1}"+redacted+"${2}")
		}
	}
	return credentialForms.ReplaceAllString(text, "${1}"+redacted)
}

// WithSecrets names the credentials that an SDK's or a server's error may quote. They
// show neither in the result, nor in what Reword makes of it, nor in its Causes.
func WithSecrets(err error, secrets ...string) error {
	if err == nil {
		return nil
	}
	return &secretive{err, secrets}
}

type secretive struct {
	err     error
	secrets []string
}

func (e *secretive) Error() string { return Redact(e.err.Error(), e.secrets...) }
func (e *secretive) Unwrap() error { return e.err }

func secretsOf(err error) []string {
	if e, ok := As[*secretive](err); ok {
		return append(secretsOf(e.err), e.secrets...)
	}
	return nil
}

// Causes returns the texts of err and of what it wraps, down to the SDK's own, redacted.
func Causes(err error) []string {
	secrets := secretsOf(err)
	var texts []string
	for err != nil {
		texts = append(texts, Redact(err.Error(), secrets...))
		// A classified error lets only errors.As through.
		wrapper, ok := As[interface {
			error
			Unwrap() error
		}](err)
		if !ok {
			break
		}
		err = wrapper.Unwrap()
	}
	return texts
}
