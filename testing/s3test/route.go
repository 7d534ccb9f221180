package s3test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/johannesboyne/gofakes3"
)

// A route is an operation, and the IAM action that it needs whatever its arguments.
type route struct {
	op, action string
	handle     func(*call) error
}

// subresource returns the query parameter that selects the operation, if there is one. Anything that
// is not a known argument counts, so that PUT ?tagging can never pass for a PutObject.
func subresource(q url.Values) string {
	var found []string
	for name := range q {
		switch name {
		case "continuation-token", "delimiter", "encoding-type", "fetch-owner", "key-marker", "list-type", "marker",
			"max-buckets", "max-keys", "max-parts", "max-uploads", "part-number-marker", "partNumber", "prefix",
			"start-after", "upload-id-marker", "version-id-marker", "versionId":
		default:
			if lower := strings.ToLower(name); !strings.HasPrefix(lower, "x-") && !strings.HasPrefix(lower, "response-") {
				found = append(found, name)
			}
		}
	}
	slices.Sort(found)
	return strings.Join(found, "&")
}

func (c *call) route() route {
	var r route
	switch what := strings.TrimSpace(c.HTTP.Method + " " + subresource(c.query)); {
	case c.Bucket != "" && c.Key != "":
		r = c.objectRoute(what)
	case c.Bucket != "":
		r = c.bucketRoute(what)
	case c.Key == "" && what == "GET":
		r = route{"ListBuckets", "s3:ListAllMyBuckets", (*call).delegate}
	}
	if r.handle == nil {
		return route{"Unknown", "", func(*call) error { return gofakes3.ErrNotImplemented }}
	}
	return r
}

func (c *call) bucketRoute(what string) route {
	switch what {
	case "PUT":
		return route{"CreateBucket", "s3:CreateBucket", (*call).createBucket}
	case "DELETE":
		return route{"DeleteBucket", "s3:DeleteBucket", (*call).delegate}
	case "HEAD":
		return route{"HeadBucket", "s3:ListBucket", (*call).delegate}
	case "GET":
		if c.query.Get("list-type") == "2" {
			return route{"ListObjectsV2", "s3:ListBucket", (*call).listObjectsV2}
		}
		return route{"ListObjects", "s3:ListBucket", (*call).listObjectsV1}
	case "GET versions":
		return route{"ListObjectVersions", "s3:ListBucketVersions", (*call).listVersions}
	case "GET uploads":
		return route{"ListMultipartUploads", "s3:ListBucketMultipartUploads", (*call).listUploads}
	case "GET location":
		return route{"GetBucketLocation", "s3:GetBucketLocation", (*call).getLocation}
	case "GET versioning":
		return route{"GetBucketVersioning", "s3:GetBucketVersioning", (*call).getVersioning}
	case "PUT versioning":
		return route{"PutBucketVersioning", "s3:PutBucketVersioning", (*call).putVersioning}
	case "GET object-lock":
		return route{"GetObjectLockConfiguration", "s3:GetBucketObjectLockConfiguration", (*call).getLockConfig}
	case "PUT object-lock":
		return route{"PutObjectLockConfiguration", "s3:PutBucketObjectLockConfiguration", (*call).putLockConfig}
	case "GET lifecycle":
		return route{"GetBucketLifecycleConfiguration", "s3:GetLifecycleConfiguration", (*call).getLifecycle}
	case "PUT lifecycle":
		return route{"PutBucketLifecycleConfiguration", "s3:PutLifecycleConfiguration", (*call).putLifecycle}
	case "DELETE lifecycle":
		return route{"DeleteBucketLifecycle", "s3:PutLifecycleConfiguration", (*call).deleteLifecycle}
	case "POST delete":
		return route{"DeleteObjects", "", (*call).deleteObjects}
	}
	return route{}
}

