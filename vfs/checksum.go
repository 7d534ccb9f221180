package vfs

// Checksums are those that a store vouches for, of a file's whole content, in
// lower-case hexadecimal. An ETag that only looks like an MD5 is none of them, nor is
// a checksum of parts. Any or all may be empty.
type Checksums struct {
	MD5       string `json:"md5,omitempty"`
	CRC32     string `json:"crc32,omitempty"`
	CRC32C    string `json:"crc32c,omitempty"`
	CRC64NVME string `json:"crc64nvme,omitempty"`
	SHA1      string `json:"sha1,omitempty"`
	SHA256    string `json:"sha256,omitempty"`
}

func (c Checksums) all() [6]string {
	return [...]string{c.MD5, c.CRC32, c.CRC32C, c.CRC64NVME, c.SHA1, c.SHA256}
}

// compare reports whether the two have a checksum of one kind, and whether all those agree.
func (c Checksums) compare(other Checksums) (known, equal bool) {
	theirs := other.all()
	for i, ours := range c.all() {
		switch {
		case ours == "" || theirs[i] == "":
		case ours != theirs[i]:
			return true, false
		default:
			known = true
		}
	}
	return known, known
}
