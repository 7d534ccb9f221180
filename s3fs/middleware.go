package s3fs

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// step changes one request's middleware.
type step = func(*middleware.Stack) error

// sending gives a request its body, anew each time that it is sent. The SDK's
// own encoding of the input, if there is one, is dropped.
func sending(body io.ReadSeeker, size int64) step {
	return func(stack *middleware.Stack) error {
		return stack.Serialize.Add(middleware.SerializeMiddlewareFunc("versofs:Body", func(
			ctx context.Context, in middleware.SerializeInput, next middleware.SerializeHandler,
		) (out middleware.SerializeOutput, metadata middleware.Metadata, err error) {
			if _, err := body.Seek(0, io.SeekStart); err != nil {
				return out, metadata, err
			}
			req, err := in.Request.(*smithyhttp.Request).SetStream(body)
			if err != nil {
				return out, metadata, err
			}
			req.ContentLength = size
			in.Request = req
			return next.HandleSerialize(ctx, in)
		}), middleware.After)
	}
}

// withMD5 protects a request's body with Content-MD5, which every store knows,
// in place of the CRC32 that the SDK adds where S3 demands some checksum.
func (b *backend) withMD5(stack *middleware.Stack) error {
	if b.directory {
		return nil
	}
	_, _ = stack.Initialize.Remove("AWSChecksum:SetupInputContext") // absent where no checksum is possible
	return smithyhttp.AddContentChecksumMiddleware(stack)
}

// onSuccess shows f a 2xx response before the SDK decodes it.
func onSuccess(id string, f func(*http.Response) error) step {
	return func(stack *middleware.Stack) error {
		return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("versofs:"+id, func(
			ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler,
		) (middleware.DeserializeOutput, middleware.Metadata, error) {
			out, metadata, err := next.HandleDeserialize(ctx, in)
			if resp, ok := out.RawResponse.(*smithyhttp.Response); ok && err == nil && resp.StatusCode/100 == 2 {
				err = f(resp.Response)
			}
			return out, metadata, err
		}), middleware.After)
	}
}

// parsing hands a 2xx body to parse, and leaves the SDK an empty one.
func parsing(parse func(http.Header, io.Reader) error) step {
	return onSuccess("Parse", func(resp *http.Response) error {
		body := resp.Body
		defer body.Close()
		resp.Body = http.NoBody
		return parse(resp.Header, body)
	})
}

// asGet sends a HEAD as a GET, and leaves the content unread.
func asGet(stack *middleware.Stack) error {
	method := middleware.BuildMiddlewareFunc("versofs:Get", func(
		ctx context.Context, in middleware.BuildInput, next middleware.BuildHandler,
	) (middleware.BuildOutput, middleware.Metadata, error) {
		in.Request.(*smithyhttp.Request).Method = http.MethodGet
		return next.HandleBuild(ctx, in)
	})
	ignore := parsing(func(http.Header, io.Reader) error { return nil })
	return errors.Join(stack.Build.Add(method, middleware.Before), ignore(stack))
}

// watching counts each read of the reply as progress: S3 sends white space
// while it completes an upload or a copy.
func watching(moved func()) step {
	watch := onSuccess("Watch", func(resp *http.Response) error {
		resp.Body = movingBody{resp.Body, moved}
		return nil
	})
	// The SDK leaves a body open that breaks off while it looks for an error in it.
	return func(stack *middleware.Stack) error {
		return errors.Join(watch(stack), stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("versofs:Close", closeOnError), middleware.Before))
	}
}

func closeOnError(
	ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler,
) (middleware.DeserializeOutput, middleware.Metadata, error) {
	out, metadata, err := next.HandleDeserialize(ctx, in)
	if resp, ok := out.RawResponse.(*smithyhttp.Response); ok && err != nil && resp.Body != nil {
		_ = resp.Body.Close() // err says more
	}
	return out, metadata, err
}

type movingBody struct {
	io.ReadCloser
	moved func()
}

func (m movingBody) Read(p []byte) (int, error) {
	m.moved()
	return m.ReadCloser.Read(p)
}

// unsignedEncoding leaves Accept-Encoding to transport, which sets it after
// signing: proxies change that header.
func unsignedEncoding(stack *middleware.Stack) error {
	_, _ = stack.Finalize.Remove("DisableAcceptEncodingGzip") // a caller may have removed it
	return nil
}

// transport adjusts a signed request, and its reply.
type transport struct{ s3.HTTPClient }

func (t transport) Do(req *http.Request) (*http.Response, error) {
	req.Header.Set("Accept-Encoding", acceptedEncoding(req.Context()))
	// The SDK closes a body once the reply's headers are in, and WriteTo then fails.
	// If net/http had yet to check for the body's end, it drops the connection.
	if _, ok := req.Body.(io.WriterTo); ok && req.Body != http.NoBody {
		req.Body = struct{ io.ReadCloser }{req.Body}
	}
	resp, err := t.HTTPClient.Do(req)
	if err != nil || resp.Header.Get("Content-Encoding") != "gzip" ||
		(resp.StatusCode/100 == 2 && middleware.GetOperationName(req.Context()) == "GetObject") {
		return resp, err
	}
	// A proxy has asked for compressed XML, or the store only repeats a file's header.
	packed := bufio.NewReader(resp.Body)
	var body io.Reader = packed
	if magic, _ := packed.Peek(2); string(magic) == "\x1f\x8b" {
		if body, err = gzip.NewReader(packed); err != nil {
			return nil, errors.Join(err, resp.Body.Close())
		}
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{body, resp.Body}
	return resp, nil
}
