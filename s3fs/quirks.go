package s3fs

import (
	"net/http"
	"regexp"
	"strings"
)

// quirks says what one kind of server does. The zero value is a server that we do
// not know: it is trusted with nothing, and no fault of another is assumed.
type quirks struct {
	name string // for messages

	// What the server can be trusted with.
	honoursIfNoneMatch    bool // on a write
	honoursCopyConditions bool
	createsOverMarkers    bool // If-None-Match does not take a delete marker for a file
	locksUploads          bool // an upload in parts gets the lock that it asks for
	copiesTags            bool // also when the copy replaces the metadata
	replacesMetadata      bool // a copy's metadata is not added to the source's
	headShowsLocks        bool // so that one without a lock's headers has none
	md5ETags              bool // also under the server's own encryption keys

	// What only AWS has.
	hasAnnotations        bool
	hasInterfaceEndpoints bool
	hasRequesterPays      bool
	checksumsNeedKMS      bool // a HEAD that asks for the checksum needs kms:Decrypt

	// Names.
	fileHidesFolder      bool // it stores "a/b" beside "a", but does not list it
	cleansKeys           bool // it drops or resolves empty, "." and ".." elements
	backslashIsSlash     bool
	hidesHistoryFolders  bool // see isSeaweedFSFolder
	hidesTemporaryFolder bool // see versityGWFolder

	// Listings.
	listsByFolder         bool // and not in key order; see list_seaweedfs.go
	losesStart            bool // a listing that starts inside "a/" can end early, if there is "a-b/"
	listsByULID           bool // with the times of its own files; see list_versitygw.go
	sticksAtNullMarker    bool // a page that is to start after one does not
	listsUploadsOfOneFile bool // and none by folder
	pagesUploadsByID      bool // and takes a key marker for a filter
	claimsToEncodeUploads bool // and leaves their keys as they are

	// The rest.
	copyKeepsClass          bool // a copy has its source's storage class unless it names one
	copyDropsChecksum       bool
	copyDropsLock           bool // whatever the request names
	copiedPartsLackMD5      bool
	holdDropsDefault        bool // a write with a legal hold does not get the bucket's default period
	holdKeepsDefault        bool // it is known to get it
	refusesLockAfterWrite   bool // in a bucket without Object Lock, it stores the data and then fails
	servesAFolder           bool // whose files can change under the checksums that it keeps for them
	headIgnoresPartNumber   bool
	markerIsFile            bool // for If-None-Match, with the ETag of the write under it
	unversionedPlaceholders bool // in a bucket with Object Lock, only a plain delete finds one
}

var (
	unknownQuirks = quirks{name: "the store"}

	awsQuirks = quirks{
		name:                  "AWS",
		headShowsLocks:        true,
		honoursIfNoneMatch:    true,
		honoursCopyConditions: true,
		createsOverMarkers:    true,
		locksUploads:          true,
		holdKeepsDefault:      true,
		copiesTags:            true,
		replacesMetadata:      true,
		md5ETags:              true,
		hasAnnotations:        true,
		hasInterfaceEndpoints: true,
		hasRequesterPays:      true,
		checksumsNeedKMS:      true,
	}

	minIOQuirks = quirks{
		name:                  "MinIO",
		headShowsLocks:        true,
		createsOverMarkers:    true,
		fileHidesFolder:       true,
		losesStart:            true,
		listsUploadsOfOneFile: true,
		copyKeepsClass:        true,
		copyDropsChecksum:     true,
		holdDropsDefault:      true,
	}

	seaweedFSQuirks = quirks{
		name:                  "SeaweedFS",
		headShowsLocks:        true,
		createsOverMarkers:    true,
		cleansKeys:            true,
		backslashIsSlash:      true,
		hidesHistoryFolders:   true,
		listsByFolder:         true,
		pagesUploadsByID:      true,
		claimsToEncodeUploads: true,
		copyDropsLock:         true,
		copiedPartsLackMD5:    true,
		headIgnoresPartNumber: true,
	}

	versityGWQuirks = quirks{
		name:                    "versitygw",
		cleansKeys:              true,
		hidesTemporaryFolder:    true,
		listsByULID:             true,
		markerIsFile:            true,
		refusesLockAfterWrite:   true,
		servesAFolder:           true,
		unversionedPlaceholders: true,
	}

	cephQuirks = quirks{
		name:               "Ceph",
		sticksAtNullMarker: true,
	}
)

var (
	// minIONode is MinIO's X-Amz-Id-2, which a proxy leaves when it replaces the Server header.
	minIONode = regexp.MustCompile(`^[0-9a-f]{64}$`)
	// cephRequestID tells older releases of Ceph, which send no Server header.
	cephRequestID = regexp.MustCompile(`^tx[0-9a-f]{21}-[0-9a-f]{10}-`)
)

// quirksOf chooses by the headers of one reply.
func quirksOf(header http.Header) *quirks {
	server := header.Get("Server")
	switch {
	case server == "AmazonS3":
		return &awsQuirks
	case strings.Contains(server, "SeaweedFS"):
		return &seaweedFSQuirks
	case strings.Contains(server, "MinIO"), minIONode.MatchString(header.Get("X-Amz-Id-2")):
		return &minIOQuirks
	case strings.Contains(server, "VERSITYGW"), isULID(header.Get("X-Amz-Version-Id")):
		return &versityGWQuirks
	case strings.Contains(server, "Ceph"), cephRequestID.MatchString(header.Get("X-Amz-Request-Id")):
		return &cephQuirks
	}
	return &unknownQuirks
}
