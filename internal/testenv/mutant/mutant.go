// Package mutant builds a package's tests with faults put into the library, to
// show that they notice each.
package mutant

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var asked = flag.Bool("mutants", false, "also build the library with faults put in, and require the tests to catch each")

// variable names the mutant that is switched on, so that one build serves all.
const variable = "VERSOFS_MUTANT"

// root is the module's, from a package in internal/checks.
const root = "../../.."

// Edit is one fault. In New, OLD stands for Old, and ON for whether this mutant is switched on.
type Edit struct{ Name, File, Old, New string }

var packageClause = regexp.MustCompile(`(?m)^package \w+`)

// Check fails if an edit no longer applies. It returns the edited files by path.
func Check(t *testing.T, edits []Edit) map[string]string {
	files := map[string]string{}
	for _, e := range edits {
		path, err := filepath.Abs(filepath.Join(root, e.File))
		require.NoError(t, err)
		source, ok := files[path]
		if !ok {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			source = string(text)
		}
		require.Equal(t, 1, strings.Count(source, e.Old), "the patch %q no longer applies: %s must have %q exactly once", e.Name, e.File, e.Old)
		patch := strings.NewReplacer("OLD", e.Old, "ON", fmt.Sprintf("(mutant == %q)", e.Name)).Replace(e.New)
		files[path] = strings.Replace(source, e.Old, patch, 1)
		files[filepath.Join(filepath.Dir(path), "mutant.go")] = fmt.Sprintf("%s; import \"os\"; var mutant = os.Getenv(%q)", packageClause.FindString(source), variable)
	}
	return files
}

// Program is the calling package's tests, with all edits built in.
type Program string

// Build skips the test unless -mutants is given.
func Build(t *testing.T, edits []Edit) Program {
	if !*asked {
		t.Skip("builds the library again; give -mutants")
	}
	dir, replace := t.TempDir(), map[string]string{}
	for path, text := range Check(t, edits) {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		require.NoError(t, os.WriteFile(replace[path], []byte(text), 0o600))
	}
	overlay, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "mutants.exe")
	text, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(overlay, text, 0o600))
	out, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-ldflags=-s", "-c", "-o", program, ".").CombinedOutput()
	require.NoError(t, err, "the mutants do not build:\n%s", out)
	return Program(program)
}

// Fail runs the tests with one mutant switched on, requires them to fail, and returns their output.
func (p Program) Fail(t *testing.T, name string, args ...string) []byte {
	cmd := exec.CommandContext(t.Context(), string(p), args...)
	cmd.Env = append(os.Environ(), variable+"="+name)
	out, err := cmd.CombinedOutput()
	require.Error(t, err, "the tests pass with the mutant %q", name)
	return out
}
