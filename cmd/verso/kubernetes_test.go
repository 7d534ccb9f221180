//go:build unix

package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// oddTree would change if the kubelet or a YAML parser read it as more than text.
const oddTree = `logs $(S3_REGION) $$ "q" #: é/`

func TestKubernetesDrivesAJobToItsEnd(t *testing.T) {
	if os.Getenv("VERSOFS_TEST_KUBERNETES") == "" {
		t.Skip("this starts a Kubernetes control plane; set VERSOFS_TEST_KUBERNETES=1")
	}
	sh, k := minioShell(t), newKubelet(t)
	k.kubectl("", "label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted")
	k.kubectl("", "create", "serviceaccount", "verso")
	k.kubectl("", "create", "secret", "generic", "keys", "--from-literal=S3_ENDPOINT=http://127.0.0.1:0",
		"--from-literal=AWS_ACCESS_KEY_ID="+os.Getenv("AWS_ACCESS_KEY_ID"), "--from-literal=AWS_SECRET_ACCESS_KEY="+os.Getenv("AWS_SECRET_ACCESS_KEY"))
	refusal, _ := k.Kubectl("run", "lax", "--image=none", `--overrides={"spec": {"serviceAccountName": "verso"}}`).CombinedOutput()
	require.Contains(t, string(refusal), `violates PodSecurity "restricted`)

	const files, locked = 80, oddTree + "079"
	stay := []string{"logs/neighbour", "logs/neighbour", oddTree + "live"}
	for i := range files {
		sh.putAndDelete(fmt.Sprintf("%s%03d", oddTree, i))
	}
	sh.putAndDelete(stay[0])
	sh.putObject(stay[2])
	hold := func(status types.ObjectLockLegalHoldStatus) {
		page, err := sh.client.ListObjectVersions(t.Context(), &s3.ListObjectVersionsInput{Bucket: aws.String("bkt"), Prefix: aws.String(locked)})
		require.NoError(t, err)
		_, err = sh.client.PutObjectLegalHold(t.Context(), &s3.PutObjectLegalHoldInput{
			Bucket: aws.String("bkt"), Key: aws.String(locked), VersionId: page.Versions[0].VersionId, LegalHold: &types.ObjectLockLegalHold{Status: status},
		})
		require.NoError(t, err)
	}
	hold(types.ObjectLockLegalHoldStatusOn)

	// Shard 0 is killed once. Shard 1 is evicted twice, which is more than its retries.
	proxy := k.interrupter(os.Getenv("AWS_ENDPOINT_URL"), func(c *container) bool {
		switch before := len(k.exits[c.index()]); {
		case c.index() == "0" && before == 0:
			_ = c.cmd.Process.Kill() // a second request may have come first
		case c.index() == "1" && before < 2 && !c.evicted:
			k.evict(c)
		default:
			return c.evicted
		}
		return true
	})
	manifest := func(flags string) string {
		return sh.run(0, jobLine+"--secret keys --shards 4 --retries 1 "+flags+" -- purge -r --deleted --yes --rate 400", "s3://bkt/"+oddTree).out
	}
	logs := func(job string, flags ...string) string {
		return k.kubectl("", append([]string{"logs", "-l", "job-name=" + job}, flags...)...)
	}

	// An image that is too old for a flag.
	status := k.runJob("old", strings.Replace(manifest("--name old --parallelism 1"), `"--deleted"`, `"--from-the-future"`, 1))
	assert.Equal(t, "Failed PodFailurePolicy", status.End)
	assert.Equal(t, map[string][]int{"0": {2}}, k.exits)
	assert.Contains(t, sh.report(2, logs("old")).errOut, "--from-the-future")
	assert.Len(t, sh.keys(), 2*files+len(stay))

	status = k.runJob("yes", manifest("--name yes --parallelism 2 --env S3_ENDPOINT="+proxy))
	assert.Equal(t, jobStatus{Failed: 2, Completed: "0-2", Lost: "3", End: "Failed FailedIndexes"}, status)
	assert.Equal(t, map[string][]int{"0": {137, 0}, "1": {1, 1, 0}, "2": {0}, "3": {3}}, k.exits)
	assert.LessOrEqual(t, k.most, 2)
	assert.ElementsMatch(t, append([]string{locked, locked}, stay...), sh.keys())
	assert.Error(t, k.Kubectl("logs", "-l", "job-name=yes").Run(), "kubectl stops at the pod that has no log")
	sh.report(3, k.kubectl("", strings.Fields("logs -l job-name=yes --tail=-1 --ignore-errors -n default")...))
	sum := sh.reportJSON(3, logs("yes", "--prefix", "--ignore-errors"))
	assert.Equal(t, []int{0, 1, 2}, sum.Sum.Done)
	assert.Equal(t, []int{3}, sum.Sum.Locked)
	assert.EqualValues(t, 1, sum.Locked.Versions)

	hold(types.ObjectLockLegalHoldStatusOff)
	status = k.runJob("again", manifest("--name again"))
	assert.Equal(t, jobStatus{Completed: "0-3", End: "Complete CompletionsReached"}, status)
	assert.ElementsMatch(t, stay, sh.keys())
	assert.Contains(t, sh.report(0, logs("again")).out, "4 of 4 shards done\nRemoved for good: 1 version and 1 delete marker")
}

// interrupter returns the URL of a proxy for a store. After the store has
// carried out a pod's delete, stop may end that pod, which then gets no answer.
func (k *kubelet) interrupter(store string, stop func(*container) bool) string {
	to, err := url.Parse(store)
	require.NoError(k, err)
	proxy := httputil.NewSingleHostReverseProxy(to)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(resp *http.Response) error {
		req, stopped := resp.Request, make(chan bool, 1)
		if req.Method != http.MethodDelete && !req.URL.Query().Has("delete") {
			return nil
		}
		_, pod, _ := strings.Cut(req.UserAgent(), "app/")
		pod, _, _ = strings.Cut(pod, " ")
		select {
		case k.calls <- func() { stopped <- k.running[pod] != nil && stop(k.running[pod]) }:
		case <-req.Context().Done():
		}
		select {
		case held := <-stopped:
			if held {
				<-req.Context().Done()
			}
		case <-req.Context().Done():
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	k.Cleanup(server.Close)
	return server.URL
}

func (sh *shell) putObject(key string) {
	_, err := sh.client.PutObject(sh.Context(), &s3.PutObjectInput{Bucket: aws.String("bkt"), Key: &key, Body: strings.NewReader("v1")})
	require.NoError(sh, err)
}

func (sh *shell) putAndDelete(key string) {
	sh.putObject(key)
	_, err := sh.client.DeleteObject(sh.Context(), &s3.DeleteObjectInput{Bucket: aws.String("bkt"), Key: &key})
	require.NoError(sh, err)
}
