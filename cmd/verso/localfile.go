package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/localfs"
)

// fileFlag adds a flag for a local file. Its name is made absolute, since a
// go-ahead command may be pasted in another folder.
func fileFlag(cmd *cobra.Command, dst *string, name, usage string) {
	v := &value{kind: "file"}
	v.parse = func(text string) (err error) {
		if *dst, err = localFile(text); err == nil {
			v.texts = []string{*dst}
		}
		return err
	}
	cmd.Flags().Var(v, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)) // the flag is new
}

func localFile(text string) (string, error) {
	if text == "-" || strings.Contains(text, "://") {
		return "", errors.New("give the name of a file on the local disk")
	}
	return filepath.Abs(text)
}

// replaceFile writes a local file atomically.
func replaceFile(ctx context.Context, name string, content io.Reader) error {
	p, err := localfs.Open(ctx, name)
	if err != nil {
		return err
	}
	return p.WriteFile(ctx, content)
}

// openEarlier opens a file that is about to be replaced. A missing one is empty.
func openEarlier(name string) (io.ReadCloser, error) {
	switch info, err := os.Stat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return io.NopCloser(strings.NewReader("")), nil
	case err == nil && !info.Mode().IsRegular():
		return nil, errors.New("it is not a plain file")
	}
	return os.Open(name)
}
