package patch_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/cmd/verso/internal/patch"
)

func TestGitAppliesEachPatchToGiveTheNewText(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	dice := rand.New(rand.NewPCG(1, 2))
	dir := t.TempDir()
	var patches strings.Builder
	want := map[string]string{}
	for i := range 400 {
		kinds := []int{2, 10, 1000}[i%3]
		var texts [2]string
		for range dice.IntN([]int{4, 40, 900, 40}[i%4]) {
			line := fmt.Sprintln(dice.IntN(kinds))
			for side := range texts {
				if dice.IntN(6) > 0 {
					texts[side] += line
				}
			}
		}
		for side := range texts {
			if dice.IntN(4) == 0 {
				texts[side] = strings.TrimSuffix(texts[side], "\n")
			}
		}
		name := fmt.Sprint(i)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(texts[0]), 0o600))
		patches.WriteString(patch.Unified("a/"+name, "b/"+name, texts[0], texts[1]))
		want[name] = texts[1]
	}
	apply := exec.CommandContext(t.Context(), "git", "-c", "core.autocrlf=false", "apply", "-")
	apply.Dir = dir
	apply.Stdin = strings.NewReader(patches.String())
	out, err := apply.CombinedOutput()
	require.NoError(t, err, "%s", out)
	for name, text := range want {
		got, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		require.Equal(t, text, string(got), name)
	}
}

func TestOnlyTheChangedLinesOfALargeTextAreMarked(t *testing.T) {
	var before, after strings.Builder
	const resource = "id: %d\nsize: %s\n{\n  zone: a\n}\n{\n  zone: b\n}\nimage: %[2]s\n"
	for i := range 20_000 {
		fmt.Fprintf(&before, resource, i, "old")
		fmt.Fprintf(&after, resource, i, map[bool]string{true: "new", false: "old"}[i%10 == 0])
	}
	got := patch.Unified("a", "b", before.String(), after.String())
	assert.Equal(t, 4000, strings.Count(got, "\n-"))
	assert.Equal(t, 4000+1, strings.Count(got, "\n+"), "with the label")
}
