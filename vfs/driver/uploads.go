package driver

import (
	"context"
	"time"
)

// UploadAborter is a [Backend] that can find and abort unfinished multipart uploads.
type UploadAborter interface {
	// ListUploads returns one page. It heeds the request's Prefix, Exact and Cursor.
	// A store that may leave uploads out fails with errors.ErrUnsupported.
	ListUploads(ctx context.Context, req ListRequest) (UploadPage, error)
	// ReadUpload completes a listed upload from its parts. One that has been
	// finished or aborted is fs.ErrNotExist.
	ReadUpload(ctx context.Context, u UploadEntry) (UploadEntry, error)
	// AbortUpload discards an upload, and fails as ReadUpload does.
	AbortUpload(ctx context.Context, u UploadEntry) error
}

// UploadPage is part of a listing of uploads. Next and Now are as in a [Page].
type UploadPage struct {
	Uploads []UploadEntry
	Next    string
	Now     time.Time
}

// UploadEntry is an unfinished upload.
type UploadEntry struct {
	Key, ID string
	// Active is when it was begun or, after ReadUpload, last given a part. It is
	// zero if the store does not tell.
	Active time.Time
	// Size is that of its parts, after ReadUpload.
	Size int64
}
