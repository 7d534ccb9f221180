package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/versofs/versofs/vfs/retention"
)

const maxPlanBytes = 1 << 30

// storedPlan is the library's plan, and where it was made. A file holds one, or an array.
type storedPlan struct {
	// Endpoint is empty if a program has saved the plan.
	Endpoint string `json:"endpoint"`
	retention.Plan
}

func (a *app) stored(t target, plan retention.Plan) storedPlan {
	plan.Root = t.url // JSON would spoil a key that is not UTF-8
	return storedPlan{a.endpointOf(t), plan}
}

// planWriter streams plans into a file that appears whole or not at all. A nil one saves nothing.
type planWriter struct {
	name    string
	array   bool
	pipe    *io.PipeWriter
	written chan error
	plans   int
	bytes   int
}

func newPlanWriter(ctx context.Context, name string, array bool) (*planWriter, error) {
	if name == "" {
		return nil, nil
	}
	earlier, err := openEarlier(name)
	if err != nil {
		return nil, usagef("cannot save the plan as %s: %s", printable(name), reason(err))
	}
	defer earlier.Close()
	if _, err := decodePlans(earlier); err != nil && !errors.Is(err, io.EOF) { // an empty file may go
		return nil, usagef("%s holds something other than a plan; remove it, or give --save-plan another name", printable(name))
	}
	content, pipe := io.Pipe()
	w := &planWriter{name: name, array: array, pipe: pipe, written: make(chan error, 1)}
	go func() {
		err := replaceFile(ctx, name, content)
		content.CloseWithError(err)
		w.written <- err
		close(w.written)
	}()
	return w, nil
}

// add skips a target without backups or a plan. A failure shows in commit.
func (w *planWriter) add(stored storedPlan) {
	if w == nil || len(stored.Decisions) == 0 {
		return
	}
	var text bytes.Buffer
	if w.plans++; w.array && w.plans == 1 {
		text.WriteString("[")
	} else if w.array {
		text.WriteString(",")
	}
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(stored)
	if w.bytes += text.Len(); w.bytes >= maxPlanBytes-10 {
		err = fmt.Errorf("it would be larger than %s; share out the targets with --shard-count", size(maxPlanBytes))
	}
	if err != nil {
		w.pipe.CloseWithError(err)
	}
	_, _ = text.WriteTo(w.pipe)
}

func (w *planWriter) commit() error {
	if w.array || w.plans == 0 {
		_, _ = io.WriteString(w.pipe, "[]\n"[min(w.plans, 1):])
	}
	w.pipe.Close()
	return <-w.written
}

// abandon leaves the file as it was, unless commit came first.
func (w *planWriter) abandon() {
	if w != nil {
		w.pipe.CloseWithError(context.Canceled)
		<-w.written
	}
}

// savePlans keeps the plans that were made even if other targets failed, and passes their error on.
func (a *app) savePlans(ctx context.Context, w *planWriter, err error) error {
	if ctx.Err() != nil || a.out.err != nil || err != nil && w.plans == 0 {
		a.warnf("no plan was saved; if %s exists, it is an earlier one.", printable(w.name))
		return cmp.Or(err, ctx.Err())
	}
	if err := w.commit(); err != nil {
		return failf(kindOther, "the plan was not saved as %s: %s", printable(w.name), reason(err))
	}
	words := []string{"apply", w.name}
	for _, name := range []string{"allow-root", "bypass-governance", "concurrency", "rate"} {
		if a.given(name) {
			words = append(words, "--"+name+"="+a.cmd.Flags().Lookup(name).Value.String())
		}
	}
	a.result.GoAhead = a.commandLine(append(words, "--yes")...)
	a.printf("\nThis was a dry run. The plan for %s is saved. To go ahead:\n  %s", counted(w.plans, "target"), a.result.GoAhead)
	return err
}
