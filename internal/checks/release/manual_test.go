package release

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// manual returns the README and every page, by file name.
func manual(t *testing.T) map[string]string {
	names, err := filepath.Glob(root + "/docs/*.md")
	require.NoError(t, err)
	pages := map[string]string{}
	for _, name := range append(names, root+"/README.md") {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		pages[name] = strings.ReplaceAll(string(data), "\r\n", "\n")
	}
	return pages
}

// blocks returns a page's fenced blocks of one language.
func blocks(page, language string) (found []string) {
	for _, m := range regexp.MustCompile("(?ms)^ *```"+language+"\n(.*?)^ *```").FindAllStringSubmatch(page, -1) {
		found = append(found, m[1])
	}
	return found
}

// A snippet is a whole file, or statements that may use ctx and p and return an error.
func TestEveryGoSnippetCompiles(t *testing.T) {
	known := append(publicPackages(t), "bytes", "encoding/json", "errors", "fmt", "io", "io/fs", "log", "log/slog", "net/http", "os", "slices",
		"strings", "testing", "time", "cloud.google.com/go/storage", "github.com/aws/aws-sdk-go-v2/service/s3")
	known = slices.DeleteFunc(known, func(path string) bool { return strings.HasSuffix(path, "/vfs/report") }) // it is a variable's name
	fset := token.NewFileSet()
	config := types.Config{Importer: compiled(t, fset, known...)}
	snippets := 0
	for name, page := range manual(t) {
		for i, code := range blocks(page, "go") {
			snippets++
			if !regexp.MustCompile(`(?m)^package `).MatchString(code) {
				code = asFile(code, known)
			}
			file, err := parser.ParseFile(fset, fmt.Sprintf("%s, snippet %d", name, i+1), code, 0)
			if assert.NoError(t, err) {
				_, err = config.Check("snippet", fset, []*ast.File{file}, nil)
				assert.NoError(t, err)
			}
		}
	}
	assert.NotZero(t, snippets)
}

func asFile(statements string, known []string) string {
	code := "func _(ctx context.Context, p vfs.Path) error {\n" + statements + "\nreturn nil\n}"
	bare := regexp.MustCompile(`"[^"\n]*"|//.*`).ReplaceAllString(code, "")
	imports := `import "context";`
	for _, pkg := range known {
		if regexp.MustCompile(`[^\w.]` + path.Base(pkg) + `\.[A-Z]`).MatchString(bare) {
			imports += fmt.Sprintf("import %q;", pkg)
		}
	}
	return "package snippet;" + imports + code
}

func TestEveryLinkLeadsSomewhereAndEveryPageIsInTheREADME(t *testing.T) {
	pages := manual(t)
	for _, name := range slices.Sorted(maps.Keys(pages)) {
		prose := regexp.MustCompile("(?s)```.*?```|`[^`]*`").ReplaceAllString(pages[name], "")
		for _, m := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(prose, -1) {
			target := name
			if m[1] != "" {
				target = path.Join(path.Dir(name), m[1])
			}
			_, err := os.Stat(target)
			assert.NoError(t, err, "linked from %s", name)
			if m[2] != "" {
				assert.Contains(t, anchors(pages[target]), m[2], "linked from %s", name)
			}
		}
		if page, ok := strings.CutPrefix(name, root+"/docs/"); ok {
			assert.True(t, strings.Contains(pages[root+"/README.md"], "(docs/"+page+")"), "the README does not list %s", page)
		}
	}
}

func anchors(page string) (ids []string) {
	for _, m := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		ids = append(ids, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return ids
}
