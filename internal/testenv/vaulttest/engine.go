package vaulttest

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// settings are a mount's or a key's.
type settings struct {
	MaxVersions        int    `json:"max_versions"`
	CASRequired        bool   `json:"cas_required"`
	DeleteVersionAfter string `json:"delete_version_after"`
	// MetadataCASRequired is OpenBao's.
	MetadataCASRequired bool `json:"metadata_cas_required,omitempty"`
}

type mount struct {
	settings
	version string
	keys    map[string]*key
}

type key struct {
	settings
	Current  int               `json:"current_version"`
	Created  time.Time         `json:"created_time"`
	Versions map[int]*version  `json:"versions"`
	Custom   map[string]string `json:"custom_metadata"`
	// Revision is counted only where the mount requires it, since Vault has none.
	Revision *int `json:"current_metadata_version,omitempty"`
}

type version struct {
	Created   time.Time `json:"created_time"`
	Deletion  string    `json:"deletion_time"`
	Destroyed bool      `json:"destroyed"`
	data      map[string]json.RawMessage
}

func (v *version) readable(now time.Time) bool {
	deletion, err := time.Parse(time.RFC3339Nano, v.Deletion)
	return !v.Destroyed && (err != nil || deletion.After(now))
}

func (m *mount) serve(r *http.Request, path string, in input, now time.Time) (int, object) {
	section, name, _ := strings.Cut(path, "/")
	k, exists := m.keys[name]
	if !exists {
		k = &key{Created: now, Versions: map[int]*version{}, Custom: map[string]string{}}
	}
	switch call := r.Method + " " + section; {
	case call == "GET config":
		return found(m.settings)
	case call == "POST config":
		m.settings = in.settings
	case call == "GET metadata" && r.URL.Query().Get("list") == "true":
		return m.list(name)
	case call == "GET data":
		n, _ := strconv.Atoi(r.URL.Query().Get("version"))
		return k.read(cmp.Or(n, k.Current), now)
	case call == "POST data":
		return m.write(name, k, in, now)
	case call == "GET metadata" && exists:
		return found(k)
	case call == "GET metadata":
		return failure(http.StatusNotFound)
	case call == "PATCH metadata" && !exists:
		return http.StatusNotFound, nil
	case call == "POST metadata", call == "PATCH metadata":
		if refusal := m.countRevision(k, in); refusal != "" {
			return failure(http.StatusBadRequest, refusal)
		}
		if m.keys[name] = k; r.Method == http.MethodPost && in.Custom != nil {
			clear(k.Custom)
		}
		k.settings = cmp.Or(in.settings, k.settings)
		for name, value := range in.Custom {
			if delete(k.Custom, name); value != nil {
				k.Custom[name] = *value
			}
		}
	case call == "DELETE metadata":
		delete(m.keys, name)
	case call == "DELETE data":
		m.mark("delete", k, []int{k.Current}, now)
	default:
		m.mark(section, k, in.Versions, now)
	}
	return http.StatusNoContent, nil
}

// countRevision returns the refusal of a change of the metadata, or counts the change.
func (m *mount) countRevision(k *key, in input) string {
	revision := *cmp.Or(k.Revision, new(int))
	switch {
	case !m.MetadataCASRequired:
		return ""
	case in.MetadataCAS == nil:
		return "metadata check-and-set parameter required for this call"
	case *in.MetadataCAS != revision:
		return "metadata check-and-set parameter does not match the current version"
	}
	revision++
	k.Revision = &revision
	return ""
}

func (m *mount) list(dir string) (int, object) {
	names := map[string]bool{}
	for name := range m.keys {
		if rest, ok := strings.CutPrefix(name, dir); ok {
			names[strings.SplitAfter(rest, "/")[0]] = true
		}
	}
	if len(names) == 0 {
		return failure(http.StatusNotFound)
	}
	return found(object{"keys": slices.Sorted(maps.Keys(names))})
}

func (k *key) describe(n int) object {
	v := k.Versions[n]
	return object{"version": n, "created_time": v.Created, "deletion_time": v.Deletion, "destroyed": v.Destroyed, "custom_metadata": k.Custom}
}

func (k *key) read(n int, now time.Time) (int, object) {
	switch v := k.Versions[n]; {
	case v == nil:
		return failure(http.StatusNotFound)
	case !v.readable(now):
		return http.StatusNotFound, object{"data": object{"data": nil, "metadata": k.describe(n)}}
	default:
		return found(object{"data": v.data, "metadata": k.describe(n)})
	}
}

func (m *mount) write(name string, k *key, in input, now time.Time) (int, object) {
	switch cas := in.Options.CAS; {
	case cas == nil && (m.CASRequired || k.CASRequired):
		return failure(http.StatusBadRequest, "check-and-set parameter required for this call")
	case cas != nil && *cas != k.Current:
		return failure(http.StatusBadRequest, "check-and-set parameter did not match the current version")
	}
	m.keys[name] = k
	if m.MetadataCASRequired && k.Revision == nil {
		k.Revision = new(int)
	}
	k.Current++
	k.Versions[k.Current] = &version{Created: now, Deletion: m.expiry(k, now), data: in.Data}
	maps.DeleteFunc(k.Versions, func(n int, _ *version) bool { return n <= k.Current-cmp.Or(max(m.MaxVersions, k.MaxVersions), 10) })
	return found(k.describe(k.Current))
}

func (m *mount) expiry(k *key, now time.Time) string {
	if after, _ := time.ParseDuration(cmp.Or(k.DeleteVersionAfter, m.DeleteVersionAfter)); after > 0 {
		return now.Add(after).Format(time.RFC3339Nano)
	}
	return ""
}

// mark deletes, undeletes or destroys versions, and passes over those that it cannot.
func (m *mount) mark(action string, k *key, numbers []int, now time.Time) {
	for _, n := range numbers {
		switch v := k.Versions[n]; {
		case v == nil || v.Destroyed:
		case action == "destroy":
			v.Destroyed, v.data = true, nil
		case action == "undelete":
			v.Deletion = m.expiry(k, now)
		case action == "delete" && v.readable(now):
			v.Deletion = now.Format(time.RFC3339Nano)
		}
	}
}
