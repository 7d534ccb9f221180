package localfs

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

func (d *disk) CheckNames(tree, prefix string, names []string) (map[string]error, error) {
	top, full, err := d.filenames(tree, prefix)
	if err != nil {
		return nil, err
	}
	dir, found, err := openNearest(top, full)
	if err != nil {
		return nil, classify(err, toList)
	}
	defer dir.close()
	c := &nameCheck{disk: d, dir: dir, refuses: map[string]bool{}, stored: map[string][]string{}, coming: map[string][]string{}}
	if found {
		if err := c.readStored(); err != nil {
			return nil, classify(err, toList)
		}
	}
	refused := map[string]error{}
	for _, name := range names {
		if err := cmp.Or(c.checkCharacters(name), c.take(name)); err != nil {
			refused[name] = err
		}
	}
	return refused, nil
}

// nameCheck asks a disk about new names for one folder.
type nameCheck struct {
	disk *disk
	// dir is that folder, or the nearest one above it that exists.
	dir *folder
	// refuses has the answers about odd characters.
	refuses map[string]bool
	// stored and coming are the names that are there and those that will be, by their fold.
	stored, coming map[string][]string
}

func (c *nameCheck) readStored() error {
	names, err := c.dir.file.Readdirnames(0)
	for _, name := range names {
		c.stored[fold(name)] = append(c.stored[fold(name)], name)
	}
	return err
}

// take gives a name its place, unless another spelling has it.
func (c *nameCheck) take(name string) error {
	folded := fold(name)
	stored := c.stored[folded]
	if slices.Contains(stored, name) {
		return nil
	}
	if len(stored) > 0 && answers(filepath.Join(c.dir.Name(), name)) {
		return &driver.SpellingError{Name: name, Other: c.which(stored, name)}
	}
	for _, other := range c.coming[folded] {
		if c.areOne(other, name) {
			return &driver.SpellingError{Name: name, Other: other}
		}
	}
	c.coming[folded] = append(c.coming[folded], name)
	return nil
}

// which returns the stored name that answers to name, or "".
func (c *nameCheck) which(stored []string, name string) string {
	for _, other := range stored {
		if len(stored) == 1 || c.areOne(other, name) {
			return other
		}
	}
	return ""
}

// areOne tries two names out. If that fails, the write of the second will tell.
func (c *nameCheck) areOne(a, b string) (one bool) {
	_ = try(c.dir, a, func(start string) {
		_, err := c.dir.look(start + b)
		one = err == nil
	})
	return one
}

// try calls look while an empty temporary file is there whose name ends in end.
func try(dir *folder, end string, look func(start string)) error {
	start := tempName() + "-"
	f, err := dir.create(start+end, 0o600)
	if err != nil {
		return err
	}
	f.Close()
	look(start)
	_ = dir.unlink(start + end) // or a purge takes it
	return nil
}

// oddCharacters returns those of a name that the disks of Windows refuse, on any system.
func oddCharacters(name string) string {
	var odd []rune
	for _, r := range name {
		if isOdd(r) && !slices.Contains(odd, r) {
			odd = append(odd, r)
		}
	}
	return string(odd)
}

func isOdd(r rune) bool { return r < ' ' || strings.ContainsRune(`\:*?"<>|`, r) }

func (c *nameCheck) checkCharacters(name string) error {
	for _, r := range oddCharacters(name) {
		odd := string(r)
		if _, asked := c.refuses[odd]; !asked {
			c.refuses[odd] = c.disk.refuses(c.dir, odd)
		}
		if c.refuses[odd] {
			return errs.Invalid("this disk takes no name with %q in it", odd)
		}
	}
	return nil
}

// refuses reports whether a folder takes new files, but none with a character in its name.
func (d *disk) refuses(dir *folder, character string) bool {
	// The file systems that can do this take any name, and it leaves no trace.
	if f, err := d.createUnnamed(dir, 0o600); err == nil {
		f.Close()
		return false
	}
	takes := func(end string) bool { return try(dir, end, func(string) {}) == nil }
	return !takes(character) && takes("")
}

// whyNoName returns the refusal of a character, in the part of a name that does not exist.
func (d *disk) whyNoName(name string) error {
	if oddCharacters(filepath.ToSlash(name[len(filepath.VolumeName(name)):])) == "" {
		return nil
	}
	parent := filepath.Dir(name)
	dir, _, err := openNearest(parent, parent)
	if err != nil {
		return nil
	}
	defer dir.close()
	c := &nameCheck{disk: d, dir: dir, refuses: map[string]bool{}}
	return c.checkCharacters(filepath.ToSlash(strings.TrimPrefix(name, dir.Name())))
}
