package retain

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs/retention"
)

const maxPlanBytes = 1 << 30

// checkReplaceable refuses to save a plan over anything else.
func checkReplaceable(name string) error {
	earlier, err := cli.OpenEarlier(name)
	if err != nil {
		return result.Usagef("cannot save the plan as %s: %s", ui.Printable(name), cli.Reason(err))
	}
	defer earlier.Close()
	if _, err := decodePlans(earlier, &planDecoder{skims: true}); err != nil && !errors.Is(err, io.EOF) { // an empty file may go
		return result.Usagef("%s holds something other than a plan; remove it, or give --save-plan another name", ui.Printable(name))
	}
	return nil
}

// planWriter streams plans into a file that appears whole or not at all. It holds one plan, or an array.
type planWriter struct {
	name    string
	array   bool
	pipe    *io.PipeWriter
	written chan error
	plans   int
	bytes   int
}

func newPlanWriter(ctx context.Context, name string, array bool) *planWriter {
	content, pipe := io.Pipe()
	w := &planWriter{name: name, array: array, pipe: pipe, written: make(chan error, 1)}
	go func() {
		err := cli.ReplaceFile(ctx, name, content)
		content.CloseWithError(err)
		w.written <- err
		close(w.written)
	}()
	return w
}

// add leaves any failure for commit to show.
func (w *planWriter) add(t cli.Target, plan retention.Plan) {
	plan.Root = t.URL // JSON would spoil a key that is not UTF-8
	text := bufio.NewWriterSize(w, 64<<10)
	switch {
	case !w.array:
	case w.plans == 0:
		_ = text.WriteByte('[') // Flush has the failure
	default:
		_ = text.WriteByte(',')
	}
	w.plans++
	if err := cmp.Or(encodePlan(text, plan), text.Flush()); err != nil {
		w.pipe.CloseWithError(err)
	}
}

func (w *planWriter) Write(text []byte) (int, error) {
	w.bytes += len(text)
	if w.bytes+len(w.end()) > maxPlanBytes {
		return 0, fmt.Errorf("it would be larger than %s; share out the targets with --shard-count", ui.Size(maxPlanBytes))
	}
	return w.pipe.Write(text)
}

// end is the text that completes the file.
func (w *planWriter) end() string {
	switch {
	case w.plans == 0:
		return "[]\n"
	case w.array:
		return "]\n"
	}
	return ""
}

func (w *planWriter) commit() error {
	_, _ = io.WriteString(w.pipe, w.end()) // the reader has the same failure
	w.pipe.Close()
	return <-w.written
}

// abandon leaves the file as it was, unless commit came first.
func (w *planWriter) abandon() {
	w.pipe.CloseWithError(context.Canceled)
	<-w.written
}

// save keeps the plans that were made even if other targets failed, and passes their error on.
func (w *planWriter) save(ctx context.Context, e *cli.Env, err error) error {
	cutShort := ctx.Err() != nil || e.Out.Err() != nil
	allFailed := err != nil && w.plans == 0
	if cutShort || allFailed {
		e.Note("plan-not-saved", "no plan was saved; if %s exists, it is an earlier one.", ui.Printable(w.name))
		return cmp.Or(err, ctx.Err())
	}
	if err := w.commit(); err != nil {
		return result.Failf(result.KindOther, "the plan was not saved as %s: %s", ui.Printable(w.name), cli.Reason(err))
	}
	if d, ok := e.Result.Details.(*thinned); ok {
		d.saved = "The plan for " + ui.Counted(w.plans, "target") + " is saved."
	}
	e.OfferOther([]string{"apply", w.name}, "allow-root", "bypass-governance", "verify", "verify-command", "concurrency", "rate")
	return err
}
