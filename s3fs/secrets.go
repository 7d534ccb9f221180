package s3fs

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/versofs/versofs/internal/errs"
)

// withSecrets names the credentials that a server's answer may quote.
func withSecrets(ctx context.Context, err error, provider aws.CredentialsProvider) error {
	answer, ok := errs.As[*smithyhttp.ResponseError](err)
	if !ok || answer.Response == nil || answer.Response.Response == nil {
		return err
	}
	var secrets []string
	if sent := answer.Response.Request; sent != nil {
		secrets = append(secrets, sent.Header.Get("X-Amz-Security-Token"))
	}
	if !isCredentialsFailure(err) && holdsCredentials(provider) {
		if held, err := provider.Retrieve(ctx); err == nil {
			secrets = append(secrets, held.SessionToken, held.SecretAccessKey, held.AccessKeyID)
		}
	}
	return errs.WithSecrets(err, secrets...)
}

// holdsCredentials reports whether a provider that has just signed a request can
// be asked again at no cost.
func holdsCredentials(provider aws.CredentialsProvider) bool {
	switch provider.(type) {
	case *aws.CredentialsCache, credentials.StaticCredentialsProvider:
		return true
	}
	return false
}
