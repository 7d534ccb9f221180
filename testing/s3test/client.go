package s3test

import (
	"io"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// The region and the keys that Client and Env use. The server accepts any others too.
const (
	Region    = "us-east-1"
	AccessKey = "s3test"
	SecretKey = "s3test-secret"
)

// Client returns a new SDK client for the server. It reads no profile and asks no metadata service.
func (s *Server) Client(optFns ...func(*s3.Options)) *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: aws.String(s.URL),
		UsePathStyle: true,
		Region:       Region,
		Credentials:  credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
		HTTPClient:   s.client,

		// What config.LoadDefaultConfig sets.
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenSupported,
		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenSupported,
	}, optFns...)
}

// HTTPClient returns a client that connects to this server, whatever host a URL names.
func (s *Server) HTTPClient() *http.Client { return s.client }

// Env returns the variables, as NAME=value, that point an AWS SDK in a child process at the server.
func (s *Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.URL,
		"AWS_ACCESS_KEY_ID=" + AccessKey,
		"AWS_SECRET_ACCESS_KEY=" + SecretKey,
		"AWS_SESSION_TOKEN=",
		"AWS_REGION=" + Region,
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// plainBodies hides the WriteTo of request bodies. The SDK closes a body once the reply's headers are
// in, and its WriteTo then fails with io.EOF. If the server was so quick that net/http had yet to
// check for the body's end, net/http takes that for a failed write and drops the connection under
// the reply.
type plainBodies struct{ *http.Transport }

func (t plainBodies) RoundTrip(r *http.Request) (*http.Response, error) {
	if _, ok := r.Body.(io.WriterTo); ok && r.Body != http.NoBody {
		plain := *r
		plain.Body = struct{ io.ReadCloser }{r.Body}
		r = &plain
	}
	return t.Transport.RoundTrip(r)
}
