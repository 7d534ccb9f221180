package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/versofs/versofs/testing/s3test"
)

// byNumber takes the files 2001, 2002 and so on for backups of those years.
const (
	byNumber     = ` --pattern (?P<time>\d+) --time-format 2006 --keep-last 1`
	byNumberYAML = "defaults:\n  pattern: (?P<time>\\d+)\n  time-format: 2006\n  keep-last: 1\ntargets:\n"
)

func (sh *shell) file(content string) string {
	name := filepath.Join(sh.TempDir(), "fleet.yaml")
	writeFile(sh.T, name, content)
	return name
}

func TestAWrongConfigIsRefusedWithItsLineBeforeAnyRequest(t *testing.T) {
	const good = byNumberYAML + "- url: s3://bkt/a\n" // six lines
	bomb := good + "- &m0 {url: s3://bkt/b}\n"
	for i := range 9 {
		bomb += fmt.Sprintf("- &m%d {url: s3://bkt/%d, <<: [%s]}\n", i+1, i, strings.Repeat(fmt.Sprintf("*m%d,", i), 800))
	}
	sh := newShell(t, s3test.Versioned)
	sh.seed("a/2001: v", "a/2002: v")
	for _, c := range [][2]string{
		{good + "  keep-dayly: 3", `line 7: there is no key "keep-dayly"; the keys are url, .* keep-daily,`},
		{good + "  keep-last: 3\n  keep-last: 4", `line 8: .*"keep-last" already defined at line 7`},
		{good + "targets: []", `line 7: .*"targets" already defined`},
		{good + "  grace: 7", `line 7: grace: "7" is not a duration`},
		{good + "  keep-within: 6m", "line 7: .*minutes or months"},
		{good + "  grace:", "line 7: grace has no value"},
		{good + "  pin: ['']", "line 7: pin has no value"},
		{good + "  keep-last: [1, 2]", "line 7: keep-last takes a single value"},
		{good + "  oldest: maybe", "line 7: oldest takes true or false"},
		{good + "  pattern: !x y", "line 7: .*in quotes"},
		{good + "  yes: true", "line 7: yes is for the whole run"},
		{good + "  bypass-governance: true", "line 7: bypass-governance is for the whole run"},
		{good + "  keep-last: 0", "line 6: retain needs to know what stays"},
		{good + "- keep-last: 2", "line 7: this target has no url"},
		{good + "-", "line 7: url has no value"},
		{good + "- bkt/b", "line 7: .*neither a URL"},
		{good + "- s3://bkt/b\n  - s3://bkt/c", "line 7: .*two URLs; check the indentation"},
		{good + `  pattern: "\d+"`, "line 7: .*single quotes"},
		{good + "- s3://bkt", "line 7: .*root of its store"},
		{good + "- s3://bkt/b//c", "line 7: .*two slashes"},
		{good + "- s3://bkt/b/prod-*", "line 7: .*one whole folder level"},
		{good + "- s3://bkt/a/", `line 7\) overlaps .*line 6`},
		{good + "- s3://bkt/a-b\n- s3://bkt/a/b", `line 8\) overlaps .*line 6`},
		{good + "- do://bkt/a?region=eu-west-1", "overlaps"},
		{good + "- s3://bkt/%61?escaped=true", "overlaps"},
		{good + "- s3://bkt/*/etcd", "overlaps"},
		{good + "- s3://bkt/x/*/b\n- s3://bkt/x/c/*", "overlaps"},
		{good + "- s3://bkt/x/*/b\n- s3://bkt/x/a/a\n- s3://bkt/x/c/b/deep", `line 9\) overlaps .*line 7`},
		{good + "- s3://bkt/x/*\n- s3://bkt/x/*/", "overlaps"},
		{good + "- s3://bkt/x/*\n- s3://bkt/x/a\n- s3://bkt/x/a", "overlaps"},
		{good + "---\n" + good, "line 8: a second YAML document"},
		{good + "\tgrace: 1d", "not valid YAML: line"},
		{good + "- &x {<<: *x}", "line 7: .*contains itself"},
		{good + "  pin: " + strings.Repeat("[", 20_000), "not valid YAML"},
		{bomb, "excessive aliasing"},
		{good + strings.Repeat("  pin: a\n", 90_000), "line 6: .*more than 200 keys"},
		{"defaults: {pin: [" + strings.Repeat("a,", 1000) + "]}\ntargets:\n" + strings.Repeat("- s3://bkt/a\n", 1000), "more than 500,000 values"},
		{good + "  ~: 1", "line 7: a key must be a plain name"},
		{good + strings.Repeat("#", 1<<20), "larger than"},
		{"defaults: {grace: 7}\ntargets: [{url: s3://bkt/a, grace: 1d, preset: etcd-manager}]", "line 1: grace"},
		{"target: []", `line 1: there is no key "target"`},
		{byNumberYAML, "line 5: targets must be a list"},
		{"# nothing\n", "is empty"},
	} {
		assert.Regexp(t, c[1], sh.run(2, "retain --yes --config", sh.file(c[0])).errOut)
	}
	assert.Contains(t, sh.run(2, "retain --yes --keep-last 9 --config", sh.file(good)).errOut, "under its defaults")
	assert.Contains(t, sh.run(2, "retain s3://bkt/a --yes --config", sh.file(good)).errOut, "leave out the argument")
	assert.Zero(t, sh.server.Counts().Total())
}

