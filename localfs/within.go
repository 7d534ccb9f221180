package localfs

import (
	"os"
	"path/filepath"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

func (d *disk) CheckLink(tree, name string) error {
	top, full, err := d.filenames(tree, name)
	if err != nil {
		return err
	}
	if _, err := checkFile(os.Stat(full)); errs.IsNotExist(err) {
		return errs.Invalid("it is a symbolic link to a folder or to nothing, which is not followed")
	}
	_, err = resolveWithin(top, full)
	return err
}

// resolveWithin returns where a link leads, as a name relative to top.
func resolveWithin(top, link string) (string, error) {
	top, err := filepath.EvalSymlinks(top)
	if err != nil {
		return "", classify(err, toRead)
	}
	target, err := filepath.EvalSymlinks(link)
	if err != nil {
		return "", classify(err, toRead)
	}
	if below, err := filepath.Rel(top, target); err == nil && filepath.IsLocal(below) {
		return below, nil
	}
	return "", errs.Hint(errs.Invalid("it is a symbolic link that leads out of the tree, which is not followed"),
		"leave it out, or copy it by its name")
}

// checkWithin fails unless the file that was opened by a name lies below top. It
// goes by the open file, so that a link which appears meanwhile gains nothing.
func checkWithin(top, name string, opened os.FileInfo, link bool) error {
	below, err := filepath.Rel(top, name)
	if link {
		below, err = resolveWithin(top, name)
	}
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return classify(err, toList)
	}
	defer root.Close()
	if fi, err := root.Stat(below); err != nil || !os.SameFile(fi, opened) {
		return errs.New(driver.ErrChanged, "it, or one of its folders, has been replaced")
	}
	return nil
}
