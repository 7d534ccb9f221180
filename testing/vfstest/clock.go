package vfstest

import "time"

// tick returns a time, by the store's clock, that is after all that has been
// written and before all that will be. The local clock may differ, and some
// servers stamp whole seconds, so it writes a file until the stamp moves.
func (f *fixture) tick() time.Time {
	f.t.Helper()
	const name = "clock"
	stamp := func() time.Time {
		f.write(name, "tick")
		at := f.versions(f.at(name))[0].ModTime
		f.NoError(f.at(name).RemoveAllVersions(f.ctx))
		return at
	}
	first := stamp()
	for try := range 60 {
		if next := stamp(); next.After(first) {
			return first.Add(next.Sub(first) / 2)
		}
		time.Sleep(time.Duration(try) * 10 * time.Millisecond)
	}
	f.FailNow("the store's clock stands still")
	return first
}