func TestAConfigMeansTheSameHoweverItIsSaved(t *testing.T) {
	const config = `---
defaults:
  pattern: (?P<time>\d+)
  time-format: 2006
  keep-last: 1
  pin: 2001
targets:
  - s3://bkt/a
  - &two
    url: s3://bkt/b
    keep-last: 02 # replaces the default

  - {<<: *two, url: s3://bkt/c, pin: [2002], oldest: No}
---
`
	windows := strings.ReplaceAll(config, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	for _, text := range []string{config, "\ufeff" + windows, wide} {
		sh := newShell(t, s3test.Versioned)
		for i := range 15 {
			sh.seed(fmt.Sprintf("%c/%d: v", 'a'+i/5, 2001+i%5))
		}
		sh.paste(0, sh.run(0, "retain --config", sh.file(text)).out)
		sh.holds("a/2001: v", "a/2005: v", "b/2001: v", "b/2004: v", "b/2005: v", "c/2001: v", "c/2002: v", "c/2004: v", "c/2005: v")
	}
}

func TestOneBucketNameOnTwoServersIsNoOverlap(t *testing.T) {
	sh, config := bareShell(t), byNumberYAML
	var servers []*s3test.Server
	for range 2 {
		server := s3test.New(t, s3test.WithBucket("bkt", s3test.Versioned))
		_, err := server.Seed("bkt", s3test.Version{Key: "a/2001", Size: 1}, s3test.Version{Key: "a/2002", Size: 1})
		require.NoError(t, err)
		servers, config = append(servers, server), config+"- s3://bkt/a?endpoint="+server.URL+"\n"
	}
	t.Setenv("S3_ACCESS_KEY_ID", s3test.AccessKey)
	t.Setenv("S3_SECRET_ACCESS_KEY", s3test.SecretKey)
	t.Setenv("S3_ENDPOINT", servers[0].URL+"/")
	assert.Contains(t, sh.run(2, "retain --yes --config", sh.file(config+"- s3://bkt/a")).errOut, "overlaps")
	byName := "- s3://bkt/a/b?endpoint=" + strings.Replace(servers[1].URL, "127.0.0.1", "localhost", 1)
	assert.Contains(t, sh.run(2, "retain --yes --config", sh.file(config+byName)).errOut, "overlaps")
	sh.run(0, "retain --verify none --yes --config", sh.file(config))
	for _, server := range servers {
		left, err := server.Versions("bkt", "")
		require.NoError(t, err)
		assert.Len(t, left, 1)
	}
}

func TestOneKeyInTwoVaultMountsIsNoOverlap(t *testing.T) {
	vault := httptest.NewServer(http.NotFoundHandler())
	defer vault.Close()
	t.Setenv("VAULT_TOKEN", "token")
	sh := bareShell(t)
	line := func(mount string) string {
		return fmt.Sprintf("- vault://%s/%s/a?tls=false\n", vault.Listener.Addr(), mount)
	}
	assert.Len(t, sh.runJSON(1, "retain --config", sh.file(byNumberYAML+line("one")+line("two"))).Targets, 2)
	assert.Contains(t, sh.run(2, "retain --config", sh.file(byNumberYAML+line("one")+line("one"))).errOut, "overlaps")
}

func TestTheMostSpecificTargetWins(t *testing.T) {
	lines := []string{"- s3://bkt/*/*\n", "- {url: s3://bkt/prod/*, keep-last: 2}\n", "- {url: s3://bkt/prod/main, keep-last: 3}\n"}
	for range 2 {
		sh := newShell(t, s3test.Versioned)
		for _, folder := range []string{"dev/main", "prod/events", "prod/main"} {
			sh.seed(folder+"/2001: v", folder+"/2002: v", folder+"/2003: v")
		}
		config := sh.file(byNumberYAML + strings.Join(lines, ""))
		for _, shard := range []string{"0", "1"} {
			sh.run(0, "retain --yes --shard-count 2 --shard "+shard+" --config", config)
		}
		sh.holds("dev/main/2003: v", "prod/events/2002: v", "prod/events/2003: v", "prod/main/2001: v", "prod/main/2002: v", "prod/main/2003: v")
		slices.Reverse(lines)
	}
}

func TestAMistypedSpecificTargetCostsNoBackup(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("other/2001: v", "other/2002: v", "s/prod/2001: v", "s/prod/2002: v")
	const config = byNumberYAML + "- s3://bkt/other\n- s3://bkt/s/*\n- url: s3://bkt/s/pord\n  keep-last: 2\n"
	assert.Regexp(t, `left alone.*s3://bkt/s/pord.*--allow-empty`, sh.run(exitFailed, "retain --yes --config", sh.file(config)).errOut)
	sh.run(exitFailed, "retain --yes --allow-empty --config", sh.file(config))
	sh.run(exitFailed, "retain --yes --config", sh.file(strings.Replace(config, "s/pord", "z/prod", 1)))
	sh.holds("other/2002: v", "s/prod/2001: v", "s/prod/2002: v")
	sh.run(0, "retain --yes --config", sh.file(config+"  allow-empty: true"))
	sh.holds("other/2002: v", "s/prod/2002: v")
}

func TestATargetCanTurnOffADefault(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("a/200101: v", "a/200102: v", "a/200201: v", "b/200101: v", "b/200102: v", "b/200201: v")
	sh.run(0, "retain --yes --config", sh.file(`
defaults: {pattern: '(?P<time>\d+)', time-format: 200601, keep-yearly: 2, oldest: true}
targets: [s3://bkt/a, {url: s3://bkt/b, oldest: false}]`))
	sh.holds("a/200101: v", "a/200201: v", "b/200102: v", "b/200201: v")
}

func TestDefaultsThatAreAllCommentedOutAreNone(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.run(0, "retain --config", sh.file("defaults:\n  # grace: 7d\ntargets: [{url: s3://bkt/a, preset: etcd-manager, allow-empty: true}]"))
}

func TestTargetsThatOverlapOnlyOnceExpandedLoseNothing(t *testing.T) {
	sh, dir := bareShell(t), t.TempDir()
	writeFile(t, dir+"/real/a/2001", "v")
	writeFile(t, dir+"/real/a/2002", "v")
	if os.Symlink(dir+"/real", dir+"/link") != nil {
		t.Skip("there are no symbolic links here")
	}
	assert.Contains(t, sh.run(2, "retain --yes --config", sh.file(byNumberYAML+"- "+dir+"/real/*\n- "+dir+"/link/*")).errOut, "overlaps")
	assert.FileExists(t, dir+"/real/a/2001")
}

func TestTheShippedConfigsAreRightAndWork(t *testing.T) {
	example, err := os.ReadFile("../../deploy/retain.yaml")
	require.NoError(t, err)
	cronJob, err := os.ReadFile("../../deploy/cronjob.yaml")
	require.NoError(t, err)
	configs := append(regexp.MustCompile("(?ms)^ *defaults:.*?\n---").FindAllString(string(cronJob), -1), string(example))
	require.Len(t, configs, 2)
	for _, config := range configs {
		sh := newShell(t, s3test.Versioned)
		for _, key := range append(backupKeys(testNow), backupKeys(testNow.Add(-800*day))...) {
			sh.seed("one/backups/etcd/main/" + strings.TrimPrefix(key, "etcd/") + ": v")
		}
		sh.seed("k3s/a/etcd-snapshot-node-"+fmt.Sprint(testNow.Unix())+": v", "shop/shop-2026-03-10.sql.gz: v")
		config = strings.NewReplacer("my-state", "bkt/one", "my-backups", "bkt", "/*/backups", "/*").Replace(config)
		config = regexp.MustCompile(`max-age: \w+`).ReplaceAllString(config, "max-age: 2d")
		assert.EqualValues(t, 1, sh.runJSON(0, "retain --verify none --yes --config", sh.file(config)).Backups.Removed)
	}
}

func TestAClusterOfTheSameNameElsewhereHoldsNoPatternBack(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("old/prod/2001: v", "s/prod/2001: v", "s/prod/2002: v")
	sh.run(0, "retain --yes --config", sh.file(byNumberYAML+"- s3://bkt/old/prod\n- s3://bkt/s/*\n"))
	sh.holds("old/prod/2001: v", "s/prod/2002: v")
}

// withTwoAddresses has two backups in s3://bkt/a. It returns that folder's other URL.
func withTwoAddresses(t *testing.T) (*shell, string) {
	server := s3test.New(t, s3test.WithBucket("bkt", s3test.Versioned))
	for _, pair := range server.Env() {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	sh := bareShell(t)
	sh.server = server
	sh.client = server.Client()
	sh.store(s3test.Version{Key: "a/2001", Size: 1}, s3test.Version{Key: "a/2002", Size: 1})
	other := httptest.NewServer(server)
	t.Cleanup(other.Close)
	return sh, "s3://bkt/a?endpoint=" + other.URL
}

func TestPlansThatReachAFolderThroughTwoAddressesMustAgree(t *testing.T) {
	sh, other := withTwoAddresses(t)
	plan := func(url string, keep int) string {
		file := sh.TempDir() + "/plan.json"
		sh.run(0, fmt.Sprintf("retain %s --name %%Y --keep-last %d --save-plan", url, keep), file)
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		return string(text)
	}
	differing := sh.file("[" + plan("s3://bkt/a", 2) + "," + plan(other, 1) + "]")
	assert.Contains(t, sh.run(2, "apply --yes", differing).errOut, "lists the same versions as")
	assert.Equal(t, 2, sh.countEntries())

	sh.run(0, "apply --yes", sh.file("["+plan("s3://bkt/a", 1)+","+plan(other, 1)+"]"))
	assert.Equal(t, 1, sh.countEntries())
}

func TestAConfigThatReachesAFolderThroughTwoAddressesIsRefused(t *testing.T) {
	sh, other := withTwoAddresses(t)
	config := sh.file("defaults: {name: '%Y'}\ntargets:\n- {url: 's3://bkt/a', keep-last: 2}\n- {url: '" + other + "', keep-last: 1}\n")
	assert.Regexp(t, `fleet.yaml.*4.* lists the same versions as .*fleet.yaml.*3`, sh.run(2, "retain --yes --config", config).errOut)
	assert.Equal(t, 2, sh.countEntries())
}

func TestATargetWaitsWhileItMayBeTheFolderOfOneThatCannotBeListed(t *testing.T) {
	for _, folder := range []string{"a", "*"} {
		sh := bareShell(t)
		server := s3test.New(t, s3test.WithBucket("bkt", s3test.Versioned))
		for _, key := range []string{"a/2001", "a/2002", "b/c/2001", "b/c/2002"} {
			_, err := server.Seed("bkt", s3test.Version{Key: key, Body: []byte("v")})
			require.NoError(t, err)
		}
		broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) }))
		t.Cleanup(broken.Close)
		t.Setenv("S3_ACCESS_KEY_ID", s3test.AccessKey)
		t.Setenv("S3_SECRET_ACCESS_KEY", s3test.SecretKey)
		t.Setenv("S3_ENDPOINT", server.URL)
		other := fmt.Sprintf("- {url: 's3://bkt/%s/x?endpoint=%s', keep-last: 9}\n", folder, broken.URL)
		got := sh.run(1, "retain --yes --config", sh.file(byNumberYAML+"- s3://bkt/a\n- s3://bkt/b/c\n"+other))
		assert.Contains(t, got.out+got.errOut, "may be the same folder")
		for prefix, want := range map[string]int{"a/": 2, "b/": 1} {
			left, err := server.Versions("bkt", prefix)
			require.NoError(t, err)
			assert.Len(t, left, want, prefix)
		}
	}
}
