package gcsfs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"google.golang.org/api/googleapi"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// maxBatch is GCS's limit on the calls in one batch.
const maxBatch = 100

// deleteBatch sends one JSON batch, for which the SDK has no call. An entry
// without a clear answer is errors.ErrUnsupported, and so is sent again alone.
func (b *backend) deleteBatch(ctx context.Context, req driver.DeleteRequest) ([]driver.DeleteResult, error) {
	results := make([]driver.DeleteResult, len(req.Entries))
	var body bytes.Buffer // writes to it cannot fail
	var address url.URL
	parts := multipart.NewWriter(&body)
	// The boundary is random, so the reply to another batch matches no entry.
	id := func(i int) string { return fmt.Sprintf("%s+%d", parts.Boundary(), i) }
	for i, e := range req.Entries {
		o, _, err := b.target(req, e)
		if err == nil {
			// The SDK writes each call, so that it means just what a single delete would.
			err = o.Delete(context.WithValue(ctx, draftKey{}, &address))
		}
		results[i].Err = err
		if err == nil {
			part, _ := parts.CreatePart(textproto.MIMEHeader{"Content-Type": {"application/http"}, "Content-ID": {"<" + id(i) + ">"}})
			_, _ = fmt.Fprintf(part, "DELETE %s HTTP/1.1\r\n\r\n", address.RequestURI())
		}
	}
	if body.Len() == 0 || ctx.Err() != nil {
		return results, ctx.Err()
	}
	_ = parts.Close()
	replies, err := send(ctx, b, request{name: "batch", needs: permDelete, notFound: errors.ErrUnsupported}, //nolint:bodyclose // the replies are in memory
		func(ctx context.Context) (map[string]*http.Response, error) {
			return b.postBatch(ctx, address.Scheme+"://"+address.Host+"/batch/storage/v1", parts.Boundary(), &body) //nolint:bodyclose // likewise
		})
	if err != nil && answerOf(err).code != 0 && !retry.Retryable(err) {
		// The server has no batches, or a proxy forbids them. Single deletes will tell.
		err = errs.New(errors.ErrUnsupported, "a batch was refused: %s", err.Error())
	}
	if err != nil {
		return nil, err
	}
	checkBucket := sync.OnceValue(func() error { return b.checkBucketExists(ctx) })
	for i, e := range req.Entries {
		reply := replies["<response-"+id(i)+">"]
		switch result := &results[i]; {
		case result.Err != nil:
		case !isClear(reply):
			result.Err = errs.New(errors.ErrUnsupported, "the batch's reply has no clear answer for this entry")
		case reply.StatusCode == http.StatusNotFound && checkBucket() != nil:
			return nil, checkBucket()
		default:
			asked := request{key: e.Key, needs: permDelete, notFound: fs.ErrNotExist, unmet: driver.ErrChanged}
			result.Err = b.classify(ctx, asked, googleapi.CheckResponse(reply))
			if mayBypass(req, result.Err) {
				result.Err = errs.New(errors.ErrUnsupported, "a batch cannot lift a retention")
			}
		}
	}
	return results, nil
}

// boundaryParam takes an unquoted "=", which GCS may send and package mime refuses.
var boundaryParam = regexp.MustCompile(`^multipart/mixed;.*\bboundary="?([^";]+)`)

// postBatch returns the replies by Content-ID. One that is cut, garbled or given twice is nil.
func (b *backend) postBatch(ctx context.Context, address, boundary string, body io.Reader) (map[string]*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "multipart/mixed; boundary="+boundary)
	resp, err := b.own.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if err := googleapi.CheckResponse(resp); err != nil {
		return nil, err
	}
	// Reading to the end lets the connection be used again.
	whole, err := io.ReadAll(io.LimitReader(resp.Body, 10<<20))
	if err != nil {
		return nil, err
	}
	found := boundaryParam.FindStringSubmatch(resp.Header.Get("Content-Type"))
	if found == nil {
		return nil, errs.New(errors.ErrUnsupported, "the server's reply is not that of a batch")
	}
	replies := map[string]*http.Response{}
	for parts := multipart.NewReader(bytes.NewReader(whole), found[1]); ; {
		part, err := parts.NextPart()
		if err != nil {
			return replies, nil // the parts that are left count as missing
		}
		id := part.Header.Get("Content-ID")
		_, twice := replies[id]
		replies[id] = nil
		if text, err := io.ReadAll(part); err == nil && !twice {
			// The boundary may have taken the empty line that ends the headers.
			replies[id], _ = http.ReadResponse(bufio.NewReader(strings.NewReader(string(text)+"\r\n")), nil) //nolint:bodyclose // it is in memory
		}
	}
}

// isClear reports whether the reply to one entry says that it was deleted, or that it was refused.
func isClear(reply *http.Response) bool {
	if reply == nil || isWebPage(reply) {
		return false
	}
	return reply.StatusCode >= 400 || reply.StatusCode == http.StatusNoContent || reply.StatusCode == http.StatusOK
}
