// Package syncs holds the schedules that try to make a copy lose data, hold wrong
// bytes or report a false success. It has no code of its own.
//
// They run vfs.Copy, mirror.Sync, vfs.Diff and vfs.PurgeCopied on two trees: in one bucket,
// on one server or on two, of any backend but Vault. Writers change both sides, often back
// to earlier bytes of the same size. Bytes are damaged or cut in both directions. A run can
// be killed, or frozen for longer than its lease while a second run goes on.
//
//   - After each changing request, a copy has only bytes that its source has had. Delete
//     removes only what the source lacks, within its cap, and after the copies. A purge
//     destroys only what the copy has.
//   - After nil, each file that no writer has changed meanwhile is the same, with its
//     history if that was asked. Diff has named each that is not.
//   - Without faults a run succeeds, also after a failure, or refuses for a documented
//     reason. Its dry run foretells it. A further sync changes nothing, and transfers no
//     file.
//
// The checks excuse damage to a file of which the store has no checksum, a write just
// before a purge's delete, a late delete marker whose run is stopped or meets a further
// fault, a writer's own delete between two steps of a history copy, and a gap where a
// version was denied. They leave out locks, filters, key ranges and other servers' quirks.
//
// Without flags, go test runs a fixed set of schedules. For more, where a TMPDIR in memory
// makes the disks faster:
//
//	-run ManySeeds -total 200000 -timeout 0 -v                 on every core, from -from N
//	-run Schedules -schedules 5000 -backend s3 -fault freeze   one backend and fault
//	-run Schedules -replay 42                                  one seed, up to 100 times
//	-run Mutant -mutants                                       against mutants_test.go
package syncs
