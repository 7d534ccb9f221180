package azfs

import (
	"bytes"
	"crypto/md5"
	"encoding/hex"
	"io"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"github.com/versofs/versofs/internal/checksum"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// checksums takes a blob's Content-MD5. That is a property which a client sets to
// anything it likes, and which a write in place leaves as it was.
func checksums(kind *blob.BlobType, contentMD5 []byte) driver.Checksums {
	if changesInPlace(kind) || len(contentMD5) != md5.Size {
		return driver.Checksums{}
	}
	return driver.Checksums{MD5: hex.EncodeToString(contentMD5)}
}

// wholeMD5 is the Content-MD5 of the blob that a reply is part of.
func wholeMD5(got blob.DownloadStreamResponse) []byte {
	if got.ContentRange != nil {
		return got.BlobContentMD5
	}
	return got.ContentMD5
}

// checked gives the download of a whole blob a check whose failure says what may help.
func checked(got blob.DownloadStreamResponse) io.ReadCloser {
	want := checksums(got.BlobType, wholeMD5(got)).MD5
	if want == "" {
		return got.Body
	}
	const hint = "if that lasts, its writer may have declared a wrong Content-MD5, which az storage blob update --content-md5 corrects"
	return checksum.Body{ReadCloser: got.Body, Check: checksum.Whole{Hash: md5.New(), Want: want, Hint: hint}}
}

// declareMD5 gives an upload the MD5 of its data, unless it was to have another.
func declareMD5(opts *blockblob.UploadOptions, sum []byte) error {
	if want := opts.HTTPHeaders.BlobContentMD5; len(want) == md5.Size && !bytes.Equal(want, sum) {
		return errs.New(vfs.ErrDamaged, "the data that was read does not have the version's Content-MD5, so nothing was written")
	}
	opts.HTTPHeaders.BlobContentMD5 = sum
	return nil
}
