package release

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachPackageLinksOnlyItsOwnSDK(t *testing.T) {
	const aws, google, azure = "github.com/aws/", "cloud.google.com/", "github.com/Azure/"
	for pkg, own := range map[string]string{
		"s3fs": aws, "gcsfs": google, "azfs": azure, "vfs": "", "vfs/retention": "", "memfs": "", "localfs": "", "testing/vfstest": "",
	} {
		deps := goList(t, "-deps", "./"+pkg)
		for _, sdk := range []string{aws, google, azure} {
			links := slices.ContainsFunc(deps, func(dep string) bool { return strings.HasPrefix(dep, sdk) })
			assert.Equal(t, sdk == own, links, "whether %s links %s", pkg, sdk)
		}
	}
}

// go mod tidy also takes what the tests of each imported package import.
func TestAProgramGetsNoOtherCloudThroughOurTests(t *testing.T) {
	const aws, google, azure = "github.com/aws/", "cloud.google.com/", "github.com/Azure/"
	for imports, others := range map[string][]string{
		"./s3fs ./localfs ./memfs ./vaultfs ./vfs/mirror ./vfs/retention ./testing/s3test ./testing/vfstest": {google, azure},
		"./gcsfs ./localfs ./vfs/mirror": {aws, azure},
		"./azfs ./localfs ./vfs/mirror":  {aws, google},
	} {
		ours := goList(t, append([]string{"-deps", "-f", "{{with .Module}}{{if .Main}}{{$.ImportPath}}{{end}}{{end}}"}, strings.Fields(imports)...)...)
		for _, dep := range goList(t, append([]string{"-deps", "-test"}, ours...)...) {
			for _, sdk := range others {
				require.False(t, strings.HasPrefix(dep, sdk), "a program that imports %s gets %s", imports, dep)
			}
		}
	}
}
