package main

import (
	"bytes"
	"context"
	"os"
	"time"

	"github.com/versofs/versofs/vfs"
)

// stateStore keeps clusters as kops does: each is a folder with a file "config",
// and its instance groups, keys and secrets beside that.
type stateStore struct{ root vfs.Path }

// create fails with an error that os.IsExist accepts if the name is taken.
func (s stateStore) create(ctx context.Context, cluster string, config []byte) error {
	return s.root.Join(cluster, "config").CreateFile(ctx, bytes.NewReader(config))
}

func (s stateStore) write(ctx context.Context, cluster, file string, data []byte) error {
	return s.root.Join(cluster, file).WriteFile(ctx, bytes.NewReader(data))
}

func (s stateStore) read(ctx context.Context, cluster, file string) ([]byte, error) {
	return s.root.Join(cluster, file).ReadFile(ctx)
}

func (s stateStore) clusters(ctx context.Context) ([]string, error) {
	folders, err := s.root.ReadDir(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, folder := range folders {
		// Some stores go on listing a folder whose files are all deleted.
		if _, err := folder.Join("config").Stat(ctx); err == nil {
			names = append(names, folder.Base())
		} else if !os.IsNotExist(err) {
			return nil, err
		}
	}
	return names, nil
}

// remove is soft: the cluster's history stays.
func (s stateStore) remove(ctx context.Context, cluster string) error {
	return s.root.Join(cluster).RemoveAll(ctx)
}

// undelete brings back the files removed since a time, and counts them. Without
// the time it would also bring back a secret that was revoked long ago.
func (s stateStore) undelete(ctx context.Context, cluster string, since time.Time) (int64, error) {
	report, err := vfs.UndeleteTree(ctx, s.root.Join(cluster), vfs.WithDeletedSince(since))
	return report.Restored.Files, err
}

// asOf is the store as it was. The code that reads it is the same.
func (s stateStore) asOf(t time.Time) stateStore { return stateStore{vfs.AsOf(s.root, t)} }
