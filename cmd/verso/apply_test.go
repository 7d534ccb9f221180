package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs/retention"
)

func (sh *shell) read(name string) string {
	text, err := os.ReadFile(name)
	require.NoError(sh, err)
	return string(text)
}

func TestApplyDeletesOnlyWhatTheReviewerSaw(t *testing.T) {
	sh, plan := newShell(t, s3test.Versioned), t.TempDir()+"/plan.json"
	sh.seed("d/2001: v", "d/2002: v", "d/2003: v")
	sh.run(2, "retain s3://bkt/d --yes"+byNumber+" --save-plan", plan)
	saved := sh.run(0, "retain s3://bkt/d"+byNumber+" --save-plan", plan)
	sh.store(s3test.Version{Key: "d/2002", Body: []byte("w")}, s3test.Version{Key: "d/2000", Body: []byte("w")}, s3test.Version{Key: "d/2004", Body: []byte("w")})
	assert.Regexp(t, `(?s)remove +2001 .*changed +2002 .*keep +2003 .*the rule "last"`, sh.run(0, "apply", plan).out)
	require.Equal(t, 6, sh.countEntries())
	assert.Contains(t, sh.paste(0, saved.out).errOut, "spared 1 backup")
	sh.holds("d/2000: w", "d/2002: w v", "d/2003: v", "d/2004: w")

	again := sh.run(0, "apply", plan).out
	assert.Regexp(t, `gone +2001 `, again)
	assert.NotContains(t, again, "To go ahead")
	assert.Equal(t, &backupCounts{Kept: 2}, sh.runJSON(0, "apply --yes", plan).Backups)
}

func TestAPlanOfManyTargetsIsAppliedTargetByTarget(t *testing.T) {
	sh, plan := newShell(t, s3test.Versioned), t.TempDir()+"/plan.json"
	sh.seed("s/a/2001: v", "s/a/2002: v", "s/b/2001: v", "s/b/2002: v", "s/broken/x: v", "s/c\n/2001: v", "s/c\n/2002: v")
	assert.Contains(t, sh.run(1, "retain s3://bkt/s/* --each"+byNumber+" --save-plan", plan).out, "The plan for 3 targets is saved")
	var plans []retention.Plan
	require.NoError(t, json.Unmarshal([]byte(sh.read(plan)), &plans))
	sh.seed("s/new/2001: v", "s/new/2002: v")
	sh.run(0, "rm s3://bkt/s/b/2002")
	assert.Equal(t, "conflict", sh.runJSON(1, "apply --yes", plan).Error.Kind)
	sh.holds("s/a/2002: v", "s/b/2001: v", "s/b/2002: m v", "s/broken/x: v", "s/c\n/2002: v", "s/new/2001: v", "s/new/2002: v")
}

func TestApplyOpensTheLibrarysPlanAndRefusesWhatItDoesNotKnow(t *testing.T) {
	sh, name := newShell(t, s3test.Versioned), t.TempDir()+"/plan.json"
	sh.seed("d/2001: v", "d/2002: v")
	sh.run(0, "retain s3://bkt/d"+byNumber+" --save-plan", name)
	text := sh.read(name)
	sh.server.ResetCounts()
	for _, c := range [][2]string{
		{strings.Replace(text, `"root"`, `"format": 99, "root"`, 1), "format 99"},
		{strings.Replace(text, `"endpoint": "`, `"endpoint": "other.`, 1), "made against the endpoint"},
		{text[:len(text)/2], "cut short"},
		{"[" + text, "cut short"},
		{"[" + text + ",{}]", "no root"},
		{"[" + text + "," + text + "]", "overlaps"},
		{text + text, "something follows"},
		{byNumberYAML, "is no plan"},
		{"", "empty"},
	} {
		assert.Contains(t, sh.run(2, "apply --yes", sh.file(c[0])).errOut, c[1])
	}
	assert.Zero(t, sh.server.Counts().Total())
	sh.run(0, "apply --other-endpoint", sh.file(strings.Replace(text, `"endpoint": "`, `"endpoint": "other.`, 1)))

	var plan retention.Plan
	require.NoError(t, json.Unmarshal([]byte(text), &plan))
	plan.Endpoint = "" // as a program on the last release has saved it
	released, err := json.Marshal(plan)
	require.NoError(t, err)
	assert.Contains(t, sh.run(0, "apply --yes", sh.file("\ufeff"+string(released)+"\r\n")).errOut, "which endpoint")
	sh.holds("d/2002: v")
}

func TestNamesThatAreNotUTF8SurviveInPlansAndMetrics(t *testing.T) {
	sh, dir, out := bareShell(t), t.TempDir(), t.TempDir()
	if os.Mkdir(dir+"/c\xff", 0o755) != nil {
		t.Skip("this disk takes only UTF-8")
	}
	for _, name := range []string{"c\xff/a-2001", "c\xff/a-2002", "d/\xfe-2003", "d/\xff-2004"} {
		writeFile(t, dir+"/"+name, "v")
	}
	sh.run(0, `retain --each --pattern (?P<group>.)-(?P<time>\d+) --time-format 2006 --keep-last 1`, dir+"/*", "--save-plan", out+"/plan", "--metrics-file", out+"/prom")
	assert.True(t, utf8.ValidString(sh.read(out+"/prom")))
	assert.Equal(t, "1072915200", sampleOf(t, sh.read(out+"/prom"), "newest_backup_timestamp_seconds", `group="\"\\xff\""`))
	assert.Equal(t, &targetCounts{Done: 1, Failed: 1}, sh.runJSON(1, "apply --yes", out+"/plan").TargetCounts, "JSON cannot hold d's backups")
	assert.NoFileExists(t, dir+"/c\xff/a-2001")
	assert.FileExists(t, dir+"/c\xff/a-2002")
}

func TestASavedPlanTakesCompanionsWithTheirBackup(t *testing.T) {
	sh, plan := newShell(t, s3test.Versioned), t.TempDir()+"/plan.json"
	sh.seed("d/2001: v", "d/2001.sum: v", "d/2002: v", "d/2002.sum: v")
	sh.paste(0, sh.run(0, "retain --config", sh.file(byNumberYAML+"- {url: s3://bkt/d, companion: ['*.sum']}"), "--save-plan", plan).out)
	sh.holds("d/2002: v", "d/2002.sum: v")
}

func TestAPlanIsSavedWholeOrNotAtAll(t *testing.T) {
	sh, dir := newShell(t, s3test.Versioned), t.TempDir()
	sh.seed("d/2001: v", "d/2002: v")
	config := sh.file(byNumberYAML + "- s3://bkt/d")
	for _, text := range []string{sh.read(config), `USER="root"`, `{"root": "/var/lib"}`} {
		other := sh.file(text)
		sh.run(2, "retain --config", config, "--save-plan", other)
		assert.Equal(t, text, sh.read(other))
	}
	sh.run(0, "retain --config", config, "--save-plan", sh.file(""))
	sh.run(2, "retain --config", config, "--save-plan", dir)

	sh.run(0, "retain s3://bkt/none"+byNumber+" --allow-empty --save-plan", dir+"/plan")
	sh.run(0, "apply --yes", dir+"/plan")
	sh.run(0, "retain --config", config, "--save-plan", dir+"/plan")
	before := sh.read(dir + "/plan")
	assert.Contains(t, sh.run(1, "retain s3://missing/d"+byNumber+" --save-plan", dir+"/plan").errOut, "no plan was saved")
	assert.Equal(t, before, sh.read(dir+"/plan"))
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, files, 1)
	sh.holds("d/2001: v", "d/2002: v")
}
