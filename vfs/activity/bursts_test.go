package activity

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/timespec"
)

var monday = time.Date(2020, 3, 2, 0, 0, 0, 0, time.UTC)

// past is the times at which different files were overwritten.
type past struct {
	*rand.Rand
	times []time.Time
}

func newPast(seed uint64) *past { return &past{Rand: rand.New(rand.NewPCG(seed, 0))} }

// work overwrites n files at random times, and returns the first and the last.
func (p *past) work(from time.Time, length time.Duration, n int) (first, last time.Time) {
	first = from.Add(length)
	for range n {
		at := from.Add(time.Duration(p.Int64N(int64(length)))).Truncate(time.Second)
		p.times = append(p.times, at)
		if at.Before(first) {
			first = at
		}
		if at.After(last) {
			last = at
		}
	}
	return first, last
}

// days repeats work from nine o'clock, give or take a third of its size.
func (p *past) days(days int, length time.Duration, n int) {
	for day := range days {
		p.work(monday.AddDate(0, 0, day).Add(9*time.Hour), length, n-n/3+p.IntN(2*n/3))
	}
}

func (p *past) log(q Query) Log {
	if q.Location == nil {
		q.Location = time.UTC
	}
	all := newTally(q)
	p.Shuffle(len(p.times), func(i, j int) { p.times[i], p.times[j] = p.times[j], p.times[i] })
	for _, at := range p.times {
		all.add([]change{{at: at, Counts: Counts{Overwritten: 1}, harms: true, hit: true}}, false)
	}
	return all.log()
}

var ordinary = map[string]func(*past){
	"nothing":         func(*past) {},
	"one office day":  func(p *past) { p.days(1, 8*time.Hour, 200) },
	"office days":     func(p *past) { p.days(14, 8*time.Hour, 200) },
	"busy days":       func(p *past) { p.days(7, 8*time.Hour, 3000) },
	"a nightly job":   func(p *past) { p.days(14, time.Minute, 400) },
	"day and night":   func(p *past) { p.work(monday, 6*timespec.Day, 10_000) },
	"in every second": func(p *past) { p.work(monday.Add(-18*time.Hour), 30*time.Hour, 150_000) },
}

func TestOrdinaryWorkIsNoBurst(t *testing.T) {
	for name, work := range ordinary {
		for seed := range uint64(5) {
			p := newPast(seed)
			work(p)
			assert.Empty(t, p.log(Query{}).Bursts, "%s, seed %d", name, seed)
		}
	}
}

func TestAnAttackIsFoundAmidOrdinaryWork(t *testing.T) {
	for name, work := range ordinary {
		for _, length := range []time.Duration{time.Second, time.Minute, 20 * time.Minute} {
			if name == "in every second" && length > time.Minute {
				continue // it is hardly faster than the work around it
			}
			t.Run(fmt.Sprint(name, " ", length), func(t *testing.T) {
				p := newPast(uint64(length))
				work(p)
				first, last := p.work(monday.Add(11*time.Hour), length, 3000)
				bursts := p.log(Query{}).Bursts
				require.Len(t, bursts, 1)
				slack := 3*time.Second + length/10
				assert.WithinRange(t, bursts[0].At, first.Add(-slack), first.Add(-1))
				assert.WithinRange(t, bursts[0].Until, last, last.Add(slack))
				assert.False(t, bursts[0].Rough)
			})
		}
	}
}

func TestASlowAttackOnAQuietTreeIsFound(t *testing.T) {
	p := newPast(1)
	p.days(14, 8*time.Hour, 30)
	first, last := p.work(monday.Add(20*time.Hour), 10*time.Hour, 3000)
	bursts := p.log(Query{}).Bursts
	require.Len(t, bursts, 1)
	assert.True(t, bursts[0].At.Before(first) && !bursts[0].Until.Before(last))
}

func TestBatchesAreOneBurstAndASmallerOneStaysApart(t *testing.T) {
	p := newPast(1)
	for batch := range 5 {
		p.work(monday.Add(time.Duration(batch)*5*time.Second), time.Second, 1000)
	}
	p.work(monday.Add(50*time.Second), time.Second, 177)
	p.work(monday.Add(75*time.Second), time.Second, 3)
	bursts := p.log(Query{}).Bursts
	require.Len(t, bursts, 2)
	assert.Equal(t, Burst{
		At: monday.Add(-time.Second), Until: monday.Add(20 * time.Second),
		Counts: Counts{Overwritten: 5000}, Near: 180, Later: Counts{Overwritten: 180},
	}, bursts[1])
	assert.EqualValues(t, 177, bursts[0].Overwritten)
}

func TestWorkJustBeforeAndAfterAnAttackIsNoPartOfIt(t *testing.T) {
	p := newPast(1)
	p.work(monday, time.Second, 50)
	first, last := p.work(monday.Add(2*time.Second), 10*time.Second, 3000)
	p.work(last.Add(2*time.Second), time.Second, 177)
	bursts := p.log(Query{}).Bursts
	require.Len(t, bursts, 3)
	assert.Equal(t, []time.Time{first.Add(-time.Second), last}, []time.Time{bursts[1].At, bursts[1].Until})
}

