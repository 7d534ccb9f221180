//go:build unix

package main

import (
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/vfs"
)

// figurePrefix starts a line of stderr that goes into the table.
const figurePrefix = "figure: "

// callLibrary is the program "library" of a command: one use of the library, in a process of its own.
func callLibrary(ctx context.Context, name, url string) error {
	if name == "walkdir-os" {
		return walkDir(os.DirFS(url))
	}
	mux := new(vfs.Mux)
	defer mux.Close()
	s3fs.Register(mux)
	localfs.Register(mux)
	p, err := mux.Open(ctx, url)
	if err != nil {
		return err
	}
	call, ok := map[string]func(context.Context, vfs.Path) error{
		"open": printFile, "walk": printTree, "unzip": unzip, "create": create, "write-if": writeIf, "write-memory": writeMemory,
		"walkdir": func(ctx context.Context, p vfs.Path) error { return walkDir(vfs.FS(ctx, p)) },
	}[name]
	if !ok {
		return fmt.Errorf("no call is named %q", name)
	}
	return call(ctx, p)
}

func printFile(ctx context.Context, p vfs.Path) error {
	f, err := p.Open(ctx)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(os.Stdout, f)
	return err
}

func printTree(ctx context.Context, p vfs.Path) error {
	out := bufio.NewWriter(os.Stdout)
	defer out.Flush()
	return vfs.Walk(ctx, p, func(file vfs.Path, _ vfs.Info) error {
		_, err := fmt.Fprintln(out, vfs.Key(file))
		return err
	})
}

// walkDir walks so often that the start of the process hardly counts.
func walkDir(fsys fs.FS) error {
	const walks = 10
	began := time.Now()
	for range walks {
		if err := fs.WalkDir(fsys, ".", func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return err
		}
	}
	fmt.Fprintf(os.Stderr, "%s%d ms a walk\n", figurePrefix, time.Since(began).Milliseconds()/walks)
	return nil
}

func unzip(ctx context.Context, p vfs.Path) error {
	f, err := vfs.FS(ctx, p).Open("a.zip")
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	packed, err := zip.NewReader(f.(io.ReaderAt), info.Size())
	if err != nil {
		return err
	}
	for _, member := range packed.File {
		if _, err := fs.ReadFile(packed, member.Name); err != nil {
			return err
		}
	}
	return nil
}

func create(ctx context.Context, p vfs.Path) error {
	for i := range 100 {
		if err := p.Join(fmt.Sprint(i)).CreateFile(ctx, strings.NewReader("x")); err != nil {
			return err
		}
	}
	return nil
}

func writeIf(ctx context.Context, p vfs.Path) error {
	file := p.Join("state")
	if err := file.WriteFile(ctx, strings.NewReader("first")); err != nil {
		return err
	}
	for i := range 100 {
		info, err := file.Stat(ctx)
		if err != nil {
			return err
		}
		if err := file.WriteFile(ctx, strings.NewReader(fmt.Sprint(i)), vfs.WithIfUnchanged(info)); err != nil {
			return err
		}
	}
	return nil
}

func writeMemory(ctx context.Context, p vfs.Path) error {
	const writes = 20
	data := noise(4 << 20)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range writes {
		if err := p.Join("data").WriteFile(ctx, bytes.NewReader(data)); err != nil {
			return err
		}
	}
	runtime.ReadMemStats(&after)
	fmt.Fprintf(os.Stderr, "%s%.2f MB allocated a write\n", figurePrefix, float64(after.TotalAlloc-before.TotalAlloc)/writes/1e6)
	return nil
}
