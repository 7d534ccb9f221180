// Package localfs is a plain store on the local disk.
//
// A write goes to a temporary file that is synced and then renamed, so a reader
// sees the old content or the new, also after a crash. Conditions are checked
// under an advisory lock on the folder: they hold against every process of this
// machine that uses this package. Temporary files have no name on Linux, where the
// file system allows. Others are named ".versofs-" and 26 random characters. They
// are not listed, but a purge takes those that a crash has left.
//
// Reads and writes follow symbolic links. Listings and deletes do not: below the
// path that was named, a link is a file with [vfs.Info.Link] set, and removing it
// leaves what it points to. A tree that is itself a link can be listed, but not
// deleted. The copy of a tree follows a link only to a file within that tree.
//
// Where a disk ignores case, or how accents are encoded, any spelling reads a file.
// Replacing or deleting it takes the one that is listed: another is [vfs.ErrConflict].
//
// Where the source of a sync has both spellings, the one that the target has is copied, or
// else the first in byte order, and the other fails. A name that the disk refuses fails
// before its transfer. To ask the disk about such names, a dry run may make and remove an
// empty temporary file. A name that HFS+ has encoded anew counts as another spelling.
//
// # Folders
//
// A listing holds one folder's names in memory. A folder that may not be read does not stop
// a removal, a purge or vfs.MeasureUsage. It is one failure at the end, unless a filter or
// a key range leaves it out. Every other listing fails.
//
// Any removal also removes the folders that it empties, below the path that was given to
// [Open], unless that is "/". Remove of a folder's name deletes nothing.
//
// # Modes
//
//   - A copy from a disk gets its source's mode, less the umask. A new folder gets the mode
//     of the source's folder, and its owner may write to it. From Vault they get 600 and
//     700.
//   - A file that is replaced keeps its owner and its mode, less what the source's mode
//     lacks. A folder that exists stays as it is.
//   - If the copy has another group than the source, or the source has a POSIX access list,
//     the group and the others get only what both had.
//   - On a disk without modes, a private file's permissions count as dropped. On Windows, a
//     new file gets its folder's access list.
//
// # Changes in place
//
// The ETag stays if a program changes a file and puts its size and time back. Info.Stamp
// changes even then, except on Windows and on disks such as exFAT, where it is empty.
package localfs
