package faulty

import (
	"net/http"

	"github.com/versofs/versofs/testing/s3test"
)

// PartSize is the smallest that the library takes for its own uploads to S3.
const PartSize = 5 << 20

const encryptionHeader, kms = "X-Amz-Server-Side-Encryption", "aws:kms"

// AWS is the Setup.Server that calls itself so, and is trusted with the conditions of a copy.
const AWS = "AmazonS3"

func gateS3(server *s3test.Server, s Setup, g *Gate) *wire {
	server.SetLimits(s3test.Limits{PageSize: s.PageSize, MinPartSize: 1})
	server.SetHooks(s3test.Hooks{Delete: func(r s3test.Request) s3test.Fault {
		return s3test.Fault{Code: s3Dialect.refusals[g.refuseEntry(r.Key, r.VersionID)].code}
	}})
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.Server == AWS {
			w.Header().Set("Server", AWS)
		}
		server.ServeHTTP(w, r)
	})
	return &wire{gate: g, server: handler, dialect: s3Dialect}
}
