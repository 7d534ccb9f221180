package s3test

import "net/http"

// Hooks watch requests and make them fail. Each may be nil. They run on the request's goroutine, so
// several at once, and with no lock held: a hook may call the server, and may block. One that blocks
// should return when r.HTTP.Context() is done.
type Hooks struct {
	// Before runs once a request has been read, before it takes effect. It may rewrite the query and
	// the headers of r.HTTP, for instance to repeat a page.
	Before func(r Request) Fault

	// Delete runs for a DeleteObject and for each entry of a DeleteObjects, with r.Key and r.VersionID
	// naming the entry. A Fault with a Code refuses it, in a batch inside the 200. Reply is ignored.
	Delete func(r Request) Fault

	// After runs when a request has taken effect or been refused, before its reply is sent.
	After func(r Request)
}

// A Request is what a hook sees.
type Request struct {
	Op        string // as in the SDK: "PutObject", "ListObjectVersions"; "Unknown" if not supported
	Bucket    string
	Key       string
	VersionID string
	Batch     []ObjectID    // the entries of a DeleteObjects
	HTTP      *http.Request // its body has been read
}

// An ObjectID names one entry of a batch delete.
type ObjectID struct {
	Key       string
	VersionID string // empty for a plain delete
	ETag      string // the condition, if there is one
}

// A Fault is what goes wrong with a request. With the zero Fault, nothing does.
type Fault struct {
	// Code is an S3 error code, such as "SlowDown", to answer with in place of doing the work.
	Code    string
	Message string // by default the usual one for Code
	Status  int    // by default the usual one for Code, else 500

	Reply Damage
}

// Damage is what happens to a reply after the request has taken effect.
type Damage int

const (
	// Lost closes the connection without a reply. If the Fault has a Code too, the request still
	// takes effect, and that error is sent in place of its reply.
	Lost Damage = iota + 1
	// Cut closes the connection half way through the body. A reply without a body is lost.
	Cut
	// Garbled overwrites bytes in the middle of the body. A reply without a body is lost.
	Garbled
)

// SetHooks replaces the hooks, for requests that arrive from now on.
func (s *Server) SetHooks(h Hooks) { s.set(func(c *settings) { c.hooks = h }) }
