package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// vaultToken is the one that package stores gives its model.
const vaultToken = "token"

func vaultURL(address string) string {
	setEnv("VAULT_TOKEN=" + vaultToken)
	return "vault://" + address + "/secret?tls=false"
}

// plainVault makes the requests that Vault's own client would.
type plainVault struct {
	http  *http.Client
	mount string
}

func connectVault(_ context.Context, address string) (client, error) {
	return plainVault{pooled(), "http://" + address + "/v1/secret/"}, nil
}

type vaultFile struct {
	File []byte `json:"file"`
}

type vaultWrite struct {
	Data    vaultFile      `json:"data"`
	Options map[string]int `json:"options,omitempty"`
}

// vaultReply has the fields of a read and of a listing.
type vaultReply struct {
	Data     vaultFile
	Metadata struct{ Version int }
	Keys     []string
}

func (p plainVault) call(ctx context.Context, method, path string, write *vaultWrite) (vaultReply, error) {
	var body []byte
	if write != nil {
		body, _ = json.Marshal(write) // it has a JSON form
	}
	var reply struct{ Data vaultReply }
	req, err := http.NewRequestWithContext(ctx, method, p.mount+path, bytes.NewReader(body))
	if err != nil {
		return reply.Data, err
	}
	req.Header.Set("X-Vault-Token", vaultToken)
	resp, err := p.http.Do(req) //nolint:bodyclose // readAndClose does
	if err != nil {
		return reply.Data, err
	}
	text, err := readAndClose(resp.Body)
	switch {
	case err != nil, resp.StatusCode == http.StatusNoContent:
	case resp.StatusCode == http.StatusOK:
		err = json.Unmarshal(text, &reply)
	default:
		err = fmt.Errorf("%s %s: %s", method, path, resp.Status)
	}
	return reply.Data, err
}

// stat reads, because Vault tells no size.
func (p plainVault) stat(ctx context.Context, key string) (int64, error) {
	data, err := p.read(ctx, key, 0)
	return int64(len(data)), err
}

func (p plainVault) read(ctx context.Context, key string, _ int) ([]byte, error) {
	secret, err := p.call(ctx, http.MethodGet, "data/"+key, nil)
	return secret.Data.File, err
}

func (p plainVault) put(ctx context.Context, key string, data []byte, options map[string]int) error {
	_, err := p.call(ctx, http.MethodPost, "data/"+key, &vaultWrite{vaultFile{data}, options})
	return err
}

func (p plainVault) write(ctx context.Context, key string, data []byte) error {
	return p.put(ctx, key, data, nil)
}

func (p plainVault) create(ctx context.Context, key string, data []byte) error {
	return p.put(ctx, key, data, map[string]int{"cas": 0})
}

func (p plainVault) writeIf(ctx context.Context, key string, data []byte) error {
	secret, err := p.call(ctx, http.MethodGet, "data/"+key, nil)
	if err != nil {
		return err
	}
	return p.put(ctx, key, data, map[string]int{"cas": secret.Metadata.Version})
}

// copy passes through the client, because Vault has no copy.
func (p plainVault) copy(ctx context.Context, from, to string) error {
	data, err := p.read(ctx, from, 0)
	if err != nil {
		return err
	}
	return p.write(ctx, to, data)
}

func (p plainVault) remove(ctx context.Context, key string) error {
	_, err := p.call(ctx, http.MethodDelete, "data/"+key, nil)
	return err
}

// each calls do for the keys below a folder, and lists on meanwhile.
func (p plainVault) each(ctx context.Context, folder string, do func(key string) error) error {
	return sideBySide(func(calls *errgroup.Group) error {
		var listings errgroup.Group
		var visit func(dir string) error
		visit = func(dir string) error {
			listed, err := p.call(ctx, http.MethodGet, "metadata/"+dir+"?list=true", nil)
			for _, name := range listed.Keys {
				if strings.HasSuffix(name, "/") {
					listings.Go(func() error { return visit(dir + name) })
				} else {
					calls.Go(func() error { return do(dir + name) })
				}
			}
			return err
		}
		listings.Go(func() error { return visit(folder + "/") })
		return listings.Wait()
	})
}

func (p plainVault) list(ctx context.Context, folder string) (int64, error) {
	var total atomic.Int64
	err := p.each(ctx, folder, func(key string) error {
		size, err := p.stat(ctx, key)
		total.Add(size)
		return err
	})
	return total.Load(), err
}

func (p plainVault) removeTree(ctx context.Context, folder string) error {
	return p.each(ctx, folder, func(key string) error { return p.remove(ctx, key) })
}

func (p plainVault) purgeTree(ctx context.Context, folder string) error {
	return p.each(ctx, folder, func(key string) error {
		_, err := p.call(ctx, http.MethodDelete, "metadata/"+key, nil)
		return err
	})
}
