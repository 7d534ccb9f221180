package faults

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

var mutate = flag.Bool("mutants", false, "also build the library with faults put in, and require the schedules to catch each")

// mutantVar names the mutant that is switched on, so that one build serves all.
const mutantVar = "VERSOFS_MUTANT"

// mutant is a fault put into the library, and what the schedules must say about it.
type mutant struct {
	// In new, OLD stands for old, and ON for whether this mutant is switched on.
	name, file, old, new string
	caught               map[string]string // by backend
}

func on(finding string, backends ...string) map[string]string {
	caught := map[string]string{}
	for _, backend := range backends {
		caught[backend] = finding
	}
	return caught
}

const sweepDir, historyDir = "vfs/internal/sweep/", "vfs/internal/history/"

var mutants = []mutant{
	{
		name: "delete order", file: sweepDir + "file.go", old: "case e.head:", new: "case e.head && !ON:",
		caught: map[string]string{
			"memfs": "the past came back", "s3": "the past came back",
			"gcs": "the current entry did not go last", "azure": "the current entry did not go last",
		},
	},
	{
		name: "strict order in trees", file: sweepDir + "policy.go", old: "p.OneFile &&", new: "(p.OneFile || ON) &&",
		caught: on("the current entry did not go last", "memfs", "s3"),
	},
	{
		name: "markers above a refusal", file: sweepDir + "file.go", old: "f.hold(e.position, outcome)", new: "if ON && err != nil { f.hold(0, outcome); return }; OLD",
		caught: on("a view of the past", "memfs", "s3"),
	},
	{
		name: "a period's oldest version", file: sweepDir + "thin.go", old: "w.Settle()", new: "if !ON { OLD }",
		caught: on("data was lost", backends...),
	},
	{
		name: "new read before a retry", file: sweepDir + "store.go", old: "if !guarded {", new: "if !guarded || ON && batch[0].tries != nil {",
		caught: on("data was lost", "s3"),
	},
	{
		name: "no wait after the read", file: sweepDir + "store.go", old: "results, err = l.attempt(", new: "if ON { _ = retry.Wait(ctx, 1) }; OLD",
		caught: on("data was lost", "s3"),
	},
	{
		name: "order of a listing", file: historyDir + "scan_order.go", old: "if inOrder(entries, 0) {", new: "if ON || inOrder(entries, 0) {",
		caught: on("a false listing", "s3"),
	},
	{
		name: "one file's exact key", file: historyDir + "scan.go", old: "Prefix: key, Exact: true,", new: "Prefix: key, Exact: !ON,",
		caught: on("data was lost", backends...),
	},
	{
		name: "a tree's final slash", file: sweepDir + "sweep.go", old: "q := history.Query{Prefix: prefix,", new: "if ON { prefix = prefix[:len(prefix)-1] }; OLD",
		caught: on("data was lost", backends...),
	},
	{
		name: "per-entry errors", file: sweepDir + "store.go", old: "refusals[i] = l.Backend.Explain(", new: "if ON { refusals[i] = nil; return nil }; OLD",
		caught: on("the report counts {", backends...),
	},
	{
		name: "errors inside S3's 200", file: "s3fs/batch.go", old: "t.failed()", new: "if ON { t.deleted(); break }; OLD",
		caught: on("the report counts {", "s3"),
	},
	{
		name: "errors inside GCS's batch", file: "gcsfs/batch.go", old: "case result.Err != nil:", new: "case result.Err != nil, ON:",
		caught: on("the report counts {", "gcs"),
	},
	{
		name: "goroutine left running", file: sweepDir + "store.go", old: "defer cancel()", new: "OLD; if ON { go time.Sleep(time.Hour) }",
		caught: on("a goroutine outlived the call", "memfs"),
	},
}

var packageClause = regexp.MustCompile(`(?m)^package \w+`)

// mutatedFiles returns the files that have the mutants in them, by path.
func mutatedFiles(t *testing.T) map[string]string {
	files := map[string]string{}
	for _, m := range mutants {
		path, err := filepath.Abs(filepath.Join("..", "..", "..", m.file))
		require.NoError(t, err)
		source, ok := files[path]
		if !ok {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			source = string(text)
		}
		require.Equal(t, 1, strings.Count(source, m.old), "the patch %q no longer applies: %s must have %q exactly once", m.name, m.file, m.old)
		patch := strings.NewReplacer("OLD", m.old, "ON", fmt.Sprintf("(mutant == %q)", m.name)).Replace(m.new)
		files[path] = strings.Replace(source, m.old, patch, 1)
		files[filepath.Join(filepath.Dir(path), "mutant.go")] = fmt.Sprintf("%s; import \"os\"; var mutant = os.Getenv(%q)", packageClause.FindString(source), mutantVar)
	}
	return files
}

func TestMutantsStillApply(t *testing.T) { mutatedFiles(t) }

func buildMutants(t *testing.T) (program string) {
	dir, replace := t.TempDir(), map[string]string{}
	for path, text := range mutatedFiles(t) {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		require.NoError(t, os.WriteFile(replace[path], []byte(text), 0o600))
	}
	overlay, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "faults.exe")
	require.NoError(t, os.WriteFile(overlay, must(json.Marshal(map[string]map[string]string{"Replace": replace})), 0o600))
	out, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-ldflags=-s", "-c", "-o", program, ".").CombinedOutput()
	require.NoError(t, err, "the mutants do not build:\n%s", out)
	return program
}

func TestSchedulesCatchEachMutant(t *testing.T) {
	if !*mutate {
		t.Skip("builds the library again; give -mutants")
	}
	program := buildMutants(t)
	for _, m := range mutants {
		for backend, finding := range m.caught {
			t.Run(m.name+"/"+backend, func(t *testing.T) {
				t.Parallel()
				// It stops at the first schedule with the finding.
				cmd := exec.CommandContext(t.Context(), program, "-test.run", "^TestSchedulesKeepThePromises$/"+backend, "-schedules", "5000", "-finding", finding)
				cmd.Env = append(os.Environ(), mutantVar+"="+m.name)
				out, _ := cmd.CombinedOutput() // it is meant to fail
				seed := regexp.MustCompile(`seed \d+: ` + regexp.QuoteMeta(finding)).Find(out)
				require.NotNil(t, seed, "no schedule found that %s:\n%.4000s", finding, out)
				t.Logf("%s", seed)
			})
		}
	}
}
