package s3fs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

const (
	// cancelGrace is how long a cancelled upload may take to clean up.
	cancelGrace  = 3 * time.Second
	abortTimeout = time.Minute
)

// stream uploads a body of the expected length, or of an unknown one if that is 0. The
// SDK's transfer manager is not used: it cannot grow its parts, watch them for
// stalls, or tell a lost reply.
func (b *backend) stream(ctx context.Context, o *object, body io.Reader, expected int64) error {
	plan := planParts(b.config.partSize, expected)
	first := make([]byte, plan.first)
	n, end, err := cloud.Fill(body, first)
	if err != nil {
		return err
	}
	first = first[:n]
	if end {
		return cloud.Commit(ctx, &b.link, o.beforeCommit, func(ctx context.Context, moved func()) error {
			return b.put(ctx, o, retry.Moving(bytes.NewReader(first), moved), int64(len(first)))
		})
	}
	o.streamed = true
	if err := b.multipart(ctx, o, func(ctx context.Context, u *upload) error { return u.sendParts(ctx, plan, first, body) }); err != nil {
		return err
	}
	return b.repairLock(ctx, o)
}

// upload is a multipart upload that has been started.
type upload struct {
	*object
	backend *backend
	id      *string
	sum     uploadSum

	mu    sync.Mutex
	parts []types.CompletedPart
}

// multipart makes an object from the parts that addParts adds, or leaves nothing.
func (b *backend) multipart(ctx context.Context, o *object, addParts func(context.Context, *upload) error) error {
	u := &upload{object: o, backend: b}
	err := u.do(ctx, func(ctx context.Context, _ func()) error {
		// An upload whose ID never reached us could not be aborted.
		ctx, stop := linger(ctx)
		defer stop()
		out, err := u.create(ctx)
		if err != nil {
			return err
		}
		u.id = out.UploadId
		if aws.ToString(u.id) == "" {
			return errs.New(driver.ErrTransient, "the store's reply names no upload")
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err = addParts(ctx, u); err == nil {
		err = u.do(ctx, func(ctx context.Context, _ func()) error { return b.checkAbsence(ctx, o) })
	}
	if err == nil {
		err = u.complete(ctx)
	}
	if err == nil {
		return nil
	}
	err = u.blameParts(err)
	if abortErr := u.abort(ctx); abortErr != nil {
		return fmt.Errorf("%w; the unfinished upload %s is billed until it is aborted, which failed: %s", err, errs.Quote(*u.id), errs.Describe(abortErr))
	}
	return err
}

// blameParts adds a hint where a store may have refused the number or the sizes of the parts.
func (u *upload) blameParts(err error) error {
	// The parts just before a refused one may not have been answered yet.
	const underWay = cloud.MostParts
	if !u.streamed || len(u.parts) <= fewParts-underWay || refusalOf(err).status != http.StatusBadRequest {
		return err
	}
	return errs.Hint(err, "some stores take only 1,000 parts, or only parts of one size: raise it with part_size in the URL's options, such as part_size=128MiB")
}

// linger returns a context that ends a little after ctx does.
func linger(ctx context.Context) (context.Context, func()) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		_ = retry.Sleep(later, cancelGrace) // ends early once the work is done
		cancel()
	})
	return later, func() { stop(); cancel() }
}

func (u *upload) do(ctx context.Context, attempt func(ctx context.Context, moved func()) error) error {
	return u.backend.link.Do(ctx, func(ctx context.Context, moved func()) error {
		u.progress()
		return attempt(ctx, func() { moved(); u.progress() })
	})
}

