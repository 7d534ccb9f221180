package stores

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/inproc"
	"github.com/versofs/versofs/internal/testenv/vaulttest"
	"github.com/versofs/versofs/vaultfs"
	"github.com/versofs/versofs/vfs"
)

// vaultMount is on a server that is named after it. A key keeps 100 versions.
func (s *Service) vaultMount(name string) Store {
	const token, mount = "token", "secret"
	t := s.t
	server := vaulttest.New(token)
	server.SetMaxVersions(mount, 100)
	root, err := vaultfs.Open(t.Context(), "vault://"+name+".invalid/"+mount,
		vaultfs.WithHTTPClient(s.httpClient(inproc.Transport{Handler: server})),
		vaultfs.WithToken(func(context.Context) (string, error) { return token, nil }))
	require.NoError(t, err)
	send := func(method, key, body string) {
		direct(server, method, "/v1/"+mount+"/data/"+key, "", body, http.Header{"X-Vault-Token": {token}})
	}
	return Store{
		Root:    root,
		Handler: server,
		Dump: func() State {
			dump := State{}
			for key, versions := range server.Dump(mount) {
				for i, v := range slices.Backward(versions) {
					var data []byte
					require.NoError(t, json.Unmarshal(v.Data["file"], &data))
					id := strconv.Itoa(v.Number)
					isNewest := i == len(versions)-1
					dump[key] = append(dump[key], Entry{Tag: id, ID: id, Data: string(data), Current: isNewest && !v.Deleted})
				}
			}
			return dump
		},
		Put: func(key, data string, _ vfs.Lock) {
			body, err := json.Marshal(map[string]map[string][]byte{"data": {"file": []byte(data)}})
			require.NoError(t, err)
			send(http.MethodPost, key, string(body))
		},
		Remove:        func(key string) { send(http.MethodDelete, key, "") },
		SetVersioning: func(bool) {},
	}
}
