// Package vaulttest is a small model of Vault's key/value engine, version 2. The
// tests of vaultfs run on it and on the real server, which holds it to the truth.
// It has one token, and no policies.
package vaulttest

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// maxString is the real listener's default limit on a JSON string.
const maxString = 1 << 20

// Server is an http.Handler.
type Server struct {
	token string

	mu     sync.Mutex
	mounts map[string]*mount
	sealed bool
	last   time.Time
}

// New returns a server with an engine at secret/, as a dev server has.
func New(token string) *Server {
	return &Server{token: token, mounts: map[string]*mount{"secret": {version: "2", keys: map[string]*key{}}}}
}

// Version is one that is not destroyed.
type Version struct {
	Number  int
	Data    map[string]json.RawMessage
	Deleted bool
}

// Dump returns each key's versions, oldest first, also those that no request may read.
func (s *Server) Dump(mount string) map[string][]Version {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := map[string][]Version{}
	for name, k := range s.mounts[mount].keys {
		for _, n := range slices.Sorted(maps.Keys(k.Versions)) {
			if v := k.Versions[n]; !v.Destroyed {
				all[name] = append(all[name], Version{Number: n, Data: v.data, Deleted: !v.readable(s.last)})
			}
		}
	}
	return all
}

// SetMaxVersions sets how many versions each key of the mount keeps.
func (s *Server) SetMaxVersions(mount string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mounts[mount].MaxVersions = n
}

type object = map[string]any

// input has the fields of every request's body.
type input struct {
	Data    map[string]json.RawMessage
	Options struct {
		CAS     *int
		Version string
	}
	Versions    []int
	Custom      map[string]*string `json:"custom_metadata"`
	MetadataCAS *int               `json:"metadata_cas"`
	settings
}

func failure(status int, messages ...string) (int, object) {
	return status, object{"errors": append([]string{}, messages...)}
}

func found(data any) (int, object) { return http.StatusOK, object{"data": data} }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var in input
	_ = json.NewDecoder(r.Body).Decode(&in) // most requests have no body
	s.mu.Lock()
	defer s.mu.Unlock()
	// Like the real clock, this one never gives a time twice.
	if s.last = s.last.Add(1); s.last.Before(time.Now()) {
		s.last = time.Now().UTC()
	}
	status, body := s.route(r, in)
	w.Header().Set("Date", s.last.Format(http.TimeFormat))
	if w.WriteHeader(status); body != nil {
		_ = json.NewEncoder(w).Encode(body) // the client has gone
	}
}

func (s *Server) route(r *http.Request, in input) (int, object) {
	path := strings.TrimPrefix(r.URL.Path, "/v1/")
	switch token := r.Header.Get("X-Vault-Token"); {
	case len(in.Data["file"]) > maxString+len(`""`):
		return failure(http.StatusInternalServerError, "JSON string value exceeds allowed length")
	case s.sealed:
		return failure(http.StatusServiceUnavailable, "Vault is sealed")
	case token == "":
		return failure(http.StatusForbidden, "permission denied")
	case token != s.token:
		return failure(http.StatusForbidden, "2 errors occurred:\n\t* permission denied\n\t* invalid token\n\n")
	case path == "sys/seal":
		s.sealed = true
		return http.StatusNoContent, nil
	}
	if name, ok := strings.CutPrefix(path, "sys/mounts/"); ok {
		s.mounts[name] = &mount{version: in.Options.Version, keys: map[string]*key{}}
		return http.StatusNoContent, nil
	}
	path, asksMount := strings.CutPrefix(path, "sys/internal/ui/mounts/")
	for name, m := range s.mounts {
		if rest, ok := strings.CutPrefix(path+"/", name+"/"); ok && asksMount {
			return found(object{"path": name + "/", "type": "kv", "options": object{"version": m.version}})
		} else if ok {
			return m.serve(r, strings.TrimSuffix(rest, "/"), in, s.last)
		}
	}
	if asksMount {
		return failure(http.StatusForbidden, "preflight capability check returned 403")
	}
	return failure(http.StatusNotFound, "no handler for route \""+path+"\". route entry not found.")
}
