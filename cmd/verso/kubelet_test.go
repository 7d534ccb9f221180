//go:build unix

package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/versofs/versofs/internal/testenv/realserver"
)

const namespace = "/api/v1/namespaces/default"

// kubelet stands in for the scheduler and for a node. It runs a pod's container
// as a process, reports how that ended, and serves its log.
type kubelet struct {
	*testing.T
	*realserver.Cluster
	dir     string
	running map[string]*container
	ended   chan *container
	// calls are run by the test's goroutine.
	calls chan func()
	// exits has, for each index, the exit statuses of its pods. most is the most that ran at once.
	exits map[string][]int
	most  int
}

type container struct {
	pod     podSpec
	cmd     *exec.Cmd
	evicted bool
}

func (c *container) index() string {
	return c.pod.Metadata.Annotations["batch.kubernetes.io/job-completion-index"]
}

func newKubelet(t *testing.T) *kubelet {
	k := &kubelet{
		T: t, Cluster: realserver.Kubernetes(t), dir: t.TempDir(),
		running: map[string]*container{}, ended: make(chan *container, 64), calls: make(chan func()),
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/containerLogs/{namespace}/{pod}/verso", func(w http.ResponseWriter, r *http.Request) {
		log, err := os.ReadFile(filepath.Join(k.dir, r.PathValue("pod"), "log"))
		if err != nil {
			http.Error(w, "the container is terminated", http.StatusBadRequest)
			return
		}
		lines := len(log)
		_, _ = fmt.Sscan(r.FormValue("tailLines"), &lines) // it may be absent
		fmt.Fprint(w, tail(lines, string(log)))
	})
	logs := httptest.NewTLSServer(mux)
	t.Cleanup(logs.Close)
	k.api("POST", "/api/v1/nodes", fmt.Sprintf(`{"metadata": {"name": "node"}, "status": {
		"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}], "daemonEndpoints": {"kubeletEndpoint": {"Port": %d}}}}`,
		logs.Listener.Addr().(*net.TCPAddr).Port), nil)
	return k
}

func (k *kubelet) kubectl(stdin string, args ...string) string {
	k.Helper()
	var errOut strings.Builder
	cmd := k.Kubectl(args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &errOut
	out, err := cmd.Output()
	require.NoError(k, err, "kubectl %q: %s", args, &errOut)
	require.Empty(k, errOut.String(), "kubectl's warnings")
	return string(out)
}

func (k *kubelet) api(method, path, body string, reply any) {
	k.Helper()
	req, err := http.NewRequestWithContext(k.Context(), method, k.URL+path, strings.NewReader(body))
	require.NoError(k, err)
	req.Header.Set("Accept", "application/yaml")
	if req.Header.Set("Content-Type", "application/json"); method == "PATCH" {
		req.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	}
	resp, err := k.Do(req)
	require.NoError(k, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(k, err)
	require.Less(k, resp.StatusCode, 300, "%s %s: %s", method, path, text)
	if reply != nil {
		require.NoError(k, yaml.NewDecoder(bytes.NewReader(text)).Decode(reply))
	}
}

type jobStatus struct {
	Failed     int
	Completed  string `yaml:"completedIndexes"`
	Lost       string `yaml:"failedIndexes"`
	Conditions []struct{ Type, Reason string }
	// End is the last condition's type and reason.
	End string `yaml:"-"`
}

// runJob creates a Job, and runs its pods until the controller has ended it.
func (k *kubelet) runJob(name, manifest string) jobStatus {
	k.kubectl(manifest, "create", "--validate=strict", "-f", "-")
	k.exits, k.most = map[string][]int{}, 0
	poll := time.NewTicker(200 * time.Millisecond)
	defer poll.Stop()
	for giveUp := time.After(10 * time.Minute); ; {
		select {
		case call := <-k.calls:
			call()
		case c := <-k.ended:
			k.finish(c)
		case <-giveUp:
			k.Fatalf("the Job has not ended:\n%s", k.kubectl("", "describe", "job", name))
		case <-poll.C:
			var pods struct{ Items []podSpec }
			k.api("GET", namespace+"/pods?fieldSelector=spec.nodeName=", "", &pods)
			for _, pod := range pods.Items {
				k.start(pod)
			}
			var job struct{ Status jobStatus }
			k.api("GET", "/apis/batch/v1/namespaces/default/jobs/"+name, "", &job)
			for _, c := range job.Status.Conditions {
				if c.Type == "Complete" || c.Type == "Failed" {
					job.Status.Conditions, job.Status.End = nil, c.Type+" "+c.Reason
					return job.Status
				}
			}
		}
	}
}

func (k *kubelet) start(pod podSpec) {
	name := pod.Metadata.Name
	k.api("POST", namespace+"/pods/"+name+"/binding", fmt.Sprintf(`{"metadata": {"name": %q}, "target": {"name": "node"}}`, name), nil)
	k.api("PATCH", namespace+"/pods/"+name+"/status", `{"status": {"phase": "Running"}}`, nil)
	// The SDK's User-Agent then tells the store which pod is asking.
	env := map[string]string{asCommand: "1", "AWS_EC2_METADATA_DISABLED": "true", "AWS_SDK_UA_APP_ID": name}
	for _, from := range pod.Spec.Containers[0].EnvFrom {
		var secret struct{ Data map[string]string }
		k.api("GET", namespace+"/secrets/"+from.Secret.Name, "", &secret)
		for key, encoded := range secret.Data {
			value, err := base64.StdEncoding.DecodeString(encoded)
			require.NoError(k, err)
			env[key] = string(value)
		}
	}
	dir := filepath.Join(k.dir, name)
	c := &container{pod: pod, cmd: exec.CommandContext(k.Context(), os.Args[0], pod.prepare(k.T, dir, env)...)}
	for key, value := range env {
		c.cmd.Env = append(c.cmd.Env, key+"="+value)
	}
	c.cmd.Env = append(c.cmd.Env, "HOME="+dir)
	log, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(k, err)
	defer log.Close()
	c.cmd.Stdout, c.cmd.Stderr = log, log
	process, err := realserver.StartProcess(c.cmd)
	require.NoError(k, err)
	k.running[name] = c
	k.most = max(k.most, len(k.running))
	go func() {
		<-process.Done()
		k.ended <- c
	}()
}

// evict does what draining the node would.
func (k *kubelet) evict(c *container) {
	name := c.pod.Metadata.Name
	k.api("POST", namespace+"/pods/"+name+"/eviction", fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, name), nil)
	c.evicted = true
	require.NoError(k, c.cmd.Process.Signal(syscall.SIGTERM))
}

func (k *kubelet) finish(c *container) {
	name, code, phase := c.pod.Metadata.Name, c.cmd.ProcessState.ExitCode(), "Failed"
	if status := c.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		code = 128 + int(status.Signal())
		// The pod stays and its log is gone, as when a node runs short of memory.
		require.NoError(k, os.Remove(filepath.Join(k.dir, name, "log")))
	} else if code == 0 {
		phase = "Succeeded"
	}
	delete(k.running, name)
	k.exits[c.index()] = append(k.exits[c.index()], code)
	k.api("PATCH", namespace+"/pods/"+name+"/status", fmt.Sprintf(
		`{"status": {"phase": %q, "containerStatuses": [{"name": "verso", "state": {"terminated": {"exitCode": %d, "finishedAt": %q}}}]}}`,
		phase, code, time.Now().Format(time.RFC3339)), nil)
	if c.evicted {
		k.api("DELETE", namespace+"/pods/"+name+"?gracePeriodSeconds=0", "", nil)
	}
}
