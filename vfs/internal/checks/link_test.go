package checks_test

import (
	"errors"
	"io/fs"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

func TestSignedURLIsTiedToAVersionThatExists(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for kind, parameter := range map[string]string{"s3": "versionId", "azure": "versionid"} {
			file := putText(t, newCloud(t, kind).one.Join("k"), "v1")
			old := must(file.Stat(t.Context())).VersionID
			time.Sleep(time.Hour)
			now := must(putText(t, file, "v2").Stat(t.Context())).VersionID
			for want, p := range map[string]vfs.Path{now: file, old: vfs.AsOf(file, time.Now().Add(-time.Minute))} {
				link := must(vfs.SignedURL(t.Context(), p, time.Minute))
				require.Equal(t, []string{want, want}, []string{link.VersionID, must(url.Parse(link.URL)).Query().Get(parameter)})
				require.Equal(t, time.Minute, time.Until(link.Expires))
			}
			require.ErrorIs(t, histErr(vfs.SignedURL(t.Context(), file.Join("missing"), time.Minute)), fs.ErrNotExist)
			for _, life := range []time.Duration{0, -time.Hour, 7*24*time.Hour + time.Second} {
				require.ErrorIs(t, histErr(vfs.SignedURL(t.Context(), file, life)), fs.ErrInvalid)
			}
		}
	})
	require.ErrorIs(t, histErr(vfs.SignedURL(t.Context(), putText(t, memfs.New("m").Join("k"), "x"), time.Minute)), errors.ErrUnsupported)
}

func TestSignedURLNamesNoVersionThatTheSignerMayNotRead(t *testing.T) {
	c := newCloud(t, "s3")
	c.s3.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
		if r.VersionID != "" {
			f.Code = "AccessDenied"
		}
		return f
	}})
	link := must(vfs.SignedURL(t.Context(), c.seedK(nil, "x"), time.Minute))
	require.Empty(t, link.VersionID)
	require.NotContains(t, link.URL, "versionId")
}
