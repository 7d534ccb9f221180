package main

import (
	"cmp"
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/testing/s3test"
)

const jobLine = "job --image example.test/verso:1 --service-account verso "

const (
	azureAccount    = "AZURE_STORAGE_ACCOUNT"
	azureConnection = "AZURE_STORAGE_CONNECTION_STRING"
)

type secretRef struct{ Name, Key string }

type envSource struct {
	Secret secretRef `yaml:"secretRef"`
}

// podSpec is what the tests read of a pod. JSON is YAML too.
type podSpec struct {
	Metadata struct {
		Name                string
		Labels, Annotations map[string]string
	}
	Spec struct {
		NodeName   string `yaml:"nodeName"`
		Containers []struct {
			Args []string
			Env  []struct {
				Name, Value string
				From        struct {
					Secret secretRef `yaml:"secretKeyRef"`
					Field  struct {
						Path string `yaml:"fieldPath"`
					} `yaml:"fieldRef"`
				} `yaml:"valueFrom"`
			}
			EnvFrom   []envSource `yaml:"envFrom"`
			Resources struct{ Limits map[string]string }
			Mounts    []struct {
				Path string `yaml:"mountPath"`
			} `yaml:"volumeMounts"`
		}
		Volumes []struct {
			DownwardAPI struct {
				Items []struct {
					Path  string
					Field struct {
						Path string `yaml:"fieldPath"`
					} `yaml:"fieldRef"`
				}
			} `yaml:"downwardAPI"`
		}
	}
}

type jobSpec struct {
	Spec struct {
		Completions, Parallelism int
		Template                 podSpec
		Policy                   struct {
			Rules []struct {
				Action string
				Exits  struct{ Values []int } `yaml:"onExitCodes"`
			}
		} `yaml:"podFailurePolicy"`
	}
}

func (sh *shell) job(line string, more ...string) (job jobSpec, _ outcome) {
	sh.Helper()
	got := sh.run(0, jobLine+line, more...)
	require.NoError(sh, yaml.Unmarshal([]byte(got.out), &job))
	return job, got
}

func (p podSpec) field(path string) string {
	kind, key, _ := strings.Cut(strings.TrimSuffix(path, "']"), "['")
	return map[string]map[string]string{"metadata.labels": p.Metadata.Labels, "metadata.annotations": p.Metadata.Annotations}[kind][key]
}

// prepare does what a kubelet does before it starts a container, with dir as the root
// folder. It adds the pod's variables to those of its Secret in env.
func (p podSpec) prepare(t *testing.T, dir string, env map[string]string) (args []string) {
	c := p.Spec.Containers[0]
	expand := func(text string) string {
		return regexp.MustCompile(`\$\$|\$\([^)]*\)`).ReplaceAllStringFunc(text, func(ref string) string {
			if ref == "$$" {
				return "$"
			}
			return cmp.Or(env[ref[2:len(ref)-1]], ref)
		})
	}
	for _, v := range c.Env {
		env[v.Name] = expand(v.Value) + p.field(v.From.Field.Path)
	}
	mount := c.Mounts[0].Path
	for _, item := range p.Spec.Volumes[0].DownwardAPI.Items {
		writeFile(t, filepath.Join(dir, mount, item.Path), p.field(item.Field.Path))
	}
	for _, arg := range c.Args {
		args = append(args, strings.Replace(expand(arg), "="+mount, "="+dir+mount, 1))
	}
	return args
}

// runPods runs each shard of a Job, and returns its log.
func (sh *shell) runPods(job jobSpec) (logs []string) {
	for i := range job.Spec.Completions {
		env := map[string]string{indexVariable: fmt.Sprint(i), "HOME": "/home"}
		args := job.Spec.Template.prepare(sh.T, sh.TempDir(), env)
		var out, errOut strings.Builder
		sys := sh.System
		sys.Stdout, sys.Stderr, sys.Getenv = &out, &errOut, func(name string) string { return env[name] }
		sh.program.Run(sh.ctx, sys, args)
		logs = append(logs, out.String()+errOut.String())
	}
	return logs
}

func (j jobSpec) args() []string { return j.Spec.Template.Spec.Containers[0].Args }

func (j jobSpec) env() map[string]string {
	env := map[string]string{}
	for _, v := range j.Spec.Template.Spec.Containers[0].Env {
		env[v.Name] = v.Value + v.From.Secret.Name
	}
	return env
}

