package report

// CopyResult describes the file that vfs.Copy wrote.
type CopyResult struct {
	// VersionID and ETag are empty if the store did not tell them.
	VersionID, ETag string
	Size            int64
	// Dropped names what the source has and the copy lacks, in words such as
	// "content type", "metadata", "tags", "KMS key", "storage class" and "lock".
	Dropped []string
}
