package localfs

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// Which names are one is a matter of each disk, and on some of each folder. So
// fold only finds the names that are worth asking about, and the disk decides.

// fold leaves out what some disk ignores: case, how an accent is encoded, and dots
// and spaces at the end.
func fold(name string) string {
	return strings.ToLower(strings.ToUpper(norm.NFD.String(strings.TrimRight(name, ". "))))
}

// answersToOthers is false, at little cost, for nearly every name on a disk that ignores nothing.
func answersToOthers(dir, name string) bool {
	otherCase := strings.ToUpper(name)
	if otherCase == name {
		otherCase = strings.ToLower(name)
	}
	others := []string{otherCase, norm.NFC.String(name), norm.NFD.String(name), strings.TrimRight(name, ". ")}
	return slices.ContainsFunc(others, func(other string) bool {
		return other != name && other != "" && answers(filepath.Join(dir, other))
	})
}

// answers reports whether something has a name, in any spelling.
func answers(name string) bool {
	fi, err := os.Lstat(name)
	if err != nil || isLink(fi) || isSpecial(fi) {
		return err == nil
	}
	// FUSE remembers a spelling for a while after its file has gone. An open gets past that.
	f, err := openToRead(name)
	if err == nil {
		f.Close()
	}
	return !missing(err)
}

// checkSpelling fails if something answers to a name, and is listed under another.
func checkSpelling(name string) error {
	dir, base := filepath.Split(name)
	if !answersToOthers(dir, base) {
		return nil
	}
	// A listing can miss a name that is being replaced.
	for range 3 {
		if !answers(name) {
			return nil
		}
		stored, err := readFolder(dir)
		if err != nil || slices.Contains(stored, base) {
			return classify(err, toList)
		}
		folded := fold(base)
		if i := slices.IndexFunc(stored, func(other string) bool { return fold(other) == folded }); i >= 0 {
			return &driver.SpellingError{Name: base, Other: stored[i]}
		}
	}
	return &driver.SpellingError{Name: base}
}

func readFolder(dir string) ([]string, error) {
	file, err := openToList(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(0)
}

// checkSpellingBelow is checkSpelling for each element of name that follows top.
func checkSpellingBelow(top, name string) error {
	if len(name) <= len(top) {
		return nil
	}
	if err := checkSpellingBelow(top, filepath.Dir(name)); err != nil {
		return err
	}
	return checkSpelling(name)
}

func (d *disk) CheckSpelling(tree, name string) error {
	top, full, err := d.filenames(tree, name)
	if err != nil {
		return err
	}
	return checkSpellingBelow(top, full)
}

func (d *disk) Respell(ctx context.Context, tree, prefix, from, to string) error {
	top, full, err := d.filenames(tree, prefix)
	if err != nil {
		return err
	}
	dir, found, err := openNearest(top, full)
	if err != nil {
		return classify(err, toChange)
	}
	defer dir.close()
	if !found {
		return errs.New(errs.ErrChanged, "its folder has been removed")
	}
	err = dir.locked(ctx, false, func() error { return respell(dir, from, to) })
	if err == nil {
		err = syncFolder(dir.file)
	}
	return classify(err, toChange)
}

// respell takes two steps, because some systems ignore a rename to the same name.
// The name between them is an ordinary one, so that a crash hides no data.
func respell(dir *folder, from, to string) error {
	between := "versofs-renaming-" + rand.Text()
	if err := dir.rename(from, between); err != nil {
		return err
	}
	err := errs.New(errs.ErrChanged, "another file has the new name")
	if isFree(dir.Name(), to) {
		err = dir.rename(between, to)
	}
	if err != nil {
		return errors.Join(err, dir.rename(between, from))
	}
	return nil
}

// isFree goes by the listing where something answers, because FUSE also remembers folders.
func isFree(dir, name string) bool {
	if !answers(filepath.Join(dir, name)) {
		return true
	}
	stored, err := readFolder(dir)
	return err == nil && !slices.ContainsFunc(stored, func(other string) bool { return fold(other) == fold(name) })
}
