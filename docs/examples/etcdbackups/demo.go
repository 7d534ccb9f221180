package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/backup"
	"github.com/versofs/versofs/vfs/retention"
)

const dataFile = "etcd.backup.gz"

// demo runs the steps, and prints what each has done.
type demo struct {
	out      io.Writer
	root     vfs.Path
	snapshot []byte
	lock     bool
}

func (d demo) play(ctx context.Context) error {
	now := time.Now()
	var names []string
	for age := 3; age >= 0; age-- {
		name, err := d.save(ctx, now.AddDate(0, 0, -age), age <= 1)
		if err != nil {
			return err
		}
		names = append(names, name)
	}
	if err := d.saveHalf(ctx); err != nil {
		return err
	}
	if err := d.attack(ctx, names[0], names[3]); err != nil {
		return err
	}
	if err := d.retain(ctx); err != nil {
		return err
	}
	return d.fetch(ctx)
}

func saveOptions() backup.SaveOptions {
	return backup.SaveOptions{Layout: retention.EtcdManagerLayout(), EtcdVersion: "3.4.16"}
}

// save gives a time only to play several days at once. Without one, Save asks the store.
func (d demo) save(ctx context.Context, taken time.Time, recent bool) (name string, _ error) {
	options := saveOptions()
	locked := ""
	if d.lock && recent {
		options.Write = append(options.Write, vfs.WithRetention(vfs.Governance, time.Now().Add(time.Minute)))
		locked = ", and locked for a minute"
	}
	saved, err := backup.Save(ctx, d.root, bytes.NewReader(d.snapshot), options, vfs.WithNow(taken))
	if err != nil {
		return "", err
	}
	fmt.Fprintf(d.out, "Saved %s: %s%s\n", saved.Name, saved.Verdict.Health, locked)
	return saved.Name, nil
}

func (d demo) saveHalf(ctx context.Context) error {
	_, err := backup.Save(ctx, d.root, bytes.NewReader(d.snapshot[:len(d.snapshot)/2]), saveOptions())
	if !errors.Is(err, vfs.ErrDamaged) {
		return errors.Join(errors.New("half a snapshot was not refused"), err)
	}
	fmt.Fprintf(d.out, "\nHalf a snapshot is refused:\n  %v\n", err)
	return nil
}

func (d demo) attack(ctx context.Context, oldest, newest string) error {
	if err := d.root.Join(oldest, dataFile).Remove(ctx); err != nil {
		return err
	}
	if err := d.root.Join(newest, dataFile).WriteFile(ctx, strings.NewReader("pay us")); err != nil {
		return err
	}
	return d.show(ctx, "Somebody removes the oldest snapshot, and overwrites the newest. The store holds:")
}

// retain would lose every good backup, if it went by the names alone.
func (d demo) retain(ctx context.Context) error {
	result, err := retention.Run(ctx, d.root, retention.EtcdManagerLayout(), retention.Policy{Last: 1})
	if !errors.Is(err, vfs.ErrDamaged) {
		return errors.Join(errors.New("retention has not found the damage"), err)
	}
	fmt.Fprintf(d.out, "\nRetention is to keep one backup. It fails after its work:\n  %v\n", err)
	return d.show(ctx, fmt.Sprintf("It has kept the last good one too, and removed %d for good. The store holds:", result.Counts().Removed))
}

func (d demo) fetch(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "etcdbackups-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	options := backup.FetchOptions{Layout: retention.EtcdManagerLayout(), Unpack: true}
	got, err := backup.Fetch(ctx, d.root, filepath.Join(dir, "snapshot.db"), options)
	if err != nil {
		return err
	}
	fmt.Fprintln(d.out)
	for _, passed := range got.Passed {
		fmt.Fprintf(d.out, "Passed over %s: %s\n", passed.Name, passed.Reason)
	}
	fmt.Fprintf(d.out, "Fetched %s: %s, from its history: %t\n", got.Name, got.Verdict.Health, got.FromHistory)
	return nil
}

// show prints every version and delete marker of the snapshots.
func (d demo) show(ctx context.Context, title string) error {
	fmt.Fprintf(d.out, "\n%s\n", title)
	for v, err := range vfs.TreeVersions(ctx, d.root) {
		if err != nil {
			return err
		}
		name, err := vfs.Rel(d.root, v.Path)
		switch {
		case err != nil:
			return err
		case v.Path.Base() != dataFile:
		case v.DeleteMarker:
			fmt.Fprintf(d.out, "  %s  delete marker\n", name)
		case v.Current:
			fmt.Fprintf(d.out, "  %s  %d bytes\n", name, v.Size)
		default:
			fmt.Fprintf(d.out, "  %s  %d bytes, hidden and still paid for\n", name, v.Size)
		}
	}
	return nil
}
