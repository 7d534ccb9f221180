package release

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// layers has the library's packages from the bottom up. A package may import those of
// the layers below its own, and the leaves.
var layers = [][]string{
	{"vfs/driver"},
	{"vfs/report"},
	{"vfs/internal/store", "vfs/internal/managed"},
	{"vfs/internal/history", "vfs/internal/verify"},
	{"vfs/internal/copies", "vfs/internal/divide", "vfs/internal/join", "vfs/internal/timeline", "vfs/internal/lifecycle"},
	{"vfs/internal/op", "vfs/internal/transfer"},
	{"vfs/internal/sweep", "vfs/internal/restore", "vfs/internal/uploads", "vfs/internal/pair", "vfs/internal/audit"},
	{"vfs/internal/diff", "vfs/internal/copied"},
	{"vfs"},
	{"vfs/activity", "vfs/mirror", "vfs/retention", "internal/cloud"},
	{"vfs/backup"},
	{"s3fs", "gcsfs", "azfs", "vaultfs", "memfs", "localfs"},
}

// leaves import nothing of ours but each other and the contract.
var leaves = []string{
	"internal/checksum", "internal/copying", "internal/errs", "internal/pool", "internal/keep", "internal/opt",
	"internal/origin", "internal/pattern", "internal/retry", "internal/timespec", "internal/urls",
}

// ourImports returns what a package imports of this module, without what lies in its own internal folder.
func ourImports(t *testing.T, pkg string) (ours []string) {
	for _, path := range goList(t, "-f", `{{join .Imports "\n"}}`, "./"+pkg) {
		name, isOurs := strings.CutPrefix(path, "github.com/versofs/versofs/")
		if isOurs && (pkg == "vfs" || !strings.HasPrefix(name, pkg+"/internal/")) {
			ours = append(ours, name)
		}
	}
	return ours
}

func TestImportsPointOneWay(t *testing.T) {
	for i, layer := range layers {
		below := slices.Concat(slices.Concat(layers[:i]...), leaves)
		for _, pkg := range layer {
			assert.Subset(t, below, ourImports(t, pkg), pkg)
		}
	}
	for _, leaf := range leaves {
		assert.Subset(t, append([]string{"vfs/driver"}, leaves...), ourImports(t, leaf), leaf)
	}
}

func TestEachPackageOfTheLibraryHasALayer(t *testing.T) {
	known := append(slices.Concat(layers...), "vfs/internal/checks")
	for _, path := range goList(t, "./vfs/...") {
		assert.Contains(t, known, strings.TrimPrefix(path, "github.com/versofs/versofs/"))
	}
}

func TestTheCommandKeepsToTheLibrarysAPI(t *testing.T) {
	helpers := []string{"internal/pool", "internal/pattern", "internal/timespec", "internal/urls"}
	for _, name := range ourImports(t, "cmd/verso/...") {
		if strings.HasPrefix(name, "internal/") {
			assert.Contains(t, helpers, name)
		}
	}
}

func TestNoPackageOfCommandsImportsAnother(t *testing.T) {
	shared := []string{"child", "cli", "fleet", "metrics", "patch", "result", "rules", "sweep", "ui", "writing"}
	for _, name := range ourImports(t, "cmd/verso/internal/...") {
		if pkg, isCommands := strings.CutPrefix(name, "cmd/verso/internal/"); isCommands {
			assert.Contains(t, shared, pkg)
		}
	}
}

func TestTheLibraryIsNotUnsafe(t *testing.T) {
	assert.NotContains(t, goList(t, "-f", `{{join .Imports "\n"}}`, "./vfs/..."), "unsafe")
}
