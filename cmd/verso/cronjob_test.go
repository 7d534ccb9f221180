package main

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/versofs/versofs/internal/testenv/realserver"
)

func TestTheShippedCronJobWorksWithItsConfigAndItsPolicy(t *testing.T) {
	mc, minio := realserver.Program(t, "mc"), realserver.MinIO(t)
	sh := serverShell(t, minio)
	gateway := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer gateway.Close()
	manifest := sh.read("../../deploy/cronjob.yaml")
	policy := strings.ReplaceAll(sh.read("../../deploy/policies/s3-fleet.json"), "my-state", "bkt")
	part := func(pattern string) string {
		found := regexp.MustCompile("(?s)" + pattern).FindStringSubmatch(manifest)
		require.NotNil(t, found, pattern)
		return strings.ReplaceAll(found[1], "my-state", "bkt")
	}
	var args []string
	require.NoError(t, yaml.Unmarshal([]byte(strings.NewReplacer(
		part(`mountPath: (.*?)}`)+"/retain.yaml", sh.file(part(`retain.yaml: \|\n(.*?)---`)), part(`"(http://.*?)"`), gateway.URL,
	).Replace(part(`args: (.*?)\n`))), &args))

	for _, key := range append(backupKeys(time.Now().UTC()), backupKeys(time.Now().UTC().Add(-800*day))...) {
		sh.Stdin = strings.NewReader("v")
		sh.run(0, "put - s3://bkt/one/backups/etcd/main/"+strings.TrimPrefix(key, "etcd/"))
	}
	for _, line := range []string{"user add x job password", "policy create x job " + sh.file(policy), "policy attach x job --user job"} {
		admin := exec.Command(mc, strings.Fields("admin "+line)...)
		admin.Env = append(admin.Environ(), minio.MCEnv(t.TempDir())...)
		out, err := admin.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "job")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "password")
	assert.Contains(t, sh.run(0, "", args...).out, "1 kept, 1 removed")
	assert.Equal(t, 2, sh.countEntries())
}
