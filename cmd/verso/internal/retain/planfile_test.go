package retain

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/versofs/versofs/vfs/retention"
)

func TestAPlanOfTheFirstFormatIsRead(t *testing.T) {
	plans, err := readPlans("../../../../vfs/retention/testdata/plan-format-1.json")
	require.NoError(t, err)
	assert.Len(t, plans[0].Decisions, 3)
}

func TestAPlanOfEmptyValuesIsRefusedBeforeItFillsTheMemory(t *testing.T) {
	for _, field := range []string{`"decisions":[{}`, `"ignored":{"examples":[""`} {
		value := field[len(field)-2:]
		text := strings.NewReader(`{"root":"s3://bkt/d",` + field + strings.Repeat(","+value, 10_000_000))
		_, err := decodePlans(text, new(planDecoder))
		assert.ErrorContains(t, err, "most of its values are empty")
		assert.Greater(t, text.Len(), 20_000_000, "it stops early")
	}
}

func TestEachPlanOfAFileKeepsItsOwnDecisions(t *testing.T) {
	want := []retention.Plan{planOf(300), planOf(0), planOf(2)}
	for i := range want {
		want[i].Layout = retention.EtcdManagerLayout()
	}
	want[2].Decisions[0].Remove = true
	text, err := json.MarshalIndent(want, "", "  ")
	require.NoError(t, err)
	name := filepath.Join(t.TempDir(), "plan.json")
	require.NoError(t, os.WriteFile(name, text, 0o600))

	plans, err := readPlans(name)
	require.NoError(t, err)
	plans[0].Decisions = append(plans[0].Decisions, retention.Decision{})[:300]
	assert.Equal(t, want, plans)
}
