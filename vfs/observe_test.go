package vfs_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func TestAnObserverSeesEachRequestWithinItsOperation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t, tree{"k": {"v1"}})
		f.beforeDelete = func(context.Context, driver.DeleteRequest) error {
			if len(f.deletes) == 1 {
				return errPassing
			}
			return nil
		}
		type parent struct{}
		var ended []string
		ctx := vfs.Observe(t.Context(), func(ctx context.Context, step vfs.Step) (context.Context, func(error)) {
			within, _ := ctx.Value(parent{}).(string)
			name := within + "/" + step.Name
			return context.WithValue(ctx, parent{}, name), func(err error) { ended = append(ended, fmt.Sprint(name, " ", step.URL, " ", err != nil)) }
		})
		require.NoError(t, f.path("k").RemoveAllVersions(ctx))
		_, _ = f.path("k").Stat(ctx)
		assert.Equal(t, []string{
			"/purge/List  false", "/purge/Delete  true", "/purge/Delete  false", "/purge fake://b/k false",
			"/stat/Stat  true", "/stat fake://b/k true",
		}, ended)
	})
}

func TestAnErrorHasItsPartsAsFields(t *testing.T) {
	f := newFake(t, tree{"k": {"m", "v1"}})
	_, err := vfs.PurgeVersion(t.Context(), f.path("k"), "m")
	var failure *vfs.OpError
	require.ErrorAs(t, err, &failure)
	assert.Equal(t, []string{"purge version", "fake://b/k", "WithExposeOlder"}, []string{failure.Op, failure.URL, failure.Option})
	assert.NotContains(t, failure.Err.Error(), "WithExposeOlder")
	assert.EqualError(t, err, "purge version fake://b/k: "+failure.Err.Error()+"; "+failure.Hint)
}
