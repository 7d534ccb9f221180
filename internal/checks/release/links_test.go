package release

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const awsSDK, googleSDK, azureSDK = "github.com/aws/", "cloud.google.com/", "github.com/Azure/"

// ownSDKs has each package that a program may import, with the one SDK that it needs.
var ownSDKs = map[string]string{
	"s3fs": awsSDK, "testing/s3test": awsSDK, "gcsfs": googleSDK, "azfs": azureSDK,
	"vaultfs": "", "memfs": "", "localfs": "", "testing/vfstest": "",
	"vfs": "", "vfs/driver": "", "vfs/report": "", "vfs/activity": "", "vfs/backup": "", "vfs/mirror": "", "vfs/retention": "",
}

func assertOnlySDK(t *testing.T, pkg, own string, deps []string) {
	t.Helper()
	for _, sdk := range []string{awsSDK, googleSDK, azureSDK} {
		has := slices.ContainsFunc(deps, func(dep string) bool { return strings.HasPrefix(dep, sdk) })
		assert.Equal(t, sdk == own, has, "whether %s brings %s", pkg, sdk)
	}
	assert.NotContains(t, deps, "github.com/anishathalye/porcupine", pkg)
}

func TestEachPackageLinksOnlyItsOwnSDK(t *testing.T) {
	for pkg, own := range ownSDKs {
		assertOnlySDK(t, pkg, own, goList(t, "-deps", "./"+pkg))
	}
}

// go mod tidy also takes what the tests of each imported package import.
func TestAProgramGetsNoOtherCloudThroughOurTests(t *testing.T) {
	for pkg, own := range ownSDKs {
		ours := goList(t, "-deps", "-f", "{{with .Module}}{{if .Main}}{{$.ImportPath}}{{end}}{{end}}", "./"+pkg)
		assertOnlySDK(t, pkg, own, goList(t, append([]string{"-deps", "-test"}, ours...)...))
	}
}

func TestEachPackageThatAProgramMayImportIsChecked(t *testing.T) {
	for _, path := range goList(t, "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./...") {
		if !strings.Contains(path+"/", "/internal/") {
			assert.Contains(t, ownSDKs, strings.TrimPrefix(path, "github.com/versofs/versofs/"))
		}
	}
}