func TestAJobChangesNothingUntilItsPodsRun(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	all := []string{"d/a: m v1", "d/b: v2 v1", "d/c: m v1", "d/e: m v2 v1", "other: m v1"}
	sh.seed(all...)

	dry, got := sh.job("--shards 3 -- purge -r s3://bkt/d --deleted")
	assert.Contains(t, got.errOut, "this Job is a dry run")
	assert.Contains(t, got.out, "# Note: this Job is a dry run")
	assert.Contains(t, sh.report(0, sh.runPods(dry)...).out, "Would remove for good: 4 versions and 3 delete markers")

	job, got := sh.job("--shards 3 -- purge -ry s3://bkt/d --deleted")
	assert.NotContains(t, got.out+got.errOut, "dry run")
	sh.holds(all...)
	assert.Contains(t, sh.report(0, sh.runPods(job)...).out, "3 of 3 shards done\nRemoved for good: 4 versions and 3 delete markers")
	sh.holds("d/b: v2 v1", "other: m v1")
}

func TestAJobsArgumentsStayText(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	const tree = `$(HOME) $$ "q" 'r' #: x/`
	var want []string
	more := []string{"s3://bkt/" + tree}
	for _, name := range []string{"$$", "$(HOME)", "1e3", "a\n---\nb", "yes", "~", "é\u2028\u0085x"} {
		want, more = append(want, tree+name+": v1"), append(more, "--exclude", name)
		sh.store(s3test.Version{Key: tree + name, Body: []byte("v1")})
	}
	sh.store(s3test.Version{Key: tree + "$"}, s3test.Version{Key: tree + "home"})
	job, got := sh.job("--shards 4 --name yes --namespace 1e3 -- purge -r --yes", more...)
	assert.Contains(t, got.out, "name: \"yes\"\n  namespace: \"1e3\"")
	sh.report(0, sh.runPods(job)...)
	sh.holds(want...)
}

func TestAJobFixesAgesAndDividesTheRate(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: m v1")
	sh.Now = func() time.Time { return testNow.Add(40 * day) }
	job, _ := sh.job("--shards 8 --parallelism 4 -- undelete -r s3://bkt/d --since 2h --rate 1000 --concurrency 256")
	assert.Equal(t, []string{
		"undelete", "s3://bkt/d", "--recursive", "--since=2026-03-10T10:00:00Z", "--concurrency=256",
		"--shards=/etc/verso/input", "--json", "--rate=250",
	}, job.args())
	assert.Equal(t, "512Mi", job.Spec.Template.Spec.Containers[0].Resources.Limits["memory"])

	job, _ = sh.job("--shards 2 -- sync s3://bkt/d s3://bkt/copy --bwlimit 2K")
	assert.Contains(t, job.args(), "--bwlimit=1024B")

	job, _ = sh.job("--shards 2 --parallelism 50 -- du s3://bkt --rate 1000")
	assert.Equal(t, 2, job.Spec.Parallelism)
	assert.Contains(t, job.args(), "--rate=500")
}

func TestAJobIsRefusedBeforeAnythingIsPrinted(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: v1")
	local := filepath.Join(t.TempDir(), "f")
	writeFile(t, local, "x")
	for line, cause := range map[string]string{
		"-- du s3://bkt":                                         "needs --shards",
		"--shards 2 purge s3://bkt/d":                            `then "--"`,
		"--shards 2 purge -r s3://bkt/d":                         `come after "--"`,
		"--shards 2 --yes -- purge -r s3://bkt/d":                `come after "--"`,
		"--shards 2 -- verso purge -r s3://bkt/d":                "runs verso itself",
		"--shards 2 -- prge -r s3://bkt/d":                       "did you mean",
		"--shards 2 -- put " + local + " s3://bkt/d/a":           "cannot run put",
		"--shards 2 -- rm s3://bkt/d/a":                          "add -r",
		"--shards 2 -- prune s3://bkt/d/a --file --keep 0 -y":    "one file's history",
		"--shards 2 -- prune s3://bkt/d/a --keep-daily 3 -y":     "one file's history",
		"--shards 2 -- prune s3://bkt/d -y":                      "needs to know what stays",
		"--shards 2 -- purge -r s3://bkt/d --delted":             "unknown flag",
		"--shards 2 -- purge -r --yes":                           "needs a URL",
		"--shards 2 -- purge -r s3://bkt --yes":                  "--allow-root",
		"--shards 2 -- purge -r s3://bkt/d// --yes":              "two slashes",
		"--shards 2 -- purge -r s3://bkt/d --older-than 1d":      "needs --deleted",
		"--shards 2 -- purge -r s3://bkt/d --shard 1":            "leave out --shard",
		"--shards 2 -- purge -r s3://bkt/d --include \xff":       "UTF-8",
		"--shards 2 -- purge -ry " + filepath.Dir(local):         "needs a bucket",
		"--shards 2 -- purge -r file:///":                        "root of its store",
		"--shards 2 -- purge -ry memfs://store/d":                "needs a bucket",
		"--shards 2 --name Purge_1 -- du s3://bkt":               "lower-case",
		"--shards 2 --memory 512m -- du s3://bkt":                "512Mi",
		"--shards 2 --env AWS_SESSION_TOKEN=hush -- du s3://bkt": "may hold a secret",
		"--shards 2 --env S3_ENDPOINT=u:hush@h -- du s3://bkt":   "may hold a secret",
		"--shards 2 -- du s3://bkt?endpoint=http://u:hush@h":     "credentials",
	} {
		got := sh.run(2, jobLine+line)
		assert.Contains(t, got.errOut, cause, line)
		assert.NotContains(t, got.errOut, "hush", line)
		assert.Empty(t, got.out, line)
	}
	sh.holds("d/a: v1")
	assert.FileExists(t, local)
}

