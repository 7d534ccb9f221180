package files

import (
	"context"
	"io"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
)

// Cat is verso cat.
var Cat = cli.Command{
	Use:   "cat URL [--version ID | --at TIME]",
	Short: "Print a file, as it is or as it was",
	Long:  "Write a file's content to the standard output.\n\n" + cli.TimeHelp,
	Example: `  verso cat s3://bucket/config.yaml
  verso cat s3://bucket/config.yaml --at 2h
  verso cat s3://bucket/config.yaml --version 3HL4kqtJlcpXroDT > old.yaml`,
	SuggestFor: []string{"get", "read"},
	Args:       []string{"a URL"},
	New:        func() cli.Work { return new(cat) },
	NoJSON:     true,
}

type cat struct {
	source source
	pace   cli.Pace
}

func (w *cat) Flags(f *cli.Flags) {
	w.source.add(f, "print")
	w.pace.AddBandwidth(f)
}

func (w *cat) Check(ctx context.Context, e *cli.Env) error {
	t, err := e.Open(ctx, e.Flags.Args[0])
	if err != nil {
		return err
	}
	return w.source.check(ctx, e, t, "verso ls shows the files in it")
}

func (w *cat) Run(ctx context.Context, e *cli.Env) error {
	ctx, budget, err := e.ShareBudget(ctx, w.pace)
	if err != nil {
		return err
	}
	file, err := w.source.path.Open(ctx, w.source.version)
	if err != nil {
		return w.source.whyMissing(ctx, e, err)
	}
	defer file.Close()
	// At the end of a pipe, a pager may have the screen.
	if e.Out.ToFile() {
		defer e.WatchTransfer(budget, file.Info().Size)()
	}
	_, err = io.Copy(e.Out, file)
	return err
}