// add takes a part as the store's reply describes it.
func (u *upload) add(number int, part types.CompletedPart) error {
	if aws.ToString(part.ETag) == "" {
		return errs.New(driver.ErrTransient, "the store's reply to part %d has no ETag", number)
	}
	part.PartNumber = aws.Int32(int32(number))
	if u.ChecksumAlgorithm == "" {
		part.ChecksumCRC32 = nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.parts = append(u.parts, part)
	return nil
}

func (u *upload) sendParts(ctx context.Context, plan partPlan, first []byte, rest io.Reader) error {
	if u.sum.whole != nil {
		u.sum.whole.Write(first)
		rest = io.TeeReader(rest, u.sum.whole)
	}
	_, err := cloud.Parts{
		Link: &u.backend.link, Send: u.sendPart, Max: u.backend.config.maxParts, Plan: plan.part,
		TooLong: errs.HintOption(errs.Invalid("the data does not fit in S3's %d parts", maxParts), "s3fs.WithPartSize", "raise their size with s3fs.WithPartSize"),
	}.Upload(ctx, first, rest)
	return err
}

func (u *upload) sendPart(ctx context.Context, number int, data []byte, moved func()) error {
	body := retry.Moving(bytes.NewReader(data), moved)
	return u.protect(body, func(crc *string, steps ...step) error {
		out, err := send(ctx, u.backend, u.action, (*s3.Client).UploadPart, &s3.UploadPartInput{
			Bucket: u.Bucket, Key: u.Key, UploadId: u.id, PartNumber: aws.Int32(int32(number)), Body: body,
			ChecksumAlgorithm: u.ChecksumAlgorithm, ChecksumCRC32C: crc,
		}, append(steps, sending(body, int64(len(data))))...)
		if err != nil {
			return err
		}
		return u.add(number, types.CompletedPart{ETag: out.ETag, ChecksumCRC32: out.ChecksumCRC32, ChecksumCRC32C: out.ChecksumCRC32C})
	})
}

func (u *upload) complete(ctx context.Context) error {
	slices.SortFunc(u.parts, func(a, b types.CompletedPart) int { return int(*a.PartNumber - *b.PartNumber) })
	in := &s3.CompleteMultipartUploadInput{Bucket: u.Bucket, Key: u.Key, UploadId: u.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: u.parts}}
	if u.sum.whole != nil {
		in.ChecksumCRC32C = encodeSum(u.sum.whole)
		in.ChecksumType = types.ChecksumTypeFullObject
	}
	var unsure bool // an attempt may have succeeded although its reply was lost
	err := u.do(ctx, func(ctx context.Context, moved func()) error {
		if u.beforeCommit != nil {
			if err := u.beforeCommit(ctx); err != nil {
				return err
			}
		}
		var out *s3.CompleteMultipartUploadOutput
		err := u.backend.commit(ctx, u.object, func(ifNoneMatch, ifMatch *string) (err error) {
			in.IfNoneMatch = ifNoneMatch
			in.IfMatch = ifMatch
			out, err = send(ctx, u.backend, u.action, (*s3.Client).CompleteMultipartUpload, in, watching(moved))
			return err
		})
		switch r := refusalOf(err); {
		case err == nil && out.ETag != nil:
			u.made(out.ETag, out.VersionId)
			return nil
		case err == nil:
			// S3 sends its 200 before it knows the outcome.
			err = errs.New(driver.ErrTransient, "the reply ends before it says whether the upload is complete")
		case r.code == "ConditionalRequestConflict":
			// Unlike a put, this cannot be tried again: the parts are gone.
			return errs.New(driver.ErrConflict, "somebody else wrote or removed the file during the upload (%v)", r)
		case r.status/100 == 4 || errors.Is(err, driver.ErrChanged):
			// The SDK gives a refusal inside a 200 the status 500.
			return u.conditional(err)
		}
		unsure = true
		return err
	})
	if unsure && refusalOf(err).code == "NoSuchUpload" {
		return errs.Reword(driver.ErrUnknownOutcome, err, "the write may or may not have happened: %v", err)
	}
	return err
}

// abort frees the parts, also when ctx has ended.
func (u *upload) abort(ctx context.Context) error {
	if ctx.Err() != nil {
		ctx = retry.Prepaid(ctx) // the rate cap could outlast cancelGrace
	}
	ctx, stop := linger(ctx)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, abortTimeout)
	defer cancel()
	err := u.do(ctx, func(ctx context.Context, _ func()) error {
		_, err := send(ctx, u.backend, "s3:AbortMultipartUpload", (*s3.Client).AbortMultipartUpload,
			&s3.AbortMultipartUploadInput{Bucket: u.Bucket, Key: u.Key, UploadId: u.id})
		return err
	})
	if refusalOf(err).code == "NoSuchUpload" {
		return nil
	}
	return err
}
