package retain

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
		_, err := decodePlans(text)
		assert.ErrorContains(t, err, "most of its values are empty")
		assert.Greater(t, text.Len(), 20_000_000, "it stops early")
	}
}
