package localfs

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/opt"
	"github.com/versofs/versofs/vfs"
)

const onWindows = runtime.GOOS == "windows"

// Option configures a store. A nil option does nothing.
type Option func(*config)

type config struct {
	filePerm, folderPerm fs.FileMode
	// original is the name of a file whose access no write may exceed.
	original string
}

// WithPermissions sets the permissions, before the umask, of new files and
// folders. The defaults are 0o666 and 0o777. An overwritten file keeps its own.
func WithPermissions(file, folder fs.FileMode) Option {
	return func(c *config) { c.filePerm, c.folderPerm = file.Perm(), folder.Perm() }
}

// WithAccessOf keeps each file that is written, and each folder that is made for
// it, from giving more access than the named file and its folder do. [vfs.Copy]
// does that by itself. This is for content that the caller has read from the file.
func WithAccessOf(filename string) Option {
	return func(c *config) { c.original = filename }
}

// Register makes mux open file:// URLs and bare paths.
func Register(mux *vfs.Mux, opts ...Option) { mux.Handle("file", cloud.Opener(Open, opts)) }

// Open opens file:///absolute/path, or a bare path. A bare path is literal text,
// "?" included, and a relative one starts at the present working directory.
// Nothing has to exist yet.
func Open(_ context.Context, url string, opts ...Option) (*Path, error) {
	parse := parseBare
	if strings.Contains(url, "://") || strings.HasPrefix(strings.ToLower(url), "file:") {
		parse = parseURL
	}
	name, err := parse(url)
	if err != nil {
		return nil, err
	}
	volume, key, err := splitVolume(name, onWindows)
	if err != nil {
		return nil, err
	}
	d := &disk{config: opt.Apply(config{filePerm: 0o666, folderPerm: 0o777}, opts), volume: volume, opened: key}
	if _, err := d.filename(key); err != nil {
		return nil, err
	}
	return vfs.NewPath(d, key, func(c vfs.Core) *Path { return &Path{core: c, disk: d} }), nil
}

// parseURL returns "/path", or "//host/path".
func parseURL(url string) (string, error) {
	u, err := cloud.ParseURL(url)
	switch {
	case err != nil:
		return "", err
	case u.Scheme != "file":
		return "", errs.Invalid("the local disk has file:// URLs, not %s://", u.Scheme)
	case strings.HasPrefix(u.Key, "/"):
		return "", errs.Invalid("a file on disk cannot have an empty name")
	case u.Host == "" && u.Key == "" && !strings.Contains(url, ":///"):
		// This is what "file://$DIR" becomes when DIR is not set.
		return "", errs.Invalid("the URL names no path: write file:///absolute/path")
	case u.Host == "" || (u.Host == "localhost" && !onWindows):
		return "/" + u.Key, nil
	}
	return "//" + u.Host + "/" + u.Key, nil
}

// parseBare returns what parseURL would for the path's URL.
func parseBare(name string) (string, error) {
	if strings.TrimSpace(name) == "" || strings.TrimRight(name, "\r\n") != name {
		return "", errs.Invalid("the path %q is empty or ends in a line break", name)
	}
	abs, err := absolute(name)
	if err != nil {
		return "", errs.New(nil, "resolving the path %q: %w", name, err)
	}
	abs = strings.TrimSuffix(filepath.ToSlash(abs), "/")
	if !strings.HasPrefix(abs, "/") {
		abs = "/" + abs
	}
	return abs, nil
}

// absolute is filepath.Abs with ".." read as the system reads it: on Unix it
// leaves the folder that a link points to, not the link.
func absolute(name string) (string, error) {
	if onWindows {
		return filepath.Abs(name)
	}
	if !filepath.IsAbs(name) {
		wd, err := os.Getwd()
		if err != nil {
			return "", err
		}
		name = wd + "/" + name
	}
	i := strings.LastIndex(name+"/", "/../")
	if i < 0 {
		return filepath.Clean(name), nil
	}
	end := i + len("/..")
	parent, err := filepath.EvalSymlinks(name[:end])
	return filepath.Join(parent, name[end:]), err
}

// splitVolume splits "/path", "/C:/path" or "//server/share/path".
func splitVolume(name string, windows bool) (volume, key string, err error) {
	rest, remote := strings.CutPrefix(name[1:], "/")
	first, below, _ := strings.Cut(rest, "/")
	switch {
	case !windows && remote:
		return "", "", errs.Invalid("%q would be a host: write file:///absolute/path, with three slashes, or a bare path", first)
	case !windows:
		return "", rest, nil
	case remote:
		// The host's check keeps out \\?\ and \\.\, where names mean other things.
		share, key, _ := strings.Cut(below, "/")
		if checkName(first, true) == nil && checkName(share, true) == nil {
			return "//" + first + "/" + share, key, nil
		}
	case len(first) == 2 && first[1] == ':' && first[0]|0x20 >= 'a' && first[0]|0x20 <= 'z':
		return strings.ToUpper(first), below, nil
	}
	return "", "", errs.Invalid("%q starts with neither a drive nor a share: write file:///C:/path or file://server/share/path", name)
}
