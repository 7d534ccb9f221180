package report

// DiffKind says how the second tree of a vfs.Diff differs from the first.
type DiffKind string

// The kinds of difference.
const (
	DiffAdded   DiffKind = "added"
	DiffChanged DiffKind = "changed"
	DiffRemoved DiffKind = "removed"
	// DiffUnknown is a file that could not be compared.
	DiffUnknown DiffKind = "unknown"
)

// Difference is a file that is not known to be the same in two trees.
type Difference struct {
	// Name is below each tree's path, as vfs.JoinExact takes it.
	Name string
	Kind DiffKind
	// Reason says in words what has changed, or why that is unknown.
	Reason string
	// Err is the failure, if that is why. It is nil where DiffOptions.Checksum would tell.
	Err error
}
