package files

import (
	"context"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/vfs"
)

// source is one version of one file, as a URL, --version and --at choose it.
type source struct {
	id string
	at cli.Moment

	target cli.Target
	// path is what to read, with an option that may be nil.
	path     vfs.Path
	version  vfs.ReadOption
	ifFolder string
}

func (s *source) add(f *cli.Flags, verb string) {
	f.Var(cli.Text(&s.id), "version", verb+" the version with this `ID`")
	f.Moment(&s.at, "at", verb+" the file as it was at `TIME`")
}

// check takes the URL, and the advice for one that names a folder.
func (s *source) check(ctx context.Context, e *cli.Env, t cli.Target, ifFolder string) (err error) {
	s.target = t
	s.ifFolder = ifFolder
	if err := t.NeedFile(ifFolder); err != nil {
		return err
	}
	switch {
	case s.id == "":
		s.path, err = e.ViewAt(ctx, t, &s.at)
		return err
	case s.at.IsSet():
		return result.Usagef("--version and --at each choose a version; keep one")
	case s.id != vfs.NullVersion:
		t = t.WithHistory()
		err = t.NeedHistory()
	}
	s.path = t.Path
	s.version = vfs.WithVersion(s.id)
	return err
}

func (s *source) whyMissing(ctx context.Context, e *cli.Env, err error) error {
	return e.WhyMissing(ctx, s.target, err, cli.Wanted{Version: s.id, At: s.at.Time, IfFolder: s.ifFolder})
}
