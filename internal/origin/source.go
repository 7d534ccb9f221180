package origin

import (
	"fmt"

	"github.com/versofs/versofs/vfs/driver"
)

// SourceName holds, in a copy's metadata, the ContentID of what it was made from.
// It is a stored format: with another value, files in doubt are copied once more.
const SourceName = "versofssource"

// WrittenCRCName holds, beside it on a disk, the CRC32C of the copy as it was written.
const WrittenCRCName = "versofscrc"

// ContentID names the bytes of a listed entry.
func ContentID(e driver.Entry) string {
	return Digest(fmt.Sprintf("%d %s%s", e.Size, e.ETag, e.Stamp))
}
