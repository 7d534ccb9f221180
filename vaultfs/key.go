package vaultfs

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"
)

// version is what Vault tells of one version without reading it.
type version struct {
	Created time.Time `json:"created_time"`
	// Deletion is in the future where delete_version_after is set.
	Deletion  optionalTime `json:"deletion_time"`
	Destroyed bool
}

// described is a version as a read or a write of it tells.
type described struct {
	version
	Number int               `json:"version"`
	Custom map[string]string `json:"custom_metadata"`
}

// optionalTime is an empty string while it is not set.
type optionalTime struct{ time.Time }

func (t *optionalTime) UnmarshalJSON(data []byte) error {
	if string(data) == `""` {
		return nil
	}
	return json.Unmarshal(data, &t.Time)
}

// etag has the time, because a key that was purged counts from 1 again.
func (v version) etag(n int) string {
	return strconv.Itoa(n) + "-" + strconv.FormatInt(v.Created.UnixNano(), 10)
}

func (v version) deletedBy(t time.Time) bool { return !v.Deletion.IsZero() && !v.Deletion.After(t) }

// metadata is the state of a key.
type metadata struct {
	reply
	// Current is the latest version's number, whatever has become of it, or zero
	// in a key that was only given settings.
	Current            int       `json:"current_version"`
	Created            time.Time `json:"created_time"`
	Versions           map[int]version
	Custom             map[string]string `json:"custom_metadata"`
	MaxVersions        int               `json:"max_versions"`
	DeleteVersionAfter string            `json:"delete_version_after"`
	// Revision counts the changes of the metadata. Only OpenBao has it.
	Revision *int `json:"current_metadata_version"`
}

func (b *backend) metadata(ctx context.Context, key string) (m metadata, err error) {
	err = b.readKey(ctx, key, func() (sight, error) {
		m, err = b.metadataOnce(ctx, key)
		return m.sight(), err
	})
	return m, err
}

func (b *backend) metadataOnce(ctx context.Context, key string) (m metadata, err error) {
	m.reply, err = b.call(ctx, key, request{endpoint: readMetadata, into: &m})
	_, hasCurrent := m.Versions[m.Current]
	isWhole := !m.Created.IsZero() && (hasCurrent || m.Current == 0)
	if err == nil && !m.missing && !isWhole {
		err = errGarbled // without its versions, a key would pass for an empty one
	}
	return m, err
}

// stored returns the numbers of the versions that are not destroyed, newest first.
func (m metadata) stored() []int {
	numbers := slices.DeleteFunc(slices.Sorted(maps.Keys(m.Versions)), func(n int) bool { return m.Versions[n].Destroyed })
	slices.Reverse(numbers)
	return numbers
}

// deleted goes by the end of the second that the server's clock showed.
func (m metadata) deleted(n int) bool { return m.Versions[n].deletedBy(m.date.Add(time.Second)) }

// live reports whether a reader gets version n.
func (m metadata) live(n int) bool {
	return n == m.Current && n > 0 && !m.Versions[n].Destroyed && !m.deleted(n)
}

// versions is the body of a request for one version.
func versions(n int) map[string][]int { return map[string][]int{"versions": {n}} }

// number returns the version that an ID names, or false if it can name none.
func number(id string) (int, bool) {
	n, err := strconv.Atoi(id)
	return n, err == nil && n > 0 && id == strconv.Itoa(n)
}
