// Package sweep deletes many entries, quickly and in a safe order.
//
// A Policy says what goes (policy.go). A state machine for each file says when
// (file.go). One scheduler batches the deletes of all files, and retries them
// (scheduler.go). A sender makes each attempt (send.go), or only pretends to
// (rehearsal.go).
//
// A file's later steps ride in other files' batches, so the safe order costs few requests.
// The purge of one file with up to 1,000 entries sends its older markers with its current
// entry, if no data is left that they could expose.
//
// A store that ignores version IDs would hide a live file with each delete. So a sweep
// among live files sends one entry at a time, until the store has shown that it goes by the
// ID.
//
// # Where the promises are kept
//
// docs/guarantees.md states them.
//
//  1. Only what was named: uncovered.go, onlyKey in package history, Prefix in package
//     store, and CheckRoot in package op.
//  2. The past never comes back: advance in file.go releases each step. file_test.go tries
//     every outcome in every order.
//  3. No false success: examine in send.go, confirm.go, and empty in sweep.go.
//  4. One refusal does not stop the rest: judge in scheduler.go.
//  5. Always resumable: the second promise, and the grace period in send.go.
//  6. Current data survives: policy.go, and recheck and checkNull in recheck.go.
//  7. Bounded memory: pace.go, and the chunks of package history.
//  8. Least privilege: all look-ups of store.Client are optional.
package sweep