func (c *call) objectRoute(what string) route {
	copying := c.HTTP.Header.Get(headerCopySource) != ""
	switch what {
	case "GET":
		return route{"GetObject", readAction(c.VersionID), (*call).getObject}
	case "HEAD":
		return route{"HeadObject", readAction(c.VersionID), (*call).getObject}
	case "PUT":
		if copying {
			return route{"CopyObject", "s3:PutObject", (*call).copyObject}
		}
		return route{"PutObject", "s3:PutObject", (*call).putObject}
	case "DELETE":
		return route{"DeleteObject", "", (*call).deleteObject}
	case "GET acl":
		return route{"GetObjectAcl", "s3:GetObjectAcl", (*call).getACL}
	case "GET tagging":
		return route{"GetObjectTagging", "s3:GetObjectTagging", (*call).getTagging}
	case "GET retention":
		return route{"GetObjectRetention", "s3:GetObjectRetention", (*call).getRetention}
	case "PUT retention":
		return route{"PutObjectRetention", "s3:PutObjectRetention", (*call).putRetention}
	case "GET legal-hold":
		return route{"GetObjectLegalHold", "s3:GetObjectLegalHold", (*call).getLegalHold}
	case "PUT legal-hold":
		return route{"PutObjectLegalHold", "s3:PutObjectLegalHold", (*call).putLegalHold}
	case "POST uploads":
		return route{"CreateMultipartUpload", "s3:PutObject", (*call).createUpload}
	case "PUT uploadId":
		if copying {
			return route{"UploadPartCopy", "s3:PutObject", (*call).copyPart}
		}
		return route{"UploadPart", "s3:PutObject", (*call).putPart}
	case "POST uploadId":
		return route{"CompleteMultipartUpload", "s3:PutObject", (*call).completeUpload}
	case "DELETE uploadId":
		return route{"AbortMultipartUpload", "s3:AbortMultipartUpload", (*call).abortUpload}
	case "GET uploadId":
		return route{"ListParts", "s3:ListMultipartUploadParts", (*call).listParts}
	}
	return route{}
}

func readAction(versionID string) string {
	if versionID != "" {
		return "s3:GetObjectVersion"
	}
	return "s3:GetObject"
}

func (c *call) denied(action string) bool { return slices.Contains(c.quirks.Deny, action) }

func checkKey(key string) error {
	switch {
	case len(key) > gofakes3.KeySizeLimit:
		return refuse(gofakes3.ErrKeyTooLong, "Your key is too long")
	case key == "" || !utf8.ValidString(key):
		return refuse(gofakes3.ErrInvalidURI, "The key is empty or is not UTF-8")
	}
	return nil
}

// admit refuses a request that this store, or this caller, cannot make at all.
func (c *call) admit(r route) error {
	if region := c.quirks.BucketRegions[c.Bucket]; region != "" && r.op != "GetBucketLocation" && c.signedRegion() != region {
		return refuse("PermanentRedirect", "")
	}
	q, h := &c.quirks, c.HTTP.Header
	switch {
	case q.NoBatchDelete && r.op == "DeleteObjects", q.NoVersionListing && r.op == "ListObjectVersions":
		return refuse(gofakes3.ErrNotImplemented, r.op+" not implemented")
	case q.RejectEncryption && h.Get(headerSSE) != "":
		return refuse(gofakes3.ErrNotImplemented, "Server side encryption specified but KMS is not configured")
	case c.denied(r.action), q.DenyBatchDelete && r.op == "DeleteObjects":
		return errAccessDenied
	case c.query.Has("versionId") && c.VersionID == "":
		return refuse(gofakes3.ErrInvalidArgument, "Version id cannot be the empty string")
	}
	if q.RejectChecksums && c.HTTP.Method != http.MethodGet && c.HTTP.Method != http.MethodHead {
		for name := range h {
			if strings.Contains(name, "Amz-Checksum-") || name == "X-Amz-Sdk-Checksum-Algorithm" || name == "X-Amz-Trailer" {
				return refuse(gofakes3.ErrInvalidArgument, "Unsupported header 'x-amz-checksum-*' received for this API call.")
			}
		}
	}
	if c.Key != "" {
		return checkKey(c.Key)
	}
	return nil
}

// signedRegion reads the region from the credential scope, key/date/region/s3/aws4_request.
func (c *call) signedRegion() string {
	scope := strings.Split(c.HTTP.Header.Get("Authorization")+c.query.Get("X-Amz-Credential"), "/")
	if i := slices.Index(scope, "s3"); i > 0 {
		return scope[i-1]
	}
	return Region
}
