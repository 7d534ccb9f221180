package stores

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/vfs"
)

func (s *Service) startAzure() {
	s.Azure = aztest.New()
	s.Azure.SetVersioning(!s.setup.Unversioned)
	s.Azure.SetPageSize(s.setup.PageSize)
	if s.setup.Now != nil {
		s.Azure.SetClock(s.setup.Now)
	}
	if s.setup.Clients.Azure == nil {
		s.setup.Clients.Azure = aztest.NewClient(s.httpClient(aztest.Transport(s.Azure)))
	}
}

// azureContainer shares its versioning with the account's other containers.
func (s *Service) azureContainer(bucket string) Store {
	server := s.Azure
	server.SetContainer(bucket, aztest.Settings{VersionLocks: s.setup.Locks})
	versions := azfs.WithVersions()
	if s.setup.Plain {
		versions = nil
	}
	prefix := "/" + aztest.Account + "/" + bucket + "/"
	return Store{
		Root:    azfs.New(s.setup.Clients.Azure, bucket, versions),
		Handler: server,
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
