package s3fs

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"
)

var errNotS3 = errors.New("the answer is not that of an S3 server")

var (
	md5Digits   = regexp.MustCompile(`[0-9a-fA-F]{32}`)
	settingRoot = regexp.MustCompile(`<(\w+:)?(Versioning|Lifecycle|ObjectLock|Retention|LegalHold|Tagging)`)
)

// checkReply refuses a 2xx reply that no S3 server would give, such as a web
// server's page. Some stores send no x-amz header and some call an empty body
// HTML, so neither fact decides alone. Listings, batches, copies and the start and
// end of an upload are not checked here: they fail without their XML.
func checkReply(operation string, resp *http.Response) error {
	amz := false
	etag := resp.Header.Get("ETag")
	for name := range resp.Header {
		amz = amz || strings.HasPrefix(name, "X-Amz-")
	}
	var fits func(body []byte) bool
	switch operation {
	case "GetObject", "HeadObject":
		// The body is the user's. A web server's pages have an ETag too, but seldom an MD5.
		isPage := strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html")
		hasFilesETag := md5Digits.MatchString(etag) || (etag != "" && !isPage)
		if amz || hasFilesETag {
			return nil
		}
		return errors.Join(errNotS3, resp.Body.Close())
	case "PutObject", "UploadPart":
		fits = func(body []byte) bool { return len(body) == 0 && etag != "" }
	case "DeleteObject", "AbortMultipartUpload":
		fits = func([]byte) bool { return resp.StatusCode == http.StatusNoContent }
	case "PutObjectRetention", "PutObjectLegalHold", "PutObjectTagging":
		fits = func(body []byte) bool { return len(body) == 0 }
	case "GetBucketVersioning", "GetBucketLifecycleConfiguration", "GetObjectLockConfiguration", "GetObjectRetention", "GetObjectLegalHold", "GetObjectTagging":
		fits = settingRoot.Match
	default:
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	_ = resp.Body.Close() // err says more
	resp.Body = io.NopCloser(bytes.NewReader(body))
	switch {
	case err != nil:
		return err
	case bytes.Contains(body, []byte("<Error>")):
		resp.StatusCode = http.StatusInternalServerError // so that the SDK decodes it
	case !fits(bytes.TrimSpace(body)) && (!amz || strings.HasPrefix(http.DetectContentType(body), "text/html")):
		return errNotS3
	}
	return nil
}
