// Package snapshots makes files in the formats of backup tools, for tests that need no real one.
package snapshots

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
)

const pageSize = 4096

// Etcd returns a file with the header and the trailer of an etcd snapshot, of so many
// pages. The rest is random by the seed, so etcd could not restore it.
func Etcd(pages int, seed byte) []byte {
	db := make([]byte, pages*pageSize, pages*pageSize+sha256.Size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(db[80:])
	order := binary.LittleEndian
	order.PutUint16(db[8:], 4)
	order.PutUint32(db[16:], 0xED0CDAED)
	order.PutUint32(db[20:], 2)
	order.PutUint32(db[24:], pageSize)
	order.PutUint64(db[56:], uint64(pages))
	meta := fnv.New64a()
	meta.Write(db[16:72])
	order.PutUint64(db[72:], meta.Sum64())
	sum := sha256.Sum256(db)
	return append(db, sum[:]...)
}

// Raft returns a snapshot as Vault writes it, or without the seal as Consul does.
func Raft(state string, sealed bool) []byte {
	meta := fmt.Sprintf(`{"Version":1,"ID":"x","Index":7,"Term":2,"Size":%d}`+"\n", len(state))
	sums := fmt.Sprintf("%x  state.bin\n%x  meta.json\n", sha256.Sum256([]byte(state)), sha256.Sum256([]byte(meta)))
	members := []string{"meta.json", meta, "state.bin", state, "SHA256SUMS", sums}
	if sealed {
		members = append(members, "SHA256SUMS.sealed", "sealed")
	}
	return Gzip(Tar(members...))
}

// Gzip compresses data.
func Gzip(data []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

// Tar takes names and contents in turn.
func Tar(members ...string) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for i := 0; i < len(members); i += 2 {
		_ = w.WriteHeader(&tar.Header{Name: members[i], Mode: 0o600, Size: int64(len(members[i+1]))})
		_, _ = w.Write([]byte(members[i+1]))
	}
	_ = w.Close()
	return out.Bytes()
}

// Zip takes names and contents in turn, and writes them as k3s does.
func Zip(members ...string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i := 0; i < len(members); i += 2 {
		member, _ := w.Create(members[i])
		_, _ = member.Write([]byte(members[i+1]))
	}
	_ = w.Close()
	return out.Bytes()
}

// Flip returns data with one bit changed.
func Flip(data []byte, at int) []byte {
	data = bytes.Clone(data)
	data[at] ^= 1
	return data
}
