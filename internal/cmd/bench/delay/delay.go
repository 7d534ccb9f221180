// Package delay is the cloud that the benchmarks assume. None was measured.
package delay

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"
)

// The delays add up, and include the server's own work.
const (
	Request    = 20 * time.Millisecond
	PerListed  = 130 * time.Microsecond
	PerDeleted = 380 * time.Microsecond
	// PerMiB is 25 MB/s for one connection. That is under a third of a cloud's cap, so
	// that two cores can fill many connections.
	PerMiB = time.Second * (1 << 20) / 25e6
)

// Handler puts the delays before any server, and counts its requests.
type Handler struct {
	Server http.Handler
	// Listed is a text that a listing has once for each entry, and Deleted one that a
	// batch of deletes has. Either may be empty.
	Listed, Deleted string

	Requests atomic.Int64
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.Requests.Add(1)
	reply := &slowReply{ResponseWriter: w, listed: h.Listed, due: time.Now().Add(Request)}
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if _, err := body.ReadFrom(r.Body); err != nil {
		panic(http.ErrAbortHandler)
	}
	reply.due = reply.due.Add(costOf(body.Bytes(), h.Deleted, PerDeleted))
	r.Body = io.NopCloser(body)
	h.Server.ServeHTTP(reply, r)
	time.Sleep(time.Until(reply.due))
}

// costOf is the time for sending data, and for the entries in it.
func costOf(data []byte, entry string, each time.Duration) time.Duration {
	cost := PerMiB * time.Duration(len(data)) >> 20
	if entry != "" {
		cost += each * time.Duration(bytes.Count(data, []byte(entry)))
	}
	return cost
}

type slowReply struct {
	http.ResponseWriter
	listed  string
	due     time.Time
	started bool
}

func (r *slowReply) Write(data []byte) (written int, err error) {
	// A late timer is made up for. The time for which the client did not read is not.
	const mostLate = 10 * time.Millisecond
	for piece := range slices.Chunk(data, 64<<10) {
		if earliest := time.Now().Add(-mostLate); r.started && r.due.Before(earliest) {
			r.due = earliest
		}
		r.started = true
		r.due = r.due.Add(costOf(piece, r.listed, PerListed))
		time.Sleep(time.Until(r.due))
		n, err := r.ResponseWriter.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}
