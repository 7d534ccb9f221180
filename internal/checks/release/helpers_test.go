package release

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	module = "github.com/versofs/versofs"
	root   = "../../.."
)

// run runs a program in dir, with env added to the environment, and returns its output.
func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	require.NoError(t, err, "%s %s\n%s%s", program, strings.Join(args, " "), out, &stderr)
	return strings.TrimSpace(string(out))
}

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	return strings.Fields(run(t, root, nil, "go", append([]string{"list"}, args...)...))
}

// publicPackages are those that a user can import.
func publicPackages(t *testing.T) (paths []string) {
	for _, path := range goList(t, "-f", `{{if and (ne .Name "main") .GoFiles}}{{.ImportPath}}{{end}}`, "./...") {
		if !strings.Contains(path, "/internal/") {
			paths = append(paths, path)
		}
	}
	return paths
}

// compiled imports the public packages and all that they import.
func compiled(t *testing.T, fset *token.FileSet, more ...string) types.Importer {
	files := map[string]string{}
	args := append([]string{"-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}"}, append(publicPackages(t), more...)...)
	for line := range strings.Lines(run(t, root, nil, "go", append([]string{"list"}, args...)...)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		files[path] = file
	}
	return importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
}
