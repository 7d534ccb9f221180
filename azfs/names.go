package azfs

import (
	"cmp"
	"net"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

const (
	lowerAndDigits = "abcdefghijklmnopqrstuvwxyz0123456789"

	// snapshotPrefix sets a snapshot's ID apart from a version's: both are times.
	snapshotPrefix = "snapshot:"
	idLayout       = "2006-01-02T15:04:05.9999999Z"
)

func isAccount(name string) bool { return name != "" && strings.Trim(name, lowerAndDigits) == "" }

// accountOf finds the account in a service URL. Emulators have it in the path.
func accountOf(serviceURL string) string {
	u, err := url.Parse(serviceURL)
	if err != nil {
		return ""
	}
	if name, ok := accountInHostname(u); ok {
		return name
	}
	return cmp.Or(strings.Trim(u.Path, "/"), u.Host)
}

func accountInHostname(u *url.URL) (string, bool) {
	name, rest, _ := strings.Cut(strings.ToLower(u.Hostname()), ".")
	return name, strings.Contains("."+rest, ".blob.")
}

// checkEndpoint refuses the URL of a container, which is how a container's SAS
// is handed out. Our container's name would become a folder in that one.
func checkEndpoint(serviceURL string) error {
	u, err := url.Parse(serviceURL)
	if err != nil {
		return errs.Invalid("the endpoint is not a URL")
	}
	path := strings.Trim(u.Path, "/")
	_, named := accountInHostname(u)
	emulator := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()) != nil
	if (named && path != "") || (emulator && strings.Contains(path, "/")) {
		return errs.Invalid("the endpoint must be the account's, with no container after it")
	}
	return nil
}

// checkContainer refuses a name that would make the SDK address something else.
func checkContainer(name string) error {
	if rest := strings.TrimPrefix(name, "$"); rest == "" || strings.Trim(rest, lowerAndDigits+"-") != "" {
		return errs.Invalid("%q is not a container's name, which has lower-case letters, digits and hyphens", name)
	}
	return nil
}

// checkName refuses a name that the service would take for another.
func checkName(key string) error {
	switch {
	case key == "" || !utf8.ValidString(key):
		return errs.Invalid("a blob's name must be UTF-8 text")
	case strings.Contains(key, `\`):
		return errs.Invalid("Azure reads a backslash in a name as a slash, which would address another blob")
	case strings.Contains(key+"/", "./"):
		return errs.Invalid("Azure drops a dot at the end of a name or of a folder, which would address another blob")
	}
	return nil
}

// ref is a parsed version ID. The zero value is the base blob.
type ref struct {
	version, snapshot string
	created           time.Time
}

// parseID gives the zero ref for an ID that Azure cannot have issued. The SDK
// would put it into the URL unescaped.
func parseID(id string) ref {
	stamp, isSnapshot := strings.CutPrefix(id, snapshotPrefix)
	created, err := time.Parse(idLayout, stamp)
	switch {
	case err != nil:
		return ref{}
	case isSnapshot:
		return ref{snapshot: stamp, created: created}
	}
	return ref{version: stamp, created: created}
}

func isNull(id string) bool { return id == "" || id == driver.NullVersion }

// blob returns the client for a version or a snapshot, or else for the base blob.
func (b *backend) blob(key string, r ref) (client *blob.Client, err error) {
	client = b.container.NewBlobClient(key)
	switch {
	case r.snapshot != "":
		client, err = client.WithSnapshot(r.snapshot)
	case r.version != "":
		client, err = client.WithVersionID(r.version)
	}
	return client, translate(err, right{})
}

// checkedBlob is blob for a name and an ID that no listing gave.
func (b *backend) checkedBlob(key, id string) (*blob.Client, error) {
	if err := cmp.Or(b.invalid, checkName(key)); err != nil {
		return nil, err
	}
	return b.blob(key, parseID(id))
}

// etagOf gives an ETag as headers have it: listings leave out the quotes.
func etagOf(tag *azcore.ETag) string {
	if bare := strings.Trim(string(value(tag)), `"`); bare != "" {
		return `"` + bare + `"`
	}
	return ""
}

func conditions(ifAbsent bool, ifUnchanged *driver.Info) *blob.AccessConditions {
	var c blob.ModifiedAccessConditions
	if ifAbsent {
		c.IfNoneMatch = to.Ptr(azcore.ETagAny)
	}
	if ifUnchanged != nil {
		c.IfMatch = to.Ptr(azcore.ETag(ifUnchanged.ETag))
	}
	return &blob.AccessConditions{ModifiedAccessConditions: &c}
}

// value is what p points to, or zero.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// optional is nil for a zero value, which the SDK then leaves out.
func optional[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
