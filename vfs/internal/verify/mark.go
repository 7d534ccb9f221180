package verify

import (
	"context"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// MarkName holds, in a backup's metadata, that it was found good as it was saved. It is a
// stored format: the digest of its key, its CRC32C or "-" if that was not known
// beforehand, and its formats, with a space between the three.
const MarkName = "versofschecked"

// Mark returns that value.
func Mark(key, crc32c, format string) string {
	if crc32c == "" {
		crc32c = "-"
	}
	return origin.Digest(key) + " " + crc32c + " " + format
}

// byMark returns no verdict unless the file is still as it was saved. Tools keep the
// metadata of what they copy or rewrite, so the mark alone does not show that.
func (c Checker) byMark(ctx context.Context, f File) (report.Verdict, error) {
	if c.Own != nil || !c.Store.Metadata || !f.Current || !f.Only {
		return report.Verdict{}, nil
	}
	info, err := c.Store.Stat(ctx, f.Key, "")
	if err == nil {
		err = store.CheckListed(f.Entry, "", info)
	}
	if store.IsRefusal(err) && !store.IsGone(err) {
		return report.Verdict{}, nil
	}
	if err != nil {
		return report.Verdict{}, errs.Classify(nil, store.Vanished(err))
	}
	parts := strings.SplitN(info.Metadata[MarkName], " ", 3)
	if len(parts) != 3 || parts[0] != origin.Digest(f.Key) || !strings.Contains(parts[2], f.Format) {
		return report.Verdict{}, nil
	}
	// Without a CRC to go by, a rewrite shows only where it leaves a second version.
	crcKnown := parts[1] != "-" && info.Checksums.CRC32C != ""
	if (crcKnown && parts[1] != info.Checksums.CRC32C) || (!crcKnown && !c.Store.Outlasts(f.Entry)) {
		return report.Verdict{}, nil
	}
	return report.Verdict{Health: report.Good, Format: parts[2], Reason: "when it was saved"}, nil
}
