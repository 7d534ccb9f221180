package cloud

import "github.com/versofs/versofs/vfs/driver"

// Mode says whether a store is versioned, and how its URL has to say so.
type Mode struct {
	Versions bool
	// Declined is set when a URL has said versions=false.
	Declined bool
}

// Override applies a URL's option versions, if it has one.
func (m *Mode) Override(u driver.URL) error {
	if _, given := u.Options["versions"]; !given {
		return nil
	}
	versions, err := u.Bool("versions")
	if err == nil {
		*m = Mode{Versions: versions, Declined: !versions}
	}
	return err
}

// Query is the option that makes the same mux reopen a path in this mode, or "".
func (m Mode) Query() string {
	switch {
	case m.Versions:
		return "versions=true"
	case m.Declined:
		return "versions=false"
	}
	return ""
}
