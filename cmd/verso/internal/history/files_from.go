package history

import (
	"os"
	"strconv"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

const maxFileList = 256 << 20

const fileListHelp = `The list of --files-from is UTF-8. Spaces around a name do not count. Write a
name that has them, or a line break, in quotes as verso prints it: " a\nb".

`

// fileList is --files-from.
type fileList struct {
	file  string
	names []string
}

func (l *fileList) add(f *cli.Flags) {
	f.Var(cli.File(&l.file), "files-from", "only the files that `FILE` names, one to a line, relative to the URL")
}

func (l *fileList) option() vfs.SweepOption {
	return sweep.If(l.names != nil, vfs.WithFiles(l.names...))
}

func (l *fileList) read(e *cli.Env, s *sweep.Sweep) error {
	switch {
	case l.file == "":
		return nil
	case !s.Tree:
		return result.Usagef("--files-from chooses among the files of a tree; add -r")
	case e.InJob:
		return result.Usagef("a pod cannot read the list of --files-from; run this without a Job")
	}
	shown := ui.Printable(l.file)
	data, err := cli.ReadAtMost(l.file, maxFileList)
	switch {
	case err != nil:
		return result.Usagef("--files-from %s cannot be read: %s", shown, cli.Reason(err))
	case len(data) > maxFileList:
		return result.Usagef("--files-from %s is larger than %s; divide it", shown, ui.Size(maxFileList))
	}
	folder, _, _ := strings.Cut(s.Target.FolderURL(), "?")
	text := string(data)
	switch {
	case strings.HasPrefix(text, "\xff\xfe"), strings.HasPrefix(text, "\xfe\xff"):
		return result.Usagef("--files-from %s is in UTF-16; save it as UTF-8", shown)
	case strings.Contains(text, "\x00"):
		return result.Usagef("--files-from %s has NUL bytes, as from find -print0 or in UTF-16; give one name to a line, in UTF-8", shown)
	}
	for i, line := range strings.Split(lineEnds.Replace(text), "\n") {
		name, mistake := parseName(line, folder)
		if mistake != "" {
			return result.Usagef("line %d of %s %s", i+1, shown, mistake)
		}
		if name != "" {
			l.names = append(l.names, name)
		}
	}
	if l.names == nil {
		return result.Usagef("--files-from %s names no file; check the command that wrote it", shown)
	}
	e.ExpectList(l.names)
	return nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// withdrawOffer drops a go-ahead command that could not read the list again.
func (l *fileList) withdrawOffer(e *cli.Env) {
	if l.file == "" || e.Result.GoAhead == "" {
		return
	}
	info, err := os.Stat(l.file)
	isDescriptor := l.file == "/dev/stdin" || (strings.Contains(l.file, "/fd/") && (strings.HasPrefix(l.file, "/dev/") || strings.HasPrefix(l.file, "/proc/")))
	if err == nil && info.Mode().IsRegular() && !isDescriptor {
		return
	}
	e.Result.GoAhead = ""
	e.Note("list-read-once", "this was a dry run, and its list cannot be read again; save the list in a file, or give it once more with --yes.")
}

// parseName reads a name as verso prints it.
func parseName(line, folder string) (name, mistake string) {
	// Lists that were joined have a byte order mark at the start of each.
	line = strings.TrimSpace(strings.TrimPrefix(line, "\uFEFF"))
	name = line
	if line != "./" {
		name = strings.TrimPrefix(line, "./")
	}
	if strings.HasPrefix(line, `"`) {
		var err error
		if name, err = strconv.Unquote(line); err != nil {
			return "", "starts with a quote, but is no quoted name as verso prints them"
		}
	}
	switch {
	case strings.HasPrefix(name, folder):
		return "", "is a URL; give only the name below " + folder
	case strings.HasSuffix(name, "/"):
		return "", "names a folder; list its files, or use --include"
	}
	return name, ""
}
