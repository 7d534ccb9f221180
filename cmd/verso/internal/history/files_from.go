package history

import (
	"strconv"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

const maxFileList = 256 << 20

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
	text := strings.TrimPrefix(string(data), "\uFEFF")
	for i, line := range strings.Split(text, "\n") {
		name, mistake := parseName(strings.TrimSuffix(line, "\r"), folder)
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
	return nil
}

// parseName reads a name as verso prints it.
func parseName(line, folder string) (name, mistake string) {
	name = line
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