func TestARegularJobIsRoutineAlsoWhereTheQueryShowsOneDay(t *testing.T) {
	p := newPast(1)
	p.days(14, time.Minute, 400)
	assert.Len(t, p.log(Query{}).Routine, 14)
	lastDay := p.log(Query{Since: monday.AddDate(0, 0, 13)})
	assert.Empty(t, lastDay.Bursts)
	assert.Len(t, lastDay.Routine, 1)
}

func TestOldChangesAreKeptCoarselyUntilAQueryAsksForThem(t *testing.T) {
	p := newPast(1)
	first, last := p.work(monday.Add(10*time.Second), 30*time.Second, 3000)
	p.work(monday.Add(time.Hour), 400*timespec.Day, 4*maxCells)

	all := newTally(Query{Location: time.UTC})
	for _, at := range p.times {
		all.add([]change{{at: at, Counts: Counts{New: 1}}}, false)
	}
	assert.Less(t, all.shown.count(), 2*maxCells+400*24)

	whole := p.log(Query{Step: time.Second})
	assert.Equal(t, whole, p.log(Query{Step: time.Second}), "in another order")
	assert.Equal(t, time.Hour, whole.Step)
	assert.EqualValues(t, len(p.times), whole.Total.Overwritten)
	require.Len(t, whole.Bursts, 1)
	assert.True(t, whole.Bursts[0].Rough)

	exact := p.log(Query{Until: monday.Add(time.Minute)}).Bursts
	require.Len(t, exact, 1)
	assert.Equal(t, []any{first.Add(-time.Second), last, false}, []any{exact[0].At, exact[0].Until, exact[0].Rough})
}

func TestDaysStartAtMidnightInTheZone(t *testing.T) {
	paris, err := time.LoadLocation("Europe/Paris")
	require.NoError(t, err)
	p := newPast(1)
	// The clocks go forward on the 29th.
	for _, at := range []string{"2020-03-28T23:30:00Z", "2020-03-29T21:30:00Z", "2020-03-29T22:30:00Z"} {
		parsed, err := time.Parse(time.RFC3339, at)
		require.NoError(t, err)
		p.times = append(p.times, parsed)
	}
	assert.Equal(t, []Span{
		{time.Date(2020, 3, 29, 0, 0, 0, 0, paris), Counts{Overwritten: 2}},
		{time.Date(2020, 3, 30, 0, 0, 0, 0, paris), Counts{Overwritten: 1}},
	}, p.log(Query{Step: timespec.Day, Location: paris}).Spans)
}

func TestBurstsAreApartWithinTheQueryAndTrulyCounted(t *testing.T) {
	var seen int
	for seed := range uint64(400) {
		p := newPast(seed)
		reach := []time.Duration{time.Minute, 10 * time.Minute, 3 * time.Hour}[seed%3]
		some := func() time.Duration { return time.Duration(1 + p.Int64N(int64(reach))) }
		for range 1 + p.IntN(5) {
			p.work(monday.Add(some()), some()>>p.IntN(8)+1, 1+p.IntN(600))
		}
		var q Query
		if p.IntN(2) == 0 {
			q.Since = monday.Add(some()).Truncate(time.Second)
		}
		if p.IntN(2) == 0 {
			q.Until = monday.Add(some() + max(q.Since.Sub(monday), 0))
		}
		log := p.log(q)
		all := slices.Concat(log.Bursts, log.Routine)
		slices.SortFunc(all, func(a, b Burst) int { return a.At.Compare(b.At) })
		seen += len(all)
		for i, b := range all {
			var within, later int64
			for _, at := range p.times {
				switch {
				case at.After(b.Until):
					later++
				case at.After(b.At):
					within++
					require.True(t, q.overlaps(at, at), "seed %d", seed)
				}
			}
			require.Equal(t, []int64{within, later}, []int64{b.Sum(), b.Later.Sum()}, "seed %d", seed)
			require.True(t, q.overlaps(b.Until, b.Until), "seed %d", seed)
			require.False(t, b.Rough, "seed %d", seed)
			require.False(t, i > 0 && b.At.Before(all[i-1].Until), "seed %d", seed)
		}
	}
	assert.Greater(t, seen, 300)
}

func TestARegularJobHidesNoLargerAttack(t *testing.T) {
	for hour, files := range map[time.Duration]int{2: 200, 10: 130} {
		p := newPast(1)
		for day := range 5 {
			p.work(monday.AddDate(0, 0, day).Add(2*time.Hour), 10*time.Second, 100)
		}
		p.work(monday.AddDate(0, 0, 5).Add(hour*time.Hour), 10*time.Second, files)
		log := p.log(Query{})
		assert.Len(t, log.Bursts, 1)
		assert.Len(t, log.Routine, 5)
	}
}
