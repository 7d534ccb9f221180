package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/testing/s3test"
)

// sampleOf returns the value of the one sample whose line has all the parts, or "" if there is none.
func sampleOf(t *testing.T, text, metric string, parts ...string) (value string) {
	t.Helper()
	for line := range strings.Lines(text) {
		fits := strings.HasPrefix(line, "verso_"+metric+"{")
		for _, part := range parts {
			absent, negated := strings.CutPrefix(part, "!")
			fits = fits && strings.Contains(line, absent) != negated
		}
		if fits {
			require.Empty(t, value, "a second sample: %s", line)
			var n float64
			_, err := fmt.Sscan(line[strings.LastIndex(line, " "):], &n)
			require.NoError(t, err)
			value = fmt.Sprintf("%.0f", n)
		}
	}
	return value
}

const (
	lastSuccess = "last_success_timestamp_seconds"
	exitCode    = "last_run_exit_code"
)

// tick moves the command's clock on, and returns it as a sample's value.
func (sh *shell) tick() string {
	now := sh.Now().Add(time.Minute)
	sh.Now = func() time.Time { return now }
	return fmt.Sprint(now.Unix())
}

// checkMetrics follows a fleet through good and bad days. flags sends its metrics to where read finds them.
func checkMetrics(sh *shell, flags string, read func() string) {
	t := sh.T
	is := func(want, metric string, parts ...string) {
		t.Helper()
		assert.Equal(t, want, sampleOf(t, read(), metric, parts...), "%s %q", metric, parts)
	}
	const a, b, whole = `target="s3://bkt/s/a"`, `target="s3://bkt/s/\"b\\"`, "!target="
	good := "targets:\n- {url: s3://bkt/s/*, keep-last: 1, time-format: 2006, pattern: '(?s)(?P<group>.*)-(?P<time>\\d+)'}"
	config := sh.file(good)
	line := "retain --config " + config
	sh.seed("s/a/x\n\"y-2001: v", "s/a/x\n\"y-2002: v", "s/a/z-2004: v", `s/"b\/n-2001: v`)

	sh.run(0, line+flags)
	is("", lastSuccess)
	is("0", "last_run_removed_versions", a)
	is("0", "backups", a, `state="removed"`)

	first := sh.tick()
	sh.run(0, line+" --yes"+flags)
	is(first, lastSuccess, whole)
	is("1", "last_run_removed_versions", a)
	is("1009843200", "newest_backup_timestamp_seconds", a, `group="x\n\"y"`)
	is("1072915200", "newest_backup_timestamp_seconds", a, `group="z"`)

	second := sh.tick()
	sh.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
		if r.HTTP.URL.Query().Get("prefix") == "s/a/" {
			f.Code = "AccessDenied"
		}
		return f
	}})
	sh.run(1, line+" --yes"+flags)
	sh.server.SetHooks(s3test.Hooks{})
	is(first, lastSuccess, a)
	is("1", exitCode, a)
	is("1009843200", "newest_backup_timestamp_seconds", a, `group="x\n\"y"`)
	is(second, lastSuccess, b)

	for _, wrong := range []string{" --yse", " --rate", " --rate=0", " --keep-last 1"} {
		now := sh.tick()
		sh.run(2, line+wrong+flags)
		is(now, "last_run_timestamp_seconds", whole)
	}
	writeFile(t, config, "targets: [")
	sh.run(2, line+" --yes"+flags)
	is("2", exitCode, whole)
	writeFile(t, config, good)
	sh.run(0, line+flags)
	is(first, lastSuccess, whole)
	is(second, lastSuccess, b)

	for _, shard := range []string{"0", "1"} {
		sh.tick()
		sh.run(0, line+" --yes --shard-count 2 --shard "+shard+flags)
	}
	assert.NotEqual(t, sampleOf(t, read(), lastSuccess, `shard="0"`), sampleOf(t, read(), lastSuccess, `shard="1"`))
	is("0", exitCode, `shard="0"`)
	is("0", exitCode, a)
	is("0", exitCode, b)
}

func TestTheMetricsFileKeepsEachTargetsLastSuccess(t *testing.T) {
	sh, file := newShell(t, s3test.Versioned), t.TempDir()+"/verso.prom"
	checkMetrics(sh, " --metrics-file "+file, func() string { return sh.read(file) })
	t.Run("promtool accepts it", func(t *testing.T) {
		check := exec.Command(realserver.Program(t, "promtool"), "check", "metrics")
		check.Stdin = strings.NewReader(sh.read(file))
		out, err := check.CombinedOutput()
		assert.NoError(t, err, "%s", out)
	})
}

