package gcsfs

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// Before 1.56, fake-gcs-server answers the delete of any generation by removing
// the live object, and calls that a success.

var errIgnoresGenerations = errs.Hint(
	errs.New(errors.ErrUnsupported, "the server ignores the generation in a delete, and removes the live object instead"),
	"use fake-gcs-server 1.56 or later")

// generationCheck is what is known of whether a server goes by generations.
type generationCheck struct {
	asked, ignores atomic.Bool
	// destroysOld and destroysLive say that such a generation has been seen to go for good.
	destroysOld, destroysLive atomic.Bool
}

// notice takes the refusal of a missing object. Up to 1.54, that gives the
// emulator away before it has done harm: the reason of GCS is "notFound".
func (g *generationCheck) notice(a answer) {
	if a.code != http.StatusNotFound && a.code != http.StatusForbidden {
		return
	}
	if a.reason == "Not Found" {
		g.ignores.Store(true)
	}
	g.asked.Store(true)
}

func (g *generationCheck) proven(e driver.Entry) bool {
	return g.destroysOld.Load() || (e.Current && g.destroysLive.Load())
}

func (g *generationCheck) prove(e driver.Entry) {
	if e.Current {
		g.destroysLive.Store(true)
	} else {
		g.destroysOld.Store(true)
	}
}

// mayBeEmulated is true of a caller's client too, which does not tell its endpoint.
func (b *backend) mayBeEmulated() bool { return b.own == nil || b.emulated }

// deleteWarily deletes generations on a server that has yet to show that it can.
func (b *backend) deleteWarily(ctx context.Context, req driver.DeleteRequest) ([]driver.DeleteResult, error) {
	g := b.generations
	old := slices.IndexFunc(req.Entries, func(e driver.Entry) bool { return !e.Current })
	if old >= 0 && !g.asked.Load() {
		if _, err := b.provokeRefusal(ctx, req.Entries[old].Key); err != nil {
			return nil, err
		}
	}
	if old >= 0 && g.ignores.Load() {
		// A batch is then sent again one by one, so its live generations still go.
		return slices.Repeat([]driver.DeleteResult{{Err: errIgnoresGenerations}}, len(req.Entries)), nil
	}
	results, err := b.delete(ctx, req)
	var inconclusive bool
	for i, e := range req.Entries[:len(results)] {
		switch {
		case results[i].Err != nil || g.proven(e):
		case inconclusive:
			results[i].Unconfirmed = true
		default:
			results[i] = b.checkDestroyed(ctx, e)
			inconclusive = results[i].Unconfirmed
		}
	}
	return results, err
}

// checkDestroyed looks for a generation that the server has called deleted.
func (b *backend) checkDestroyed(ctx context.Context, e driver.Entry) driver.DeleteResult {
	o, _, err := b.target(driver.DeleteRequest{Permanent: true}, e)
	if err == nil {
		_, err = send(ctx, b, request{name: "objects.get", key: e.Key, needs: permGet, notFound: fs.ErrNotExist}, o.Attrs)
	}
	// The emulator denies nothing.
	denied := errors.Is(err, fs.ErrPermission) && !retry.Retryable(err)
	switch {
	case err == nil:
		b.generations.ignores.Store(true)
		return driver.DeleteResult{Err: errs.New(nil, "the generation is still stored, and the file may now be deleted: %s", errs.Describe(errIgnoresGenerations))}
	case errs.IsNotExist(err), denied:
		b.generations.prove(e)
		return driver.DeleteResult{}
	}
	return driver.DeleteResult{Unconfirmed: true}
}
