package faulty

import (
	"bufio"
	"context"
	"fmt"
	"mime"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"os"
	"strings"

	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/vfs/driver"
)

func gateGCS(server *gcstest.Server, g *Gate) *wire {
	return &wire{gate: g, server: gcsEntries{g, server}, dialect: gcsDialect}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// openGCS returns a backend with its own client, whose requests all go to next.
func openGCS(options string, next http.RoundTripper) driver.Backend {
	const name = "STORAGE_EMULATOR_HOST"
	_ = os.Setenv(name, "127.0.0.1:0") // without it, Open would search for credentials
	defer os.Unsetenv(name)
	p := must(gcsfs.Open(context.Background(), "gs://"+Bucket+options))
	*field[http.RoundTripper](p, "backend", "own", "next") = next
	return backendOf(p)
}

// gcsEntries takes a batch apart, so that the gate can refuse its entries one by one.
type gcsEntries struct {
	gate   *Gate
	server http.Handler
}

func (h gcsEntries) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != gcstest.BatchPath {
		h.server.ServeHTTP(w, r)
		return
	}
	_, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	in, out := multipart.NewReader(r.Body, params["boundary"]), multipart.NewWriter(w)
	w.Header().Set("Content-Type", "multipart/mixed; boundary="+out.Boundary())
	for part, err := in.NextPart(); err == nil; part, err = in.NextPart() {
		call, reply := must(http.ReadRequest(bufio.NewReaderSize(part, 256))), httptest.NewRecorder()
		if refused, ok := gcsDialect.refusals[h.gate.refuseEntry(call.URL.Path, call.URL.Query().Get("generation"))]; ok {
			reply.WriteHeader(refused.status)
			fmt.Fprintf(reply, gcsDialect.body, refused.code, refused.status)
		} else {
			h.server.ServeHTTP(reply, call)
		}
		id := strings.Replace(part.Header.Get("Content-ID"), "<", "<response-", 1)
		answer := must(out.CreatePart(textproto.MIMEHeader{"Content-Type": {"application/http"}, "Content-ID": {id}}))
		fmt.Fprintf(answer, "HTTP/1.1 %d %s\r\nContent-Length: %d\r\n\r\n%s", reply.Code, http.StatusText(reply.Code), reply.Body.Len(), reply.Body)
	}
	_ = out.Close()
}
