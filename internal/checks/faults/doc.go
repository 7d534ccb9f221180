// Package faults holds the tests that try to make the library lose data, bring
// deleted data back or report a false success. It has no code of its own.
//
// A seed picks a store, its past, three operations and their faults: errors, throttling,
// denials, damaged or lost replies, cancels and concurrent writers. The cloud backends run
// through their SDKs against our models, with other servers' quirks switched on. Each
// server's own dump is compared with a small model of the operation. The gate that injects
// the faults is in internal/testenv/faulty.
//
//   - After each changing request, only what the model deletes is gone, in the promised
//     order. No old version is current, and no view of the past shows a file that was
//     deleted then.
//   - After each operation, nil means done, each kind of error is true, and listings are
//     complete. The report counts no more than happened, and every request. No goroutine or
//     open response is left.
//   - With up to two transient faults, the result equals the model's. Without faults, a dry
//     run foretells it.
//   - After a failure, a second run without faults finishes the job.
//
// The checks excuse what docs/guarantees.md says no client can prevent, the limits of
// listings, and locks that may not be read. They do not cover unfinished uploads.
//
// Without flags, go test runs a fixed set of schedules, freezes and a silent server in
// virtual time, and a restart of MinIO. For more:
//
//	-run ManySeeds -total 1000000 -timeout 0 -v   on every core; -from N sets the first seed
//	-run Schedules/s3 -schedules 5000 -v          on one backend
//	-run Schedules/s3 -replay 42                  one seed, up to 100 times
//	-run Mutant -mutants                          against each edit in mutants_test.go
//	-run SIGSTOP                                  real freezes, with VERSOFS_TEST_SLOW=1
package faults
