package backup

import (
	"path"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/retention"
)

// names are those of a new backup and of its files, below the root.
type names struct {
	backup, data string
	// sum is its .sha256 companion, and last a folder's last file. Either may be empty.
	sum, last string
}

func isEtcdManager(l retention.Layout) bool {
	return l.Folder && l.LastFile == retention.EtcdManagerLayout().LastFile
}

// namesAt fails unless one stream of data makes a complete backup in the layout.
func namesAt(l retention.Layout, t time.Time) (names, error) {
	name, err := l.NameAt(t)
	if err != nil {
		return names{}, err
	}
	if l.Folder {
		return folderNames(l, name)
	}
	n := names{backup: name, data: name}
	for _, c := range l.Companions {
		file, belongs := c.PathFor(name)
		switch {
		case belongs && n.sum == "" && strings.HasSuffix(file, ".sha256"):
			n.sum = file
		case c.Required:
			return names{}, errs.Invalid("a backup would not be complete without its companion %q, and only a .sha256 file can be made", c.File)
		}
	}
	return n, nil
}

func folderNames(l retention.Layout, name string) (names, error) {
	var files []string
	for _, file := range l.Required {
		if file != l.LastFile {
			files = append(files, file)
		}
	}
	data := len(files)
	if l.LastFile != "*" {
		files = append(files, l.LastFile)
	}
	if data > 1 || len(files) == 0 || strings.ContainsAny(strings.Join(files, ""), `*?[\`) {
		return names{}, errs.Invalid("the layout does not name the one file of a folder that holds its data")
	}
	n := names{backup: name, data: path.Join(name, files[0])}
	if len(files) > 1 {
		n.last = path.Join(name, files[1])
	}
	return n, nil
}
