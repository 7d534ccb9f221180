// Package s3test is an S3 server that runs inside a test or a program and keeps everything in memory.
//
// It follows what AWS documents for versions, delete markers, the null version, Object Lock,
// conditional and multipart writes. On request it fails, stalls, throttles or imitates the quirks of
// other S3 stores. It takes path-style requests and does not check signatures.
//
// gofakes3 supplies the bucket operations, the error codes and the wire types. Objects, versions and
// locks are a layer in front of it.
//
// # Index
//
//   - Starting: [New] in a test, [Start] elsewhere, [WithBucket]. Under testing/synctest,
//     [WithoutSocket]. A [Server] is also an http.Handler.
//   - Connecting: [Server.Client], [Server.HTTPClient], and [Server.Env] for a child
//     process.
//   - Seeing and seeding, without requests: [Server.Seed], [Server.Versions],
//     [Server.Counts].
//   - Behaviour: [Server.SetClock], [Server.SetDelays], [Server.SetLimits],
//     [Server.SetQuirks], and [Server.SetHooks] with a [Fault].
//
// Each Set method works while the server runs, and replaces what it set before. A hook may
// block, and may call the server. SetClock does not shift the Date header: Quirks.ClockSkew
// does.
//
// As on AWS, an object gets a CRC64NVME unless its writer names another checksum. An upload
// in parts has the time of its start, and lands below whatever was written since. With a
// quirk that imitates another server's name or dates, it goes by its end.
//
// # Limits
//
//   - It encrypts nothing, and does not enforce ACLs. Only a write can set tags and ACLs.
//   - Archived versions cannot be retrieved.
//   - Bucket policies and other operations that it lacks answer 501.
//   - It has no MFA Delete or event holds.
//   - The ETag is not the MD5 for size-only content over 1 KiB, or for a copy of a long run
//     of zeros. Their CRCs are true.
package s3test
