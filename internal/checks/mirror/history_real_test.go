package mirror_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/vfs"
)

// historyByMC reads a file's history with MinIO's client, oldest first. "-" is a delete marker.
func historyByMC(t *testing.T, server *realserver.Server, bucket, name string) (history []string) {
	config := t.TempDir()
	mc := func(args ...string) []byte {
		cmd := exec.CommandContext(t.Context(), realserver.Program(t, "mc"), args...)
		cmd.Env = append(server.MCEnv(config), "HOME="+config)
		out, err := cmd.Output()
		require.NoError(t, err, "%s", out)
		return out
	}
	url := "x/" + bucket + "/t/" + name
	type version struct {
		VersionID      string
		IsDeleteMarker bool
	}
	var versions []version
	for lines := json.NewDecoder(bytes.NewReader(mc("ls", "--versions", "--json", url))); lines.More(); {
		var v version
		require.NoError(t, lines.Decode(&v))
		versions = append(versions, v)
	}
	if server.Name == "versitygw" { // mc goes by its wrong dates, and only the IDs tell the order
		slices.SortFunc(versions, func(a, b version) int { return strings.Compare(b.VersionID, a.VersionID) })
	}
	for _, v := range versions {
		if v.IsDeleteMarker {
			history = append(history, "-")
		} else {
			history = append(history, string(mc("cat", "--version-id", v.VersionID, url)))
		}
	}
	slices.Reverse(history)
	return history
}

func TestAHistoryGoesFromMinIOToAnotherServerAndBack(t *testing.T) {
	t.Run("SeaweedFS", func(t *testing.T) { checkThereAndBack(t, realserver.SeaweedFS(t)) })
	t.Run("versitygw", func(t *testing.T) { checkThereAndBack(t, realserver.VersityGW(t)) })
	t.Run("Ceph", func(t *testing.T) { checkThereAndBack(t, realserver.Ceph(t)) })
}

func checkThereAndBack(t *testing.T, other *realserver.Server) {
	minio := realserver.MinIO(t)
	src, dst, back := realS3Tree(t, minio, "source"), realS3Tree(t, other, "target"), realS3Tree(t, minio, "back")
	want := map[string][]string{}
	var times []time.Time
	for _, round := range []map[string][]string{
		{"a": {"1", "1", "-", "2"}, "dir/b c": {"1", "-"}, "dir.x": {"1"}},
		{"a": {"-"}, "dir/b c": {"3"}, "dir/ü": {"1", "2"}},
	} {
		for name, events := range round {
			for _, event := range events {
				if want[name] = append(want[name], event); event == "-" {
					require.NoError(t, src.Join(name).Remove(t.Context()))
				} else {
					src.put(contents{name: event})
				}
				times = append(times, time.Now())
			}
		}
		dst.syncFrom(src.Path, wholeHistory)
		back.syncFrom(dst.Path, wholeHistory)
	}
	assert.Zero(t, dst.syncFrom(src.Path, wholeHistory).Copied)
	for name, history := range want {
		assert.Equal(t, history, historyByMC(t, other, "target", name), name)
		assert.Equal(t, history, historyByMC(t, minio, "back", name), name)
	}
	for _, copied := range []tree{dst, back} {
		assert.Empty(t, differences(t, src.Path, copied.Path, vfs.DiffOptions{History: true}))
		for _, at := range times {
			assert.Empty(t, differences(t, vfs.AsOf(src.Path, at), vfs.AsOf(copied.Path, at), vfs.DiffOptions{}), "at %s", at)
		}
	}
}

func TestACopyWithinSeaweedFSInheritsNoMarks(t *testing.T) {
	seaweed := realserver.SeaweedFS(t)
	src, first, second := realS3Tree(t, seaweed, "source"), realS3Tree(t, seaweed, "first"), realS3Tree(t, seaweed, "second")
	first.syncFrom(src.put(contents{"k": "1"}).Path, wholeHistory)
	require.NoError(t, first.Join("k").Remove(t.Context()))
	_, err := vfs.Undelete(t.Context(), first.Join("k"))
	require.NoError(t, err)
	second.syncFrom(first.Path, wholeHistory)
	assert.Zero(t, second.syncFrom(first.Path, wholeHistory).Copied)
	assert.Equal(t, []string{"1", "-", "1"}, historyByMC(t, seaweed, "second", "k"))
}
