package faults

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var mutate = flag.Bool("mutants", false, "also build the library with faults put in, and require the schedules to catch each")

// mutant is a fault put into the library, and what the schedules must say about it.
type mutant struct {
	name, file, old, new string
	caught               map[string]string // by backend
}

var mutants = []mutant{
	{
		name: "delete order", file: "vfs/purge.go",
		old: "p.heads = append(p.heads, e)", new: "s.drop(f, e)",
		caught: map[string]string{
			"memfs": "the past came back", "s3": "the past came back",
			"gcs": "the current entry did not go last", "azure": "the current entry did not go last",
		},
	},
	{
		// The other backends narrow the listing themselves, and leave the filter nothing to do.
		name: "exact-key filter", file: "vfs/scan.go",
		old: "func(e Entry) bool { return e.Key != key }", new: "func(Entry) bool { return false }",
		caught: map[string]string{"s3": "data was lost"},
	},
	{
		name: "a tree's final slash", file: "vfs/sweep_feed.go",
		old: "Prefix: c.prefix()", new: "Prefix: c.key",
		caught: map[string]string{"memfs": "data was lost", "s3": "data was lost", "gcs": "data was lost", "azure": "data was lost"},
	},
	{
		name: "per-entry errors", file: "vfs/sweep_send.go",
		old: "case err == nil || errs.IsNotExist(err):", new: "case true:",
		caught: map[string]string{"memfs": "the report counts", "s3": "the report counts", "gcs": "the report counts", "azure": "the report counts"},
	},
	{
		name: "errors inside S3's 200", file: "s3fs/batch.go",
		old: "t.failed()", new: "t.deleted()",
		caught: map[string]string{"s3": "the report counts"},
	},
	{
		name: "goroutine left running", file: "vfs/sweep.go",
		old: "close(done)", new: "close(done); go time.Sleep(time.Hour)",
		caught: map[string]string{"memfs": "a goroutine outlived the call"},
	},
}

func (m mutant) apply(t *testing.T) (path, text string) {
	path, err := filepath.Abs(filepath.Join("..", "..", "..", m.file))
	require.NoError(t, err)
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(source), m.old), "the patch %q no longer applies: %s must have %q exactly once", m.name, m.file, m.old)
	return path, strings.Replace(string(source), m.old, m.new, 1)
}

func TestMutantsStillApply(t *testing.T) {
	for _, m := range mutants {
		m.apply(t)
	}
}

func TestSchedulesCatchEachMutant(t *testing.T) {
	if !*mutate {
		t.Skip("builds the library several times; give -mutants")
	}
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			dir := t.TempDir()
			patched, overlay, program := filepath.Join(dir, "patched.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "faults.exe")
			path, text := m.apply(t)
			replace, err := json.Marshal(map[string]map[string]string{"Replace": {path: patched}})
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(patched, []byte(text), 0o600))
			require.NoError(t, os.WriteFile(overlay, replace, 0o600))
			out, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-ldflags=-s", "-c", "-o", program, ".").CombinedOutput()
			require.NoError(t, err, "the mutant does not build:\n%s", out)
			for backend, finding := range m.caught {
				// Without -schedules, only the schedules that run by default get a chance.
				out, err := exec.CommandContext(t.Context(), program, "-test.run", "^TestSchedulesKeepThePromises$/"+backend, "-failures", "100").CombinedOutput()
				require.Error(t, err, "the schedules passed on %s", backend)
				require.True(t, strings.Contains(string(out), "!! "+finding), "no schedule on %s found that %s:\n%.4000s", backend, finding, out)
			}
		})
	}
}
