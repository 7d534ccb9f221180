//go:build unix

package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
)

// redirect takes a final "> FILE" or "< FILE" off a command. Input comes through a pipe.
// The caller closes the file, which is nil if there is none.
func redirect(cmd *exec.Cmd) (file *os.File, err error) {
	n := len(cmd.Args)
	switch cmd.Args[n-2] {
	case ">":
		file, err = os.Create(cmd.Args[n-1])
		cmd.Stdout = file
	case "<":
		file, err = os.Open(cmd.Args[n-1])
		cmd.Stdin = struct{ io.Reader }{file}
	default:
		return nil, nil
	}
	cmd.Args = cmd.Args[:n-2]
	return file, err
}

// lineCount counts the lines that are written to it.
type lineCount int

func (c *lineCount) Write(p []byte) (int, error) {
	*c += lineCount(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append((*t)[max(len(*t)-2000, 0):], p...)
	return len(p), nil
}
