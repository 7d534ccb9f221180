package azfs_test

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

const twoBlocks = 9 << 20

// stores checks that data is the only thing in the container.
func (f *fake) stores(data []byte) {
	f.t.Helper()
	all := f.Dump(f.name)
	f.Len(all, 1)
	f.True(bytes.Equal(data, all[0].Data), "the stored bytes differ")
}

func TestAFailedUploadIsRetriedOnceWithTheSameBytes(t *testing.T) {
	skipIfShort(t)
	for op, c := range map[string]struct{ size, requests int }{"PUT": {100, 2}, "PUT block": {twoBlocks, 3}, "PUT blocklist": {twoBlocks, 2}} {
		t.Run(op, func(t *testing.T) {
			onFake(t, func(f *fake) {
				data := pattern(c.size)
				f.refuse(1, serverBusy, func(o aztest.Op) bool { return strings.TrimSpace("PUT "+o.Comp) == op })
				f.NoError(f.plain.Join("k").WriteFile(f.ctx, bytes.NewReader(data)))
				f.stores(data)
				f.Equal(c.requests, f.sent(op))
			})
		})
	}
}

func TestTheSDKDoesNotRetry(t *testing.T) {
	onFake(t, func(f *fake) {
		f.refuse(-1, internalError, needs(aztest.Read))
		f.ErrorIs(errOf(azfs.BackendOf(f.plain).Stat(f.ctx, driver.StatRequest{Key: "k"})), vfs.ErrTransient)
		f.Equal([]string{"HEAD"}, f.requests)
	})
}

func TestACreateWhoseReplyIsLostSucceeds(t *testing.T) {
	for op, size := range map[string]int{"PUT": 100, "PUT blocklist": twoBlocks} {
		t.Run(op, func(t *testing.T) {
			onFake(t, func(f *fake) {
				data := pattern(size)
				f.onFirst(op, loseReply)
				f.NoError(f.plain.Join("k").CreateFile(f.ctx, bytes.NewReader(data)))
				f.stores(data)
			})
		})
	}
}

func TestBytesDamagedOnTheWayAreSentAgain(t *testing.T) {
	for op, size := range map[string]int{"PUT": 100, "PUT block": 6 << 20} {
		t.Run(op, func(t *testing.T) {
			onFake(t, func(f *fake) {
				f.network = func(r *http.Request, serve func() *http.Response) (*http.Response, error) {
					if opOf(r) == op && f.sent(op) == 1 {
						r.Body = io.NopCloser(bytes.NewReader(make([]byte, size)))
					}
					return serve(), nil
				}
				data := pattern(size)
				f.NoError(f.plain.Join("k").WriteFile(f.ctx, bytes.NewReader(data)))
				f.stores(data)
			})
		})
	}
}

func TestConditionsHoldAtTheCommitOfALargeWrite(t *testing.T) {
	skipIfShort(t)
	for _, when := range []string{"PUT block", "PUT blocklist"} {
		t.Run(when, func(t *testing.T) {
			onFake(t, func(f *fake) {
				p, data := f.plain.Join("k"), make([]byte, 6<<20)
				f.before(when, func() { f.given("k", "v1") })
				f.True(os.IsExist(p.CreateFile(f.ctx, bytes.NewReader(data))))
				info, err := p.Stat(f.ctx)
				f.NoError(err)
				f.before(when, func() { f.given("k", "v2") })
				f.ErrorIs(p.WriteFile(f.ctx, bytes.NewReader(data), vfs.WithIfUnchanged(info)), vfs.ErrConflict)
				f.holds("k=v2", "k~v1")
			})
		})
	}
}

func TestAnotherWritersBlocksNeverGetIntoAFile(t *testing.T) {
	skipIfShort(t)
	onFake(t, func(f *fake) {
		p, data := f.plain.Join("k"), pattern(twoBlocks)
		f.before("PUT blocklist", func() {
			// This writer stages a block, and then fails.
			other := azfs.New(f.client, f.name).Join("k")
			stalled, w := io.Pipe()
			go func() {
				synctest.Wait()
				w.CloseWithError(io.ErrClosedPipe)
			}()
			f.Error(other.WriteFile(f.ctx, io.MultiReader(bytes.NewReader(make([]byte, twoBlocks)), stalled)))
		})
		f.NoError(p.WriteFile(f.ctx, bytes.NewReader(data)))
		f.stores(data)
	})
}

func TestARefusedBlockEndsTheUpload(t *testing.T) {
	skipIfShort(t)
	onFake(t, func(f *fake) {
		f.Deny(aztest.Write)
		f.ErrorIs(f.plain.Join("k").WriteFile(f.ctx, zeros{}), fs.ErrPermission)
		f.Zero(f.sent("PUT blocklist"))
	})
}

func TestAnEncryptionScopeReachesSmallAndLargeFiles(t *testing.T) {
	onFake(t, func(f *fake) {
		for _, size := range []int{1, 6 << 20} {
			f.NoError(f.plain.Join("k").WriteFile(f.ctx, bytes.NewReader(make([]byte, size)), vfs.WithEncryption(), vfs.WithKMSKey("mine")))
			f.Equal("mine", value(f.properties("k").EncryptionScope))
		}
	})
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// BenchmarkLargeWrite shows that memory does not grow with a file's size: the
// server discards the data, and B/op is all that a write allocates.
func BenchmarkLargeWrite(b *testing.B) {
	discard := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusCreated)
	})
	p := azfs.New(aztest.NewClient(&http.Client{Transport: aztest.Transport(discard)}), "state").Join("k")
	for _, size := range []int64{64 << 20, 1 << 30} {
		b.Run(fmt.Sprintf("%dMiB", size>>20), func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(size)
			for b.Loop() {
				require.NoError(b, p.WriteFile(b.Context(), io.LimitReader(zeros{}, size)))
			}
		})
	}
}
