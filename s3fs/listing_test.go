package s3fs

import (
	"bytes"
	"fmt"
	"testing"
)

func BenchmarkParseListing(b *testing.B) {
	var page bytes.Buffer
	page.WriteString("<ListVersionsResult><IsTruncated>false</IsTruncated><EncodingType>url</EncodingType>")
	for i := range fullPage {
		fmt.Fprintf(&page, `<Version><Key>backups/etcd/main/2026-03-04T05%%3A06%%3A07Z-%06d/etcd.backup.gz</Key><VersionId>%032d</VersionId>`+
			`<IsLatest>false</IsLatest><LastModified>2026-03-04T05:06:07.000Z</LastModified><ETag>&quot;%032x&quot;</ETag><Size>12345</Size>`+
			`<Owner><ID>%064d</ID></Owner><StorageClass>STANDARD</StorageClass></Version>`, i/2, i, i, 0)
	}
	page.WriteString("</ListVersionsResult>")
	b.ReportAllocs()
	for b.Loop() {
		l := listing{limit: fullPage}
		if err := l.parse(bytes.NewReader(page.Bytes()), "backups/"); err != nil || len(l.entries) != fullPage {
			b.Fatal(len(l.entries), err)
		}
	}
	b.ReportMetric(float64(b.N*fullPage)/b.Elapsed().Seconds(), "entries/s")
}
