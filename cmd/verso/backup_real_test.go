package main

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/snapshots"
)

// surviveDamage saves three backups, with 0, 1 and 2 in them, in a MinIO with Object Lock.
// Another client adds a damaged one, and overwrites the third. It returns the file that is then fetched.
func surviveDamage(sh *shell, layout, saveFlags string, keyAt func(time.Time) string, produce func(n int) []string) string {
	bucket := aws.String("bkt")
	for n := range 3 {
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) // names have whole seconds
		sh.run(0, "backup save s3://bkt/d "+layout+saveFlags+" --", produce(n)...)
	}
	keys := sh.keys()
	perBackup := len(keys) / 3
	third := keys[len(keys)-1]
	stored, err := sh.client.GetObject(sh.ctx, &s3.GetObjectInput{Bucket: bucket, Key: &third})
	require.NoError(sh, err)
	whole, err := io.ReadAll(stored.Body)
	require.NoError(sh, err)
	fourth := keyAt(time.Now().Add(time.Second))
	for key, content := range map[string][]byte{third: []byte("pay us"), fourth: snapshots.Flip(whole, len(whole)/2)} {
		_, err = sh.client.PutObject(sh.ctx, &s3.PutObjectInput{Bucket: bucket, Key: &key, Body: bytes.NewReader(content)})
		require.NoError(sh, err)
	}
	if perBackup > 1 {
		sh.putObject(filepath.Dir(fourth) + "/_etcd_backup.meta")
	}
	time.Sleep(time.Second)

	assert.Contains(sh, sh.run(1, "backup verify s3://bkt/d --all "+layout).out, "2 good, 2 damaged")
	sh.run(1, "retain s3://bkt/d --keep-last 1 --yes "+layout)
	assert.NotContains(sh, sh.keys(), keys[0])
	assert.Subset(sh, sh.keys(), keys[perBackup:2*perBackup], "the last good one")

	sh.run(1, "retain s3://bkt/d --keep-within 1d --lock-mode compliance --lock-for 1h --yes "+layout)
	for key, mode := range map[string]types.ObjectLockMode{keys[perBackup]: types.ObjectLockModeCompliance, fourth: ""} {
		head, err := sh.client.HeadObject(sh.ctx, &s3.HeadObjectInput{Bucket: bucket, Key: &key})
		require.NoError(sh, err)
		assert.Equal(sh, mode, head.ObjectLockMode, key)
	}
	assert.Contains(sh, sh.run(0, "backup list s3://bkt/d "+layout).out, "locked in compliance mode")

	file := filepath.Join(sh.TempDir(), "fetched")
	assert.Contains(sh, sh.run(0, "backup fetch s3://bkt/d --unpack "+layout, file).out, "Passed over")
	return file
}

func TestARealEtcdIsRestoredAfterDamage(t *testing.T) {
	etcd := realserver.NewEtcd(t)
	keyAt := func(at time.Time) string { return "d/" + at.UTC().Format(time.RFC3339) + "-000001/etcd.backup.gz" }
	file := surviveDamage(minioShell(t), "--layout etcd-manager", " --etcd-version 3.4.16", keyAt, func(n int) []string {
		etcd.Ctl("put", "n", fmt.Sprint(n))
		return []string{realserver.Program(t, "etcdctl"), "--endpoints", etcd.URL, "snapshot", "save", "{}"}
	})
	assert.Equal(t, "n\n2\n", realserver.RestoreEtcd(t, file).Ctl("get", "n"))
}

func TestARealVaultIsRestoredAfterDamage(t *testing.T) {
	vault := realserver.NewRaftVault(t)
	vault.Run("secrets", "enable", "kv")
	keyAt := func(at time.Time) string { return fmt.Sprintf("d/vault-snapshot-%d.snap", at.UnixNano()) }
	file := surviveDamage(minioShell(t), "--layout vault", "", keyAt, func(n int) []string {
		vault.Run("write", "kv/k", fmt.Sprint("n=", n))
		return vault.Command("operator", "raft", "snapshot", "save", "{}")
	})
	vault.Run("delete", "kv/k")
	vault.Run("operator", "raft", "snapshot", "restore", file)
	assert.Equal(t, "2", vault.Await("read", "-field=n", "kv/k"))
}
