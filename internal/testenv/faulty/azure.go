package faulty

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/vfs"
)

func newAzure(s Setup, g *Gate, c *clients) Server {
	server := aztest.New()
	server.SetVersioning(s.Locks)
	server.SetPageSize(s.PageSize)
	server.SetHook(func(op aztest.Op) *aztest.Error {
		if op.Needs != aztest.Delete && op.Needs != aztest.DeleteVersion {
			return nil
		}
		if r, ok := azureDialect.refusals[g.refuseEntry(op.Name, op.VersionID+op.Snapshot)]; ok {
			return &aztest.Error{Status: r.status, Code: r.code}
		}
		return nil
	})
	c.wire.Store(&wire{gate: g, server: server, dialect: azureDialect})
	return func(bucket string) Store { return azureContainer(s, server, c, bucket) }
}

// azureContainer shares its versioning with the account's other containers.
func azureContainer(s Setup, server *aztest.Server, c *clients, bucket string) Store {
	server.SetContainer(bucket, aztest.Settings{VersionLocks: s.Locks})
	versions := azfs.WithVersions()
	if s.Plain {
		versions = nil
	}
	prefix := "/" + aztest.Account + "/" + bucket + "/"
	return Store{
		Root: azfs.New(c.azure, bucket, versions),
		Dump: func() State {
			dump := State{}
			for _, b := range slices.Backward(server.Dump(bucket)) {
				if b.Snapshot != "" {
					b.Snapshot = "snapshot:" + b.Snapshot // as azfs spells its ID
				}
				dump[b.Name] = append(dump[b.Name], Entry{
					Tag: cmp.Or(b.Snapshot, strconv.FormatInt(b.Created.UnixNano(), 10)), ID: cmp.Or(b.VersionID, b.Snapshot, vfs.NullVersion),
					Data: string(b.Data), Current: b.Current, Snapshot: b.Snapshot != "", Written: b.Created,
					Lock: vfs.Lock{Mode: lockMode(b.PolicyMode), RetainUntil: b.RetainUntil, LegalHold: b.LegalHold},
				})
			}
			return dump
		},
		Put: func(key, data string, lock vfs.Lock) {
			header := http.Header{}
			if lock.LegalHold {
				header.Set("x-ms-legal-hold", "true")
			}
			if lock.Mode != "" {
				header.Set("x-ms-immutability-policy-mode", policyMode(lock.Mode))
				header.Set("x-ms-immutability-policy-until-date", lock.RetainUntil.UTC().Format(http.TimeFormat))
			}
			direct(server, http.MethodPut, prefix+key, "", data, header)
		},
		Remove:        func(key string) { direct(server, http.MethodDelete, prefix+key, "", "", nil) },
		Snapshot:      func(key string) { direct(server, http.MethodPut, prefix+key, "comp=snapshot", "", nil) },
		SetVersioning: server.SetVersioning,
	}
}
