package errs_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/internal/errs"
)

func TestRedactHidesCredentialsAndLeavesNames(t *testing.T) {
	for text, want := range map[string]string{
		"GET /c/k?sv=1&sig=a%2Fb&sp=r":            "GET /c/k?sv=1&sig=REDACTED&sp=r",
		"Credential=AKID/2026/s3, Signature=0f":   "Credential=REDACTED, Signature=REDACTED",
		"?X-Amz-Security-Token=abc":               "?X-Amz-Security-Token=REDACTED",
		"AccountName=a;AccountKey=YQ==;":          "AccountName=a;AccountKey=REDACTED;",
		"got Bearer abc.def":                      "got Bearer REDACTED",
		"got ya29.a0-b and eyJhbGc.eyJzdWI.c2ln":  "got REDACTED and REDACTED",
		"bad token root.":                         "bad token REDACTED.",
		"x0123456789abcdef0x":                     "xREDACTEDx",
		"needs read on secret/data/root/rootfile": "needs read on secret/data/root/rootfile",
		"no token: set one for design=new":        "no token: set one for design=new",
	} {
		assert.Equal(t, want, errs.Redact(text, "root", "0123456789abcdef0", ""))
	}
}

func TestNamedSecretsShowInNothingThatIsMadeOfAnError(t *testing.T) {
	raw := errors.Join(errors.New("who is hunter2?"), io.EOF)
	err := errs.Reword(errs.ErrTransient, errs.WithSecrets(raw, "hunter2"), "the server asks: %v", raw)
	assert.Equal(t, "the server asks: who is REDACTED?\nEOF", err.Error())
	assert.NotContains(t, strings.Join(errs.Causes(err), ""), "hunter2")
	assert.Contains(t, errs.Causes(err), "who is REDACTED?\nEOF")
	assert.ErrorIs(t, err, io.EOF)
}
