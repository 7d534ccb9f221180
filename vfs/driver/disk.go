package driver

import (
	"context"
	"fmt"
	"io/fs"
)

// Disk is a [Backend] on this machine: cheap to read, with symbolic links, and with names
// that may have several spellings. A tree is a prefix, and names are relative to it.
type Disk interface {
	// CheckTree returns the refusal that a delete with this DeleteRequest.Tree
	// would meet, so that a dry run meets it too.
	CheckTree(tree string) error
	// CheckLink fails unless a link leads to a file within the tree.
	CheckLink(tree, name string) error
	// CheckSpelling fails with a *SpellingError if the disk has the name, or one of
	// its folders, only in another spelling.
	CheckSpelling(tree, name string) error
	// CheckNames returns why some of the names could not be made in a folder of the
	// tree, in this order. The folder is empty or ends in a slash, and need not exist.
	CheckNames(tree, folder string, names []string) (map[string]error, error)
	// Respell gives a file or a folder another spelling of its name.
	Respell(ctx context.Context, tree, folder, from, to string) error
}

// SpellingError says that a disk takes two names for one, as where it ignores case.
type SpellingError struct {
	// Other is the spelling that has the place. It is empty if that is not known.
	Name, Other string
}

func (e *SpellingError) Error() string {
	if e.Other == "" {
		return fmt.Sprintf("the disk takes %+q for a name that is spelled otherwise", e.Name)
	}
	// As ASCII, because two spellings of an accent look alike.
	return fmt.Sprintf("the disk does not tell %+q from %+q", e.Name, e.Other)
}

func (e *SpellingError) Unwrap() error { return ErrConflict }

// Access says who may use a file or a folder on a [Disk].
type Access struct {
	Mode fs.FileMode
	// Group is whom the group's permissions are for, or -1 for no file's group.
	Group int
}
