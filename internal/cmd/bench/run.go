//go:build unix

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// patience is the limit on a run that has to finish.
const patience = 15 * time.Minute

// result is one run of one tool.
type result struct {
	wall, cpu time.Duration
	peak      int64 // bytes
	stopped   bool
	failed    bool
	output    string
	lines     lineCount
	verdict
}

func (r result) right() bool { return !r.stopped && !r.failed && r.Left == 0 && r.Lost == 0 }

func (r result) cells(base time.Duration) string {
	over, ratio, listings, deletes, requests, state := "", "", "", "", "", "right"
	if r.stopped {
		over = "> "
	}
	if base > 0 {
		ratio = fmt.Sprintf("%s%.1f", over, float64(r.wall)/float64(base))
	}
	if r.Requests > 0 {
		listings, deletes, requests = fmt.Sprint(r.Listings), fmt.Sprint(r.Deletes), fmt.Sprint(r.Requests)
	}
	_, figure, hasFigure := strings.Cut(r.output, figurePrefix)
	switch {
	case r.Lost > 0:
		state = fmt.Sprintf("%d entries lost", r.Lost)
	case r.stopped:
		state = fmt.Sprintf("stopped with %d left", r.Left)
	case r.failed || r.Left > 0:
		state = fmt.Sprintf("failed with %d left", r.Left)
	case hasFigure:
		state = strings.TrimSpace(figure)
	}
	return fmt.Sprintf("%s%.2f s | %s | %.1f s | %d MiB | %s | %s | %s | %s",
		over, r.wall.Seconds(), ratio, r.cpu.Seconds(), r.peak>>20, listings, deletes, requests, state)
}

// run starts a server with the work's bucket, times one command, and asks the
// server what it holds afterwards.
func (s settings) run(ctx context.Context, w work, c command) (r result, err error) {
	self, err := os.Executable()
	if err != nil {
		return r, err
	}
	server := exec.Command(self, "-serve", w.name, "-shrink", fmt.Sprint(s.shrink))
	server.Stderr = os.Stderr
	done, err := server.StdinPipe()
	if err != nil {
		return r, err
	}
	stdout, err := server.StdoutPipe()
	if err != nil {
		return r, err
	}
	if err := server.Start(); err != nil {
		return r, err
	}
	defer func() {
		_ = done.Close()
		if waitErr := server.Wait(); err == nil {
			err = waitErr
		}
	}()
	replies := json.NewDecoder(stdout)
	var at address
	if err := replies.Decode(&at); err != nil {
		return r, fmt.Errorf("starting the server: %w", err)
	}
	first := command{line: w.first}
	if w.again {
		first = c
	}
	if first.line != "" {
		unlimited := s
		unlimited.limit = patience
		if r, err = unlimited.timeCommand(ctx, first, at); err != nil {
			return r, err
		}
		// A line has the server count anew, and reply.
		if _, err := fmt.Fprintln(done); err != nil {
			return r, err
		}
		if err := replies.Decode(&at); err != nil {
			return r, err
		}
	}
	if w.route == toDisk {
		syscall.Sync() // what an earlier run has left unwritten is not this one's work
	}
	if r, err = s.timeShards(ctx, c, at); err != nil {
		return r, err
	}
	if err := done.Close(); err != nil {
		return r, err
	}
	err = replies.Decode(&r.verdict)
	if w.lines > 0 {
		r.Left += max(w.lines-int(r.lines), int(r.lines)-w.lines)
	}
	return r, err
}

func (s settings) timeCommand(ctx context.Context, c command, at address) (result, error) {
	args, limit := strings.Fields(c.line), s.limit
	for i := range args {
		args[i] = strings.NewReplacer("{dir}", at.Dir, "{other}", at.Other, "{home}", s.home).Replace(args[i])
	}
	switch args[0] {
	case "verso":
		args[0] = s.verso
	case "library":
		self, err := os.Executable()
		if err != nil {
			return result{}, err
		}
		args = append([]string{self, "-call"}, args[1:]...)
	}
	if c.isOurs() {
		limit = patience
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cmd := exec.CommandContext(limited, args[0], args[1:]...)
	cmd.Env = append(at.env(), "HOME="+s.home, "PATH="+os.Getenv("PATH"))
	var stderr tail
	cmd.Stderr = &stderr
	var lines lineCount
	cmd.Stdout = &lines
	file, err := redirect(cmd)
	if err != nil {
		return result{}, err
	}
	if file != nil {
		defer file.Close()
	}

	start := time.Now()
	err = cmd.Run()
	if ctx.Err() != nil || cmd.ProcessState == nil {
		return result{}, fmt.Errorf("running %s: %w", args[0], err)
	}
	r := result{wall: time.Since(start), stopped: limited.Err() != nil, failed: err != nil, output: string(stderr), lines: lines}
	r.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		if r.peak = int64(usage.Maxrss); runtime.GOOS != "darwin" { //nolint:unconvert // 32 bits on some systems
			r.peak <<= 10
		}
	}
	return r, nil
}

// env points every tool at the server, and at nothing else.
func (a address) env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + a.URL, "S3_ENDPOINT_URL=" + a.URL, "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=" + a.AccessKey, "AWS_SECRET_ACCESS_KEY=" + a.SecretKey,
		"MC_HOST_x=" + strings.Replace(a.URL, "//", "//"+a.AccessKey+":"+a.SecretKey+"@", 1), "MC_UPDATE=off",
		"RCLONE_CONFIG_X_TYPE=s3", "RCLONE_CONFIG_X_PROVIDER=Other", "RCLONE_CONFIG_X_ENV_AUTH=true", "RCLONE_CONFIG_X_ENDPOINT=" + a.URL,
		"RCLONE_CONFIG_Y_TYPE=s3", "RCLONE_CONFIG_Y_PROVIDER=Other", "RCLONE_CONFIG_Y_ENV_AUTH=true", "RCLONE_CONFIG_Y_ENDPOINT=" + cmp.Or(a.Other, a.URL),
	}
}
