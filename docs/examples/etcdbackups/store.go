package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

const (
	dataFile = "etcd.backup.gz"
	metaFile = "_etcd_backup.meta"
)

// backupStore keeps backups as etcd-manager does: a folder for each, which is
// complete once it has its meta file.
type backupStore struct{ root vfs.Path }

type backupInfo struct {
	EtcdVersion string `json:"etcdVersion"`
	Timestamp   int64  `json:"timestamp,string"`
}

// add compresses a snapshot into a new backup, and returns the backup's name.
func (s backupStore) add(ctx context.Context, snapshot io.Reader, info backupInfo, sequence int) (string, error) {
	name := fmt.Sprintf("%s-%06d", time.Unix(info.Timestamp, 0).UTC().Format(time.RFC3339), sequence)
	compressed, w := io.Pipe()
	defer compressed.Close()
	go func() {
		zw := gzip.NewWriter(w)
		_, err := io.Copy(zw, snapshot)
		w.CloseWithError(errors.Join(err, zw.Close()))
	}()
	if err := s.root.Join(name, dataFile).CreateFile(ctx, compressed); err != nil {
		return "", err
	}
	meta, err := json.Marshal(info)
	if err != nil {
		return "", err
	}
	return name, s.root.Join(name, metaFile).CreateFile(ctx, bytes.NewReader(meta))
}

// list returns the names of the complete backups, oldest first.
func (s backupStore) list(ctx context.Context) (names []string, err error) {
	err = vfs.Walk(ctx, s.root, func(p vfs.Path, _ vfs.Info) error {
		rel, err := vfs.Rel(s.root, p)
		if p.Base() == metaFile && len(rel) > len(metaFile) {
			names = append(names, rel[:len(rel)-len("/"+metaFile)])
		}
		return err
	})
	return names, err
}

// load writes a backup's snapshot to w.
func (s backupStore) load(ctx context.Context, name string, w io.Writer) error {
	file, err := s.root.Join(name, dataFile).Open(ctx)
	if err != nil {
		return err
	}
	defer file.Close()
	zr, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, zr)
	return err
}

// hide removes a backup the usual way, which frees nothing in a versioned bucket.
func (s backupStore) hide(ctx context.Context, name string) error {
	return errors.Join(s.root.Join(name, dataFile).Remove(ctx), s.root.Join(name, metaFile).Remove(ctx))
}

// remove deletes a backup for good. The meta file goes last, so that a backup
// whose data cannot be deleted is still listed, and tried again.
func (s backupStore) remove(ctx context.Context, name string) error {
	for _, file := range []string{dataFile, metaFile} {
		if err := s.root.Join(name, file).RemoveAllVersions(ctx); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// cleanUp deletes, for good, the backups that etcd-manager's rule does not keep.
func (s backupStore) cleanUp(ctx context.Context) (retention.Result, error) {
	policy, err := retention.EtcdManagerPolicy(os.Getenv)
	if err != nil {
		return retention.Result{}, err
	}
	return retention.Run(ctx, s.root, retention.EtcdManagerLayout(), policy, vfs.WithVerify(vfs.VerifyNone))
}
