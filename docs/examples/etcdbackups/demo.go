package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/versofs/versofs/vfs"
)

// demo runs the steps, and prints what the store holds after each.
type demo struct {
	out      io.Writer
	store    backupStore
	snapshot string
	lock     bool
}

func (d demo) play(ctx context.Context) error {
	names, err := d.addBackups(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(d.out, "Wrote %d backups to %s.\n", len(names), d.store.root)

	if err := d.store.hide(ctx, names[0]); err != nil {
		return err
	}
	if err := d.show(ctx, "After Remove on the oldest backup's files, the store holds of it:", names[0]); err != nil {
		return err
	}

	if err := d.store.remove(ctx, names[0]); err != nil {
		return err
	}
	if err := d.show(ctx, "After RemoveAllVersions on them:", names[0]); err != nil {
		return err
	}

	if d.lock {
		err = d.meetALock(ctx, names[1])
	} else {
		fmt.Fprintln(d.out, "\nTo see a locked version too, give -lock and a bucket with Object Lock.")
	}
	if err != nil {
		return err
	}

	result, err := d.store.cleanUp(ctx)
	if err != nil {
		return err
	}
	if err := d.show(ctx, fmt.Sprintf("One call of retention.Run removed the %d expired backups for good. The store holds:", len(result.Removals))); err != nil {
		return err
	}
	return d.loadNewest(ctx)
}

// addBackups adds three backups that are too old for etcd-manager's rule, and a new one.
func (d demo) addBackups(ctx context.Context) (names []string, err error) {
	now := time.Now()
	for i, taken := range []time.Time{now.AddDate(-3, 0, -2), now.AddDate(-3, 0, -1), now.AddDate(-3, 0, 0), now} {
		snapshot := io.NopCloser(strings.NewReader(strings.Repeat("not really etcd ", 4096)))
		if d.snapshot != "" {
			if snapshot, err = os.Open(d.snapshot); err != nil {
				return nil, err
			}
		}
		name, err := d.store.add(ctx, snapshot, backupInfo{EtcdVersion: "3.5.0", Timestamp: taken.Unix()}, i+1)
		if err = errors.Join(err, snapshot.Close()); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, nil
}

func (d demo) meetALock(ctx context.Context, name string) (err error) {
	data := d.store.root.Join(name, dataFile)
	if err := vfs.SetLegalHold(ctx, data, "", true); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, vfs.SetLegalHold(ctx, data, "", false)) }()

	var locked *vfs.LockedError
	if err := d.store.remove(ctx, name); !errors.As(err, &locked) {
		return errors.Join(errors.New("the hold did not protect the backup"), err)
	}
	return d.show(ctx, fmt.Sprintf("With a legal hold on the next backup, RemoveAllVersions says:\n  %v\nand the store holds of it:", locked), name)
}

func (d demo) loadNewest(ctx context.Context) error {
	names, err := d.store.list(ctx)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return errors.New("no backup is left")
	}
	if err := d.store.load(ctx, names[len(names)-1], io.Discard); err != nil {
		return err
	}
	fmt.Fprintln(d.out, "\nThe newest backup reads back whole.")
	return nil
}

// show prints every version and delete marker of one backup, or of all.
func (d demo) show(ctx context.Context, title string, backup ...string) error {
	fmt.Fprintf(d.out, "\n%s\n", title)
	tree, count := d.store.root, 0
	if len(backup) > 0 {
		tree = tree.Join(backup...)
	}
	for v, err := range vfs.TreeVersions(ctx, tree) {
		if err != nil {
			return err
		}
		name, err := vfs.Rel(d.store.root, v.Path)
		if err != nil {
			return err
		}
		switch count++; {
		case v.DeleteMarker:
			fmt.Fprintf(d.out, "  %-46s delete marker\n", name)
		case v.Current:
			fmt.Fprintf(d.out, "  %-46s %d bytes\n", name, v.Size)
		default:
			fmt.Fprintf(d.out, "  %-46s %d bytes, hidden and still paid for\n", name, v.Size)
		}
	}
	if count == 0 {
		fmt.Fprintln(d.out, "  nothing")
	}
	return nil
}