func TestARealPushgatewayKeepsEachTargetsLastSuccess(t *testing.T) {
	program := realserver.Program(t, "prometheus-pushgateway")
	ports, err := realserver.FreePorts(1)
	require.NoError(t, err)
	address := fmt.Sprintf("127.0.0.1:%d", ports[0])
	gateway, err := realserver.StartProcess(exec.Command(program, "--web.listen-address="+address, "--persistence.file="))
	require.NoError(t, err)
	t.Cleanup(func() { _ = gateway.Kill() })
	read := func() string {
		resp, err := http.Get("http://" + address + "/metrics")
		if err != nil {
			return ""
		}
		defer resp.Body.Close()
		text, _ := io.ReadAll(resp.Body)
		// Some releases give every sample all of its metric's labels.
		return strings.ReplaceAll(string(text), `target=""`, "")
	}
	require.Eventually(t, func() bool { return read() != "" }, time.Minute, 20*time.Millisecond)
	checkMetrics(newShell(t, s3test.Versioned), " --push-gateway http://"+address, read)

	sh := newShell(t, s3test.Versioned)
	sh.seed("d/k: v")
	sh.run(0, "purge -r s3://bkt/d --push-gateway http://"+address+"/metrics/job@base64/YS9i")
	assert.Equal(t, "0", sampleOf(t, read(), exitCode, `job="a/b"`))
}

func TestTheAlertRulesPassTheirTests(t *testing.T) {
	out, err := exec.Command(realserver.Program(t, "promtool"), "test", "rules", "../../deploy/alerts_test.yaml").CombinedOutput()
	assert.NoError(t, err, "%s", out)
}

func TestEveryCommandThatChangesATreeHasMetrics(t *testing.T) {
	sh, file := newShell(t, s3test.Versioned), t.TempDir()+"/verso.prom"
	sh.seed("p/k: v", "q/k: w v", "r/k: v", "u/k: m v", "t/k: w v", "f: v")
	for _, c := range [][3]string{
		{"purge -r s3://bkt/p --yes", "purge", "removed"},
		{"prune s3://bkt/q --keep 0 --yes", "prune", "removed"},
		{"rm -r s3://bkt/r -y", "rm", "removed"},
		{"rm s3://bkt/f", "rm", "removed"},
		{"undelete -r s3://bkt/u --yes", "undelete", "restored"},
		{"restore -r s3://bkt/t --at 36h --yes", "restore", "restored"},
	} {
		now := sh.tick()
		url := sh.runJSON(0, c[0], "--metrics-file", file).URL
		labels := fmt.Sprintf("{command=%q,target=%q}", c[1], url)
		assert.Equal(t, "1", sampleOf(t, sh.read(file), "last_run_"+c[2]+"_versions", labels))
		sh.tick()
		sh.run(2, c[0]+" --concurrency 0", "--metrics-file", file)
		assert.Equal(t, "2", sampleOf(t, sh.read(file), exitCode, labels))
		assert.Equal(t, now, sampleOf(t, sh.read(file), lastSuccess, labels))
	}
}

func TestTwoFilesOfOneFolderShareNoSeries(t *testing.T) {
	sh, dir := newShell(t, s3test.Versioned), t.TempDir()
	sh.seed("d/k: v", "e/k: v")
	prune := func(exit int, target, file string) string {
		sh.run(exit, "prune --keep 1 --yes s3://bkt/"+target, "--metrics-file", dir+"/"+file)
		return sh.read(dir + "/" + file)
	}
	first := sh.tick()
	daily := prune(0, "d", "daily.prom")
	assert.NotContains(t, prune(0, "e", "other.prom"), "file=")

	// A release before the label has left the same series in a second file.
	writeFile(t, dir+"/weekly.prom", daily)
	weekly := prune(2, "d --rate=0", "weekly.prom")
	assert.Equal(t, first, sampleOf(t, weekly, lastSuccess, `file="weekly.prom"`))
	assert.Empty(t, sampleOf(t, weekly, exitCode, "!file="))
	assert.NotContains(t, prune(0, "d", "daily.prom"), "file=")

	require.NoError(t, os.Remove(dir+"/daily.prom"))
	assert.Equal(t, "0", sampleOf(t, prune(0, "d", "weekly.prom"), exitCode, `file="weekly.prom"`), "a series keeps its labels")
}

