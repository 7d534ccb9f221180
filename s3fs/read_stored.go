package s3fs

import (
	"context"
	"net/http"
	"slices"
	"strings"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// acceptsPacked is the context's key for a request that accepts a compressed reply.
type acceptsPacked struct{}

// acceptedEncoding is never empty, or net/http would unpack a file that is stored gzip-encoded.
func acceptedEncoding(ctx context.Context) string {
	if ctx.Value(acceptsPacked{}) != nil {
		return "gzip, br, zstd"
	}
	return "identity"
}

// sendRead sends a GET or a HEAD for an object as it is stored. Cloudflare unpacks
// a compressed object for a client that does not accept its encoding. Accepting one
// from the start would have proxies compress every other object.
func sendRead[In, Out any](ctx context.Context, b *backend, versionID string, op operation[In, Out], in *In, steps ...step) (*Out, error) {
	out, reply, err := sendWithChecksums(ctx, b, readAction(versionID), op, in, steps)
	if err != nil || !transformed(reply.Header) || reply.Header.Get("Content-Encoding") != "" {
		return out, err
	}
	packed, second, err := sendWithChecksums(context.WithValue(ctx, acceptsPacked{}, true), b, readAction(versionID), op, in, steps)
	switch {
	case err == nil && !transformed(second.Header):
		_ = reply.Body.Close() // unread
		return packed, nil
	case err == nil:
		_ = second.Body.Close() // unread
	case onlyPassing(ctx, err) != nil:
		_ = reply.Body.Close() // err says more
		return nil, err
	}
	return out, nil
}

// transformed reports whether a reply has the signs of a body that was changed on the way.
func transformed(h http.Header) bool {
	return h.Get("Content-Length") == "" || strings.HasPrefix(h.Get("ETag"), weakETag)
}

// sendWithChecksums asks for the object's checksums, where the store and the role allow that.
func sendWithChecksums[In, Out any](ctx context.Context, b *backend, action string, op operation[In, Out], in *In, steps []step) (out *Out, reply *http.Response, err error) {
	steps = append(slices.Clip(steps), onSuccess("Reply", func(resp *http.Response) error {
		reply = resp
		dropChunkedEncoding(resp.Header)
		return nil
	}))
	// As a bare header, so that the SDK does not compute the checksum as well.
	asking := append(slices.Clip(steps), smithyhttp.SetHeaderValue(checksumHeader+"Mode", "ENABLED"))
	err = b.checksums.reads.try(func(with bool) (err error) {
		if with {
			if out, err = send(ctx, b, action, op, in, asking...); !mayNeedKMS(err) {
				return err
			}
		}
		out, err = send(ctx, b, action, op, in, steps...)
		return err
	})
	return out, reply, err
}

// mayNeedKMS recognises a denied HEAD on AWS, which under a KMS key needs kms:Decrypt only for the checksum.
func mayNeedKMS(err error) bool {
	r := refusalOf(err)
	return r.is("Forbidden") && quirksOf(r.header).checksumsNeedKMS
}

// dropChunkedEncoding removes what describes only an upload's framing. Some stores keep it.
func dropChunkedEncoding(h http.Header) {
	encodings := strings.Split(strings.Join(h.Values("Content-Encoding"), ","), ",")
	kept := slices.DeleteFunc(slices.Clone(encodings), func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), "aws-chunked") })
	switch len(kept) {
	case len(encodings):
	case 0:
		h.Del("Content-Encoding")
	default:
		h.Set("Content-Encoding", strings.TrimSpace(strings.Join(kept, ",")))
	}
}

// headerOf returns the headers of the reply that an SDK's result came from.
func headerOf(result middleware.Metadata) http.Header {
	if reply, ok := awsmiddleware.GetRawResponse(result).(*smithyhttp.Response); ok {
		return reply.Header
	}
	return nil
}