func TestAJobNamesTheStoreAndNoCredentials(t *testing.T) {
	server := s3test.New(t, s3test.WithBucket("bkt", s3test.Versioned))
	config := filepath.Join(t.TempDir(), "config")
	writeFile(t, config, "[profile own]\nregion = eu-west-3\nendpoint_url = "+server.URL+"\n")
	t.Setenv("AWS_CONFIG_FILE", config)
	t.Setenv("AWS_PROFILE", "own")
	for _, pair := range server.Env() {
		if name, value, _ := strings.Cut(pair, "="); strings.Contains(name, "KEY") {
			t.Setenv(name, value)
		}
	}
	sh := bareShell(t)
	job, got := sh.job("--shards 2 --secret keys -- du s3://bkt")
	assert.Equal(t, map[string]string{"S3_ENDPOINT": server.URL, "S3_REGION": "eu-west-3", "AWS_ENDPOINT_URL": "", "AWS_ENDPOINT_URL_S3": ""}, job.env())
	assert.Equal(t, []envSource{{secretRef{Name: "keys"}}}, job.Spec.Template.Spec.Containers[0].EnvFrom)
	assert.NotContains(t, got.out, os.Getenv("AWS_SECRET_ACCESS_KEY"))
	assert.Contains(t, got.errOut, "is that pod itself")

	job, got = sh.job("--shards 2 --env AWS_ENDPOINT_URL=http://minio.test:9000 -- du s3://bkt")
	assert.Equal(t, map[string]string{"S3_ENDPOINT": "", "S3_REGION": "eu-west-3", "AWS_ENDPOINT_URL": "http://minio.test:9000", "AWS_ENDPOINT_URL_S3": ""}, job.env())
	assert.NotContains(t, got.errOut, "is that pod itself")
	assert.Contains(t, sh.run(2, jobLine+"--shards 2 -- du s3://bkt?profile=own").errOut, "no AWS profiles")
}

func TestAJobTakesAzuresConnectionStringFromTheSecret(t *testing.T) {
	azure := aztest.New()
	azure.SetContainer("bkt", aztest.Settings{})
	server := httptest.NewServer(azure)
	defer server.Close()
	t.Setenv(azureConnection, strings.Replace(aztest.ConnectionString, "http://127.0.0.1:0", server.URL, 1))
	sh := bareShell(t)
	assert.Contains(t, sh.run(2, jobLine+"--shards 2 -- du azureblob://bkt").errOut, "--secret")
	job, got := sh.job("--shards 2 --secret keys -- du azureblob://bkt")
	assert.Equal(t, []string{azureAccount, azureConnection}, slices.Sorted(maps.Keys(job.env())))
	assert.Equal(t, "keys", job.env()[azureConnection])
	assert.Contains(t, aztest.ConnectionString, "AccountName="+job.env()[azureAccount]+";")
	assert.NotContains(t, got.out, "AccountKey")
}

func TestAJobRetriesOnlyAFailure(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: v1")
	for _, line := range []string{"purge -r s3://bkt/d", "diff s3://bkt/d s3://bkt/e --exit-code"} {
		job, _ := sh.job("--shards 2 -- " + line)
		actions := map[int]string{}
		for _, rule := range job.Spec.Policy.Rules {
			for _, status := range rule.Exits.Values {
				actions[status] = rule.Action
			}
		}
		assert.Equal(t, map[int]string{exitUsage: "FailJob", exitLocked: "FailIndex", exitDifferent: "FailIndex", exitUnverified: "FailIndex"}, actions)
	}
}

func TestAJobCopiesAViewOfThePast(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: v2 v1", "d/b: m v1", "d/c: v1")
	job, _ := sh.job("--shards 3 -- sync s3://bkt/d?at=2026-03-09T00:00:00Z s3://bkt/e --yes")
	sh.report(0, sh.runPods(job)...)
	sh.holds("d/a: v2 v1", "d/b: m v1", "d/c: v1", "e/a: v1", "e/b: v1")
}
