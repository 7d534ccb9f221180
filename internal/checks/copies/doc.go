// Package copies has no code of its own. Its tests copy histories between the
// backends, with kills and with runs that compete.
//
// They compare the views at every time, and freeze a run at each of its requests. "go test
// ./cmd/verso -run Outlasts" kills and freezes the real command, and with
// VERSOFS_TEST_SLOW=1 at every change, on every server.
package copies