func TestATargetThatIsGoneLeavesTheMetricsFile(t *testing.T) {
	sh, file := newShell(t, s3test.Versioned), t.TempDir()+"/verso.prom"
	sh.seedClusters(2)
	line := "retain s3://bkt/s/* --each --yes" + byNumber + " --metrics-file " + file
	sh.run(0, line)
	sh.run(0, "purge -r s3://bkt/s/c01 --yes")
	sh.run(0, "retain --help --metrics-file", file)
	sh.server.SetHooks(s3test.Hooks{Before: func(s3test.Request) s3test.Fault { return s3test.Fault{Code: "AccessDenied"} }})
	sh.run(1, line)
	sh.server.SetHooks(s3test.Hooks{})
	assert.Contains(t, sh.read(file), "c01", "no run has seen it gone")
	sh.run(0, line)
	assert.NotContains(t, sh.read(file), "c01")
}

func TestARunThatLocksHoldUpIsNoSuccess(t *testing.T) {
	sh, file := newShell(t, s3test.ObjectLock), t.TempDir()+"/verso.prom"
	sh.seedClusters(1)
	sh.run(0, "lock s3://bkt/s/c00/2001 --hold")
	sh.run(3, "retain s3://bkt/s/* --each --yes"+byNumber, "--metrics-file", file)
	assert.Empty(t, sampleOf(t, sh.read(file), lastSuccess))
	assert.Equal(t, "1", sampleOf(t, sh.read(file), "last_run_locked_versions"))
}

func TestMetricsThatDoNotArriveFailTheRunAndShowNoPassword(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/k: v", "e/k: v")
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case strings.HasPrefix(r.URL.Path, "/moved"):
			http.Redirect(w, r, "/metrics/job/mine/", http.StatusFound)
		case r.Method == http.MethodPost && (password != "hunter2" || !strings.HasPrefix(r.URL.Path, "/metrics/job/mine/")):
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer gateway.Close()
	login := strings.Replace(gateway.URL, "//", "//me:hunter2@", 1)
	try := func(exit int, url string) outcome {
		got := sh.run(exit, "purge -r s3://bkt/d -v --json --push-gateway", url)
		assert.NotContains(t, got.out+got.errOut, "hunter2")
		return got
	}
	assert.Contains(t, try(0, login+"/metrics/job/mine").errOut, "leaves out --push-gateway")
	assert.Contains(t, try(1, login).errOut, "401")
	assert.Contains(t, try(1, login+"/moved").errOut, "302")
	try(2, strings.TrimPrefix(login, "http://"))
	try(2, gateway.URL+"?token=hunter2")
	try(2, gateway.URL+"/hunter2@"+gateway.Listener.Addr().String())
	assert.NotContains(t, sh.run(2, "job --shards 2 --image verso -- purge -r s3://bkt/d --push-gateway", login).errOut, "hunter2")
	gateway.Close()
	assert.Contains(t, try(1, login).errOut, "not pushed")

	other := sh.file("someone: else")
	assert.Contains(t, sh.runJSON(1, "purge -r s3://bkt/d --yes --metrics-file", other).Error.Message, "not written")
	assert.Equal(t, "someone: else", sh.read(other))
	sh.holds("e/k: v")
}

func TestARunThatFailsInItsPushLeavesNoSuccess(t *testing.T) {
	sh, file := newShell(t, s3test.Versioned), t.TempDir()+"/verso.prom"
	sh.seedClusters(2)
	var pushed strings.Builder
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if pushed.Len() > 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		_, _ = io.Copy(&pushed, r.Body)
	}))
	sh.run(1, "retain s3://bkt/s/* --each --yes"+byNumber, "--metrics-file", file, "--push-gateway", gateway.URL)
	gateway.Close()
	assert.Empty(t, sampleOf(t, pushed.String(), lastSuccess, "!target="))
	assert.Empty(t, sampleOf(t, sh.read(file), lastSuccess, "!target="))
	assert.Equal(t, "1", sampleOf(t, sh.read(file), exitCode, "!target="))
}
