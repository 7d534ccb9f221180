package timespec

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDurationsAreReadInGosUnitsAndInDaysAndYears(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "0s": 0, "168h": 168 * time.Hour, "1h30m": 90 * time.Minute, "1.5h": 90 * time.Minute, "5ms": 5 * time.Millisecond,
		"90d": 2160 * time.Hour, "2y": 17520 * time.Hour, "1d12h": 36 * time.Hour, "0.5d": 12 * time.Hour, "1y1d": 8784 * time.Hour,
		" 7d\n": 168 * time.Hour, "+1h": time.Hour, "292y": 292 * 8760 * time.Hour,
		"30m0s": 30 * time.Minute, "0h30m": 30 * time.Minute, "1m500ms": 60500 * time.Millisecond, "1d1h1m": 1501 * time.Minute,
	} {
		got, err := ParseDuration(text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestABadDurationIsRefusedWithItsCause(t *testing.T) {
	for cause, texts := range map[string][]string{
		"not a duration":    {"", " ", "+", "7", "d", "1w", "1M", "1 d", "1d2", "1d-2h", "1..5h"},
		"minutes or months": {"6m", "1y6m", "1.5m", "+6m", " 6m\n", "1d6m", "6m12h", "2y5m7d3h", "1s6m", "1mo"},
		"negative":          {"-1h", "-1d", " -0"},
		"too long":          {"293y", "106752d", "292y1y", "99999999999999999999h", "2562047h1h"},
	} {
		for _, text := range texts {
			_, err := ParseDuration(text)
			assert.ErrorContains(t, err, cause, text)
		}
	}
}

func TestDurationsAreWrittenWithoutEmptyUnits(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0s", time.Hour: "1h", 36 * time.Hour: "1d12h", 730 * Day: "2y", time.Hour + 30*time.Second: "1h30s",
		5 * time.Minute: "5m0s", Day + time.Minute: "1d1m0s", 90 * time.Minute: "1h30m", 61 * time.Second: "1m1s",
		1500 * time.Millisecond: "1.5s", -90 * Day: "-90d", math.MinInt64: "-292y171d23h47m16.854775808s",
	} {
		assert.Equal(t, want, FormatDuration(d))
	}
}

func TestTimesAreReadWithOrWithoutAZoneOrAsAnAge(t *testing.T) {
	now := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	east := time.FixedZone("east", 2*3600)
	for text, want := range map[string]string{
		"2026-03-04T05:06:07Z":      "2026-03-04T05:06:07Z",
		"2026-03-04t05:06:07.25z":   "2026-03-04T05:06:07.25Z",
		"2026-03-04 05:06:07-01:00": "2026-03-04T06:06:07Z",
		"2026-03-04T05:06Z":         "2026-03-04T05:06:00Z",
		"2026-03-04T05:06:07":       "2026-03-04T03:06:07Z",
		" 2026-03-04 05:06\n":       "2026-03-04T03:06:00Z",
		"2026-03-04":                "2026-03-03T22:00:00Z",
		"2h":                        "2026-03-04T10:00:00Z",
		"1d12h30m15s":               "2026-03-02T23:29:45Z",
	} {
		got, err := ParseTime(text, now, east)
		assert.NoError(t, err, text)
		assert.Equal(t, want, got.UTC().Format(time.RFC3339Nano), text)
	}
	got, err := ParseTime("2026-03-04 12:00", now, nil)
	require.NoError(t, err)
	assert.Equal(t, now, got)
}

func TestABadTimeIsRefusedWithItsCause(t *testing.T) {
	for cause, texts := range map[string][]string{
		"not a time":        {"", "yesterday", "2026", "2026-02-30", "2026-03-04T25:00", "03/04/2026", "1767225600"},
		"negative":          {"-2h"},
		"too long":          {"300y"},
		"minutes or months": {"6m"},
	} {
		for _, text := range texts {
			_, err := ParseTime(text, time.Now(), nil)
			assert.ErrorContains(t, err, cause, text)
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	for _, seed := range []string{"1d12h", "292y", "-1h", ".5µs", "9223372036854775807ns", "+0", "24h5m", "300s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseDuration(text)
		if std, stdErr := time.ParseDuration(text); stdErr == nil && std >= 0 && !strings.HasPrefix(text, "-") && err == nil {
			require.Equal(t, std, d)
		}
		if err != nil {
			return
		}
		require.GreaterOrEqual(t, d, time.Duration(0))
		again, err := ParseDuration(FormatDuration(d))
		require.NoError(t, err)
		require.Equal(t, d, again)
	})
}

func FuzzParseTime(f *testing.F) {
	for _, seed := range []string{"2026-03-04T05:06:07Z", "2026-03-04 05:06", "2026-03-04", "2h", "ıııı-ııııı"} {
		f.Add(seed)
	}
	now := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ParseTime(text, now, nil)
		if err != nil {
			return
		}
		if age, err := ParseDuration(text); err == nil {
			require.Equal(t, age, now.Sub(got))
			return
		}
		require.Equal(t, strings.TrimSpace(text)[:10], got.Format(time.DateOnly))
	})
}
