package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/cmd/verso/internal/writing"
	"github.com/versofs/versofs/vfs"
)

// Put is verso put.
var Put = cli.Command{
	Use:   "put FILE|- URL",
	Short: "Write a file",
	Long: `Write a local file, or with - the standard input, to the URL. Readers see the
old content or all of the new, never a part. If the URL ends in a slash, FILE
goes into that folder under the same name. If a program writes to FILE while it
is read, nothing is stored.

A pipe does not tell whether the program that fed it failed. So empty input is
refused, and a pipe needs --yes to replace a file that no history would keep.

` + writing.Help,
	Example: `  verso put config.yaml s3://bucket/cluster/
  pg_dump shop > shop.sql && verso put shop.sql s3://bucket/dumps/ --if-absent
  verso put audit.log s3://bucket/ --tag team=ops --lock-mode governance --lock-for 30d`,
	SuggestFor: []string{"upload", "write"},
	Args:       []string{"a FILE (or -)", "a URL"},
	New:        func() cli.Work { return new(put) },
	Details:    func() result.Details { return new(wrote) },
}

// heldInput is how much of the input is held, so that it can be sent a second way.
const heldInput = 5 << 20

type put struct {
	to          destination
	contentType string
	ifAbsent    bool
	pace        cli.Pace

	from input
}

func (w *put) Flags(f *cli.Flags) {
	f.Var(cli.Text(&w.contentType), "content-type", "store this media `TYPE` with the file (default that of the extension of FILE)")
	f.Bool(&w.ifAbsent, "if-absent", "fail if the file exists")
	w.pace.AddBandwidth(f)
	w.to.add(f, "write the file although the input is empty")
}

func (w *put) Check(ctx context.Context, e *cli.Env) (err error) {
	name := e.Flags.Args[0]
	if w.from, err = openInput(e, name); err != nil {
		return err
	}
	base := ""
	if name != "-" && w.from.isFile() { // a pipe's name, such as /dev/fd/63, is no file's
		base = filepath.Base(name)
	}
	if err := w.to.open(ctx, e, base); err != nil {
		return err
	}
	if err := w.to.refuseFolderName(ctx); err != nil {
		return err
	}
	if w.contentType == "" && w.to.KeepsTypes() {
		w.contentType = vfs.TypeByName(name)
	}
	w.to.options = append(w.to.options, vfs.WithContentType(w.contentType))
	w.to.Path, err = w.from.keepAccess(ctx, w.to.Path)
	return err
}

func (w *put) Run(ctx context.Context, e *cli.Env) error {
	ctx, _, err := e.ShareBudget(ctx, w.pace)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	counter := &countingReader{r: w.from.interruptible(ctx)}
	defer e.Out.Watch(false, func(elapsed time.Duration) string {
		n := counter.n.Load()
		return fmt.Sprintf("%s read, %s/s", ui.Size(n), ui.Size(int64(float64(n)/elapsed.Seconds())))
	})()
	write := w.writeStream
	if w.from.isFile() {
		write = w.writeFile
	}
	if err := write(ctx, counter); err != nil {
		return err
	}
	e.Result.Details = &wrote{Written: counter.n.Load()}
	return nil
}

func errEmptyInput() error {
	return cli.Refuse(cli.GuardEmptyInput, "the input is empty, as a program that failed would leave it")
}

// writeFile lets the library see the file, so that it notices a change.
func (w *put) writeFile(ctx context.Context, data *countingReader) error {
	file := &countedFile{File: w.from.file, data: data, allowEmpty: w.to.allowEmpty}
	err := w.write(ctx, file)
	if file.empty {
		return errEmptyInput()
	}
	return err
}

func (w *put) writeStream(ctx context.Context, data *countingReader) error {
	head, err := io.ReadAll(io.LimitReader(data, heldInput))
	if err != nil {
		return fmt.Errorf("reading the input: %w", err)
	}
	if len(head) == 0 && !w.to.allowEmpty {
		return errEmptyInput()
	}
	body := io.MultiReader(bytes.NewReader(head), data)
	if w.ifAbsent || w.to.yes {
		return w.write(ctx, body)
	}
	return w.writePiped(ctx, head, body)
}

func (w *put) write(ctx context.Context, body io.Reader) error {
	if !w.ifAbsent {
		return w.to.WriteFile(ctx, body, w.to.options...)
	}
	err := w.to.CreateFile(ctx, body, w.to.options...)
	if errors.Is(err, fs.ErrExist) {
		return result.Failf(result.KindConflict, "%s exists; leave out --if-absent to replace it", w.to.URL)
	}
	return err
}

// writePiped writes body, which starts with head, unless that would replace a file for good.
func (w *put) writePiped(ctx context.Context, head []byte, body io.Reader) error {
	t := w.to.Target
	kept, unknown := vfs.SurvivesWrite(ctx, t.Path)
	if kept {
		return t.WriteFile(ctx, body, w.to.options...)
	}
	refusal := t.RefuseLoss(unknown, "replacing it from a pipe")
	if !cli.IsRefusal(refusal, cli.GuardLoss) {
		return refusal
	}
	_, statErr := t.Stat(ctx)
	if statErr == nil || hasNullVersion(ctx, t) {
		return refusal
	}
	// The name is new, or the caller may not look. A condition keeps it so.
	switch err := t.CreateFile(ctx, body, w.to.options...); {
	case errors.Is(err, fs.ErrExist):
		return refusal
	case !errors.Is(err, errors.ErrUnsupported):
		return err
	case len(head) < heldInput && errors.Is(statErr, fs.ErrNotExist):
		// The store takes no condition, so the look just before has to do.
		return t.WriteFile(ctx, bytes.NewReader(head), w.to.options...)
	default:
		return result.Failf(result.KindUnsupported, "%s; the store may take no condition on a write, and --yes sends none", cli.Sentence(err))
	}
}

// hasNullVersion reports whether a file has data that a write would replace while
// versioning is suspended, even though the file is deleted.
func hasNullVersion(ctx context.Context, t cli.Target) bool {
	for v := range vfs.Versions(ctx, t.Path) {
		if v.ID == vfs.NullVersion && !v.DeleteMarker {
			return true
		}
	}
	return false
}

type wrote struct {
	Written int64 `json:"written"`
}

func (d *wrote) Print(p *ui.Printer, r *result.Result) {
	p.Printf("Wrote %s to %s", ui.Size(d.Written), r.URL)
}
