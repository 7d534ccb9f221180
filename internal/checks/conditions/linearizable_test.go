package conditions

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/internal/testenv/faulty"
	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/s3fs"
)

var seeds = flag.Uint64("seeds", 10, "how many histories to check on each store")

// lossRate is the chance that a change meets a fault.
const lossRate = 0.2

func TestConditionalChangesAreLinearizableWhileRepliesAreLost(t *testing.T) {
	faulty.Prepare()
	for _, setup := range []faulty.Setup{
		{Backend: stores.Memfs}, {Backend: stores.S3}, {Backend: stores.S3, Server: faulty.AWS}, {Backend: stores.GCS}, {Backend: stores.Azure},
	} {
		backend := setup.Backend
		for _, versioned := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s versioned=%t", cmp.Or(setup.Server, backend), versioned), func(t *testing.T) {
				setup.Locks = versioned
				counts := tally{}
				faults := 0
				for seed := range *seeds {
					synctest.Test(t, func(t *testing.T) {
						gate := new(faulty.Gate)
						store := faulty.NewStore(t, setup, gate)
						weather, verbs := conditionsOf(seed, versioned)
						gate.Forecast(seed, weather, nil)
						// A condition on S3 compares only the bytes, as does one on a null version of memfs.
						tellsVersions := backend != stores.S3 && (backend != stores.Memfs || versioned)
						c := &contest{t: t, dir: store.Root, verbs: verbs, sameBytes: tellsVersions}
						c.run(seed, counts)
						faults += len(gate.Met)
					})
				}
				counts.mustShowAContest(t, faults, versioned)
				if versioned {
					assert.Positive(t, counts["restore done"])
					assert.Positive(t, counts["restore refused"])
				}
			})
		}
	}
}

// conditionsOf leaves out the one race of a store without history: nothing shows there that
// a file whose reply was lost has been created and removed, so it is created again.
func conditionsOf(seed uint64, versioned bool) (_ faulty.Weather, verbs []string) {
	weather := faulty.Weather{Kinds: []faulty.Fault{faulty.LostReply, faulty.ErrorAfter, faulty.Reset}, Rate: lossRate, OnlyChanges: true}
	switch {
	case versioned:
		return weather, []string{write, write, copyIn, remove, restore}
	case seed%2 == 0:
		return weather, []string{write, write, copyIn}
	default:
		weather.Kinds = []faulty.Fault{faulty.Reset}
	}
	return weather, []string{write, write, copyIn, remove}
}

// mustShowAContest keeps the checker from being content with answers that say nothing.
func (counts tally) mustShowAContest(t *testing.T, faults int, versioned bool) {
	t.Log(counts, faults, "faults")
	assert.Positive(t, faults)
	assert.Positive(t, counts["write done"])
	assert.Positive(t, counts["write refused"])
	if versioned {
		assert.Zero(t, counts["write unknown"]+counts["copy unknown"], "the history shows what became of each")
	}
}

// lossyWire loses some of the replies to writes.
type lossyWire struct {
	mu   sync.Mutex
	dice *rand.Rand
	lost int
}

func (w *lossyWire) Do(r *http.Request) (*http.Response, error) {
	resp, err := http.DefaultClient.Do(r)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil || r.Method != http.MethodPut || w.dice.Float64() >= lossRate {
		return resp, err
	}
	w.lost++
	_ = resp.Body.Close() // nobody is to hear of it
	return nil, io.ErrUnexpectedEOF
}

func TestConditionalWritesAreLinearizableOnMinIO(t *testing.T) {
	server := realserver.MinIO(t)
	stores.OnRealS3(t, server, "versioned", false)
	stores.PlainOnRealS3(t, server, "plain")
	for _, bucket := range []string{"versioned", "plain"} {
		wire := &lossyWire{dice: rand.New(rand.NewPCG(1, 1))}
		root := s3fs.New(s3client.New(server, func(o *s3.Options) { o.HTTPClient = wire }), bucket)
		counts := tally{}
		for seed := range *seeds/5 + 1 {
			// MinIO ignores the condition of a delete, so two removals can both succeed.
			c := &contest{t: t, dir: root.Join(fmt.Sprint(seed)), verbs: []string{write, write, copyIn}}
			c.run(seed, counts)
		}
		counts.mustShowAContest(t, wire.lost, bucket == "versioned")
	}
}
