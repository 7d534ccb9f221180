package files

import (
	"cmp"
	"context"
	"os"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/cmd/verso/internal/writing"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs"
)

// destination is the file that put or cp writes, how it is written, and the flags of their guards.
type destination struct {
	cli.Target
	besideFolder, allowEmpty, yes bool
	writing                       writing.Flags
	// options is what those flags ask for.
	options []vfs.WriteOption
}

func (d *destination) add(f *cli.Flags, emptyUsage string) {
	d.writing.Add(f)
	f.Bool(&d.allowEmpty, "allow-empty", emptyUsage)
	f.BoolP(&d.yes, "yes", "y", "let a pipe replace a file for good")
	f.Bool(&d.besideFolder, "beside-folder", "write it although a folder has the same name")
}

// open opens the last argument. If that is a folder, the file goes into it under
// its source's name, which is empty for the standard input.
func (d *destination) open(ctx context.Context, e *cli.Env, name string) (err error) {
	if d.Target, err = e.Open(ctx, e.Flags.Args[1]); err != nil {
		return err
	}
	e.Result.URL = d.URL
	if e.Flags.Given("yes") && !d.yes {
		return result.Usagef("%s has no dry run; leave out --yes=false to write the file", e.Result.Command)
	}
	if err := d.CheckElements(); err != nil {
		return err
	}
	if name == "" {
		err = d.NeedFile("add the file's name to the URL")
	} else {
		err = d.enterFolder(name)
	}
	e.Result.URL = d.URL
	if err = cmp.Or(err, d.CheckParent()); err != nil {
		return err
	}
	d.options, err = d.writing.Options(ctx, e, d.Target)
	return err
}

func (d *destination) enterFolder(name string) error {
	if d.Typed == "/" {
		return result.Usagef("the target is /, as an unset shell variable would leave it; if you mean the root folder, write /%s", ui.Printable(name))
	}
	if !d.Folder && !isDirectory(d.Path) {
		return nil
	}
	p := d.Join(name)
	if _, err := vfs.Rel(d.Path, p); err != nil {
		return result.Usagef("the copy cannot be named %s; add another name to %s", ui.Printable(name), d.FolderURL())
	}
	typed := d.Typed
	d.Target = cli.Found(p)
	d.Typed = typed
	return nil
}

func isDirectory(p vfs.Path) bool {
	local, ok := p.(*localfs.Path)
	if !ok {
		return false
	}
	info, err := os.Stat(local.Filename())
	return err == nil && info.IsDir()
}

// refuseFolderName keeps a new file from taking a folder's name, which on MinIO
// hides the folder. A caller who may not list cannot be told, and a disk refuses by itself.
func (d *destination) refuseFolderName(ctx context.Context) error {
	if d.besideFolder || d.IsLocal() {
		return nil
	}
	switch look := d.Look(ctx); {
	case cli.IsUnreachable(look.WhyNoFolder()):
		return look.WhyNoFolder()
	case look.IsFolder() && !look.IsFile():
		return cli.Refuse(cli.GuardFolderName, "%s is a folder, of live or deleted files", d.URL)
	}
	return nil
}
