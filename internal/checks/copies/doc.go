// Package copies has no code of its own. Its tests copy histories between the
// backends, with kills and with runs that compete.
package copies
