package release

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	gomodule "golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/versofs/versofs/testing/s3test"
)

const userProgram = `package main

import (
	"context"
	"log"
	"os"

	"github.com/versofs/versofs/s3fs"
)

func main() {
	p, err := s3fs.Open(context.Background(), os.Args[1])
	if err == nil {
		err = p.RemoveAllVersions(context.Background())
	}
	if err != nil {
		log.Fatal(err)
	}
}
`

func skipUnlessReleasing(t *testing.T) {
	if os.Getenv("VERSOFS_TEST_RELEASE") == "" {
		t.Skip("this builds outside the checkout; set VERSOFS_TEST_RELEASE=1 to run it")
	}
}

func TestItCompilesForWindowsAndMacOS(t *testing.T) {
	skipUnlessReleasing(t)
	// Only these have files for one system, and they need no SDK, which takes minutes to compile.
	packages := []string{"./cmd/verso/internal/child", "./internal/testenv/realserver", "./localfs", "./vfs/mirror"}
	special := run(t, root, nil, "go", "list", "-f", "{{if .IgnoredGoFiles}}{{.ImportPath}}{{end}}", "./...")
	require.Equal(t, packages, strings.Fields(strings.ReplaceAll(special, module, ".")))
	if os.Getenv("VERSOFS_TEST_SLOW") != "" {
		packages = []string{"./..."}
	}
	for _, target := range [][]string{{"GOOS=windows", "GOARCH=amd64"}, {"GOOS=darwin", "GOARCH=arm64"}} {
		// Optimising would double the time, and prove nothing more.
		run(t, root, target, "go", append([]string{"build", "-race=false", "-gcflags=all=-N -l -dwarf=false"}, packages...)...)
	}
}

func TestAUserCanDependOnTheModuleAndInstallVerso(t *testing.T) {
	skipUnlessReleasing(t)
	source, proxy := copyOfCheckout(t), t.TempDir()
	publishZip(t, source, proxy, "v0.0.1")
	git := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file"}
	for _, args := range []string{"init -q", "add -A", "-c user.name=test -c user.email=test@example.com commit -q -m test", "tag v0.0.2"} {
		run(t, source, git, "git", strings.Fields(args)...)
	}

	// The other modules come from this machine's cache, into a new one. With
	// -trimpath they need not be compiled again.
	downloads := filepath.Join(run(t, root, nil, "go", "env", "GOMODCACHE"), "cache", "download")
	common := []string{
		"GOPROXY=" + fileURL(proxy) + "," + fileURL(downloads), "GOMODCACHE=" + t.TempDir(), "GOSUMDB=off", "GOWORK=off",
		"GOFLAGS=" + os.Getenv("GOFLAGS") + " -trimpath -modcacherw -buildvcs=false", "GOPRIVATE=", "GONOPROXY=",
	}
	for name, c := range map[string]struct {
		version string
		env     []string
	}{
		"from a module zip": {"v0.0.1", nil},
		"from a git URL": {"v0.0.2", append(git, "GOPRIVATE="+module, "GIT_CONFIG_COUNT=1",
			"GIT_CONFIG_KEY_0=url."+fileURL(source)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			env := append(append([]string{"GOBIN=" + dir}, common...), c.env...)
			require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(userProgram), 0o644))
			for _, args := range []string{"mod init example.com/user", "get " + module + "/s3fs@" + c.version, "install .", "install " + module + "/cmd/verso@" + c.version} {
				run(t, dir, env, "go", strings.Fields(args)...)
			}
			verso := filepath.Join(dir, "verso")
			assert.Contains(t, run(t, dir, nil, verso, "--version"), c.version)

			server := s3test.New(t, s3test.WithBucket("state", s3test.Versioned))
			_, err := server.Seed("state", s3test.Version{Key: "a"}, s3test.Version{Key: "a"}, s3test.Version{Key: "b/c"}, s3test.Version{Key: "kept"})
			require.NoError(t, err)
			run(t, dir, server.Env(), filepath.Join(dir, "user"), "s3://state/a")
			run(t, dir, server.Env(), verso, "purge", "-r", "s3://state/b", "--yes")
			left, err := server.Client().ListObjectVersions(t.Context(), &s3.ListObjectVersionsInput{Bucket: aws.String("state")})
			require.NoError(t, err)
			require.Len(t, left.Versions, 1)
			assert.Equal(t, "kept", *left.Versions[0].Key)
			assert.Empty(t, left.DeleteMarkers)
		})
	}
}

func fileURL(dir string) string { return "file:///" + strings.TrimPrefix(filepath.ToSlash(dir), "/") }

// copyOfCheckout copies the files that git tracks or would add.
func copyOfCheckout(t *testing.T) string {
	dir := t.TempDir()
	for line := range strings.Lines(run(t, root, nil, "git", "ls-files", "--cached", "--others", "--exclude-standard")) {
		name := strings.TrimSpace(line)
		data, err := os.ReadFile(filepath.Join(root, name))
		if os.IsNotExist(err) {
			continue
		}
		require.NoError(t, err)
		writeFile(t, filepath.Join(dir, name), data)
	}
	return dir
}

// publishZip puts the module into a folder that serves as a module proxy.
func publishZip(t *testing.T, source, proxy, version string) {
	var archive bytes.Buffer
	require.NoError(t, zip.CreateFromDir(&archive, gomodule.Version{Path: module, Version: version}, source))
	goMod, err := os.ReadFile(filepath.Join(source, "go.mod"))
	require.NoError(t, err)
	for name, data := range map[string][]byte{
		"list": []byte(version), version + ".info": []byte(`{"Version":"` + version + `"}`), version + ".mod": goMod, version + ".zip": archive.Bytes(),
	} {
		writeFile(t, filepath.Join(proxy, module, "@v", name), data)
	}
}

func writeFile(t *testing.T, name string, data []byte) {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(t, os.WriteFile(name, data, 0o644))
}
