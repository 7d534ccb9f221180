// Package gcsfs is the Google Cloud Storage backend of package vfs.
//
// A store is plain by default: each object is one file, and RemoveAllVersions
// is a Remove. With [WithVersions] an object's generations are its versions,
// which can be listed, read, restored and deleted for good.
//
// In either mode the bucket's soft delete policy, which is on unless somebody
// turned it off, keeps what was deleted until its time is up.
//
// # Clients
//
// Prefer [Open] for large jobs, because the SDK hides a client's HTTP transport. With a
// client given to [New]:
//
//   - The ranges of a large download may share one HTTP/2 connection, whose speed GCS caps.
//   - Each delete is a request, where Open sends up to 100 in a batch.
//   - The store's clock is read once an hour, by a request that GCS answers with 404 or
//     403. Over gRPC, this machine's clock is used.
//   - The request count and the rate cap miss empty pages, resumed downloads and resent
//     chunks.
//   - The server copies only between paths that share the client.
//   - One made with storage.WithJSONReads cannot read a gzip-encoded object.
//   - With an SDK before 1.60, damage to a file over 8 MiB shows only once it is stored.
//     That generation is deleted, and the write fails.
//
// # Deleting
//
// A deleted file is one without a live generation. Deleting the live one never brings an
// older one back. Times decide the order of a history, because generation numbers need not
// rise. An entry without a clear answer in a batch is sent again alone. A 429, or a 503 to
// a delete, slows the work.
//
// # Reading and writing
//
// Info.ETag is the generation. A name must be valid UTF-8, without CR or LF. Bytes are read
// as stored, and CRC32C checks them in both directions. A file over 8 MiB goes in chunks,
// each of which must arrive within two minutes. Retry-After is not honoured between them. A
// restore also keeps the custom time and the object contexts.
//
//   - The content type is never guessed. The default is application/octet-stream.
//   - An ACL is private, project-private, public-read, authenticated-read,
//     bucket-owner-read or bucket-owner-full-control. Under uniform bucket-level access,
//     none is supported.
//   - vfs.WithEncryption changes nothing. vfs.WithKMSKey takes a key's full name.
//   - A storage class is STANDARD, NEARLINE, COLDLINE or ARCHIVE.
//
// # Locks
//
// The bucket's retention policy shows as a lock with a date and no mode. Setting a hold
// places a temporary one, and releasing it releases both kinds. Object retention must be
// enabled on the bucket, and its end is rounded up to a whole second. If the server stores
// a file without the lock that was asked for, the write reports errors.ErrUnsupported.
// Locks are partly recognised by the wording of GCS's refusals, which could change.
package gcsfs
