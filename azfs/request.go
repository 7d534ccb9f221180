package azfs

import (
	"context"
	"io"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// right is what a request needs, in a role and in a shared access signature.
type right struct{ action, role, sas string }

var (
	mayRead          = right{"blobs/read", "Reader", "the SAS right r"}
	mayList          = right{"blobs/read", "Reader", "the SAS right l"}
	mayReadContainer = right{"containers/read", "Reader", "an account SAS with the right r on containers"}
	mayReadTags      = right{"blobs/tags/read", "Owner", "the SAS right t"}
	mayWrite         = right{"blobs/write", "Contributor", "the SAS right w"}
	mayWriteTags     = right{"blobs/write and blobs/tags/write", "Owner", "the SAS rights w and t"}
	mayDelete        = right{"blobs/delete", "Contributor", "the SAS right d"}
	mayDeleteVersion = right{"blobs/deleteBlobVersion/action", "Owner", "the SAS right x"}
	mayHold          = right{"containers/write", "Contributor", "the SAS right i"}
	mayLock          = right{"blobs/immutableStorage/runAsSuperUser/action", "Owner", "the SAS right i"}
)

// send makes one attempt at the request with Azure's name, and classifies its failure.
func send[T any](ctx context.Context, name string, needs right, request func(context.Context) (T, error)) (result T, header http.Header, err error) {
	err = driver.Request(ctx, name, func(ctx context.Context) (err error) {
		var raw *http.Response
		result, err = request(policy.WithCaptureResponse(policy.WithRetryOptions(ctx, policy.RetryOptions{MaxRetries: -1}), &raw))
		if raw == nil {
			return translate(err, needs)
		}
		// The SDK leaves a batch's reply open, and a download whose headers it cannot parse.
		header = raw.Header
		if err != nil || raw.StatusCode == http.StatusAccepted {
			defer raw.Body.Close()
		}
		if err == nil && raw.StatusCode == http.StatusAccepted {
			_, _ = io.CopyN(io.Discard, raw.Body, 4096) // frees the connection
		}
		// A credential's own request is captured too, and has no API version.
		fromStore := raw.Request == nil || versionOf(raw.Request) != ""
		if _, refused := errs.As[*azcore.ResponseError](err); err != nil && !refused && fromStore && raw.StatusCode < 300 && ctx.Err() == nil {
			return reword(driver.ErrTransient, err, "the reply is garbled: "+err.Error())
		}
		return translate(err, needs)
	})
	return result, header, err
}

// with binds the options of one of the SDK's methods, for send.
func with[O, T any](method func(context.Context, *O) (T, error), opts *O) func(context.Context) (T, error) {
	return func(ctx context.Context) (T, error) { return method(ctx, opts) }
}
