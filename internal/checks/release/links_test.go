package release

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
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
