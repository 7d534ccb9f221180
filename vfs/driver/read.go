package driver

// StatRequest names one version.
type StatRequest struct {
	Key       string
	VersionID string // empty for the current version
}

// ReadRequest asks for the bytes of one version, as they were stored.
type ReadRequest struct {
	Key       string
	VersionID string // empty for the current version
	Offset    int64
	// Length is the most bytes to read. Zero means all that follow Offset.
	Length int64
}
