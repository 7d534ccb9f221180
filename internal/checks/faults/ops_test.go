package faults

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/testenv/faulty"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// The names are few, so that operations collide, and each is a trap for another's prefix.
var (
	fileNames   = []string{"a", "a.meta", "a/x", "a/x2", "a/x/y", "a/d/é +%&", "ab", "ab/x"}
	treeNames   = []string{"a", "a", "a", "a/x", "ab"}
	backupNames = []string{"bk/1991", "bk/1992", "bk/1993"}
	backupFiles = []string{"bk/1991/data", "bk/1991/meta", "bk/1992/data", "bk/1992/meta", "bk/1993/data", "bk/1993/meta", "bk/1991.txt", "bk2/1991/meta"}
	backupTrees = []string{"bk", "bk/1991", "bk/1993"}
	layout      = retention.Layout{Pattern: `(?P<time>\d+)`, TimeFormat: "2006", Folder: true, LastFile: "meta", Required: []string{"data"}}
)

// operation is a call of the library, with what the model expects of it.
type operation struct {
	text   string
	run    func(context.Context) (vfs.Report, error)
	expect expectation
	// ifDenied, if set, is the most that it may do when a look-up is denied.
	ifDenied expectation

	file string // set if it works on one file
	// destroys marks a permanent delete, and purges one that leaves nothing.
	destroys, purges bool
	// selective says that it spares live files, and exact that it deletes one chosen entry.
	selective, exact bool
	// byAge says that it purges the files that were deleted long enough ago.
	byAge bool
	// restores says that it copies an old version, and unlocks that it may change a lock.
	restores, unlocks bool
	// once says that a second run would not do the same thing.
	once            bool
	reports, dryRun bool
	plansAcrossKeys bool
	// inSteps says that it makes several calls, and has the report of the last.
	inSteps bool
}

func silent(run func(context.Context) error) func(context.Context) (vfs.Report, error) {
	return func(ctx context.Context) (vfs.Report, error) { return vfs.Report{}, run(ctx) }
}

func (s *schedule) nextOperation() operation {
	kinds := []func() operation{s.writeOp, s.createOp, s.readOp, s.removeOp, s.removeTreeOp, s.purgeOp, s.purgeTreeOp}
	if !s.Plain || s.Backend == "memfs" { // elsewhere a plain path refuses to prune a bucket with history
		kinds = append(kinds, s.pruneOp)
	}
	if !s.Plain {
		kinds = append(kinds, s.purgeOp, s.purgeTreeOp, s.pruneOp, s.purgeDeletedOp, s.removeVersionOp, s.purgeListedOp)
		kinds = append(kinds, s.restoreOp, s.undeleteOp, s.restoreTreeOp, s.versionsOp, faulty.Pick(s.dice, s.versionsOp, s.usageOp))
	}
	if s.Locks && s.Quirks.ClockSkew >= 0 { // or the end of a lock is in our past
		kinds = append(kinds, s.lockOp)
	}
	if s.backups {
		kinds = append(kinds, slices.Repeat([]func() operation{s.retentionOp}, len(kinds))...)
	}
	if s.staleNull && s.chance(2) {
		return s.pruneOp()
	}
	return faulty.Pick(s.dice, kinds...)()
}

// pickFile prefers the files that exist.
func (s *schedule) pickFile() (string, vfs.Path) {
	key := faulty.Pick(s.dice, s.files...)
	for range 2 {
		if len(s.now[key]) == 0 {
			key = faulty.Pick(s.dice, s.files...)
		}
	}
	return key, s.Root.Join(key)
}

func (s *schedule) pickTree() (string, vfs.Path) {
	tree := faulty.Pick(s.dice, s.trees...)
	return tree, s.Root.Join(tree)
}

// pickAge is far from every age that an entry can have, so that the time spent
// on retries cannot change what is expected.
func (s *schedule) pickAge() time.Duration { return time.Duration(s.dice.IntN(3))*day + day/2 }

func (s *schedule) chance(oneIn int) bool { return s.dice.IntN(oneIn) == 0 }

// sweep gives an operation random options. build is told whether they bypass governance.
func (s *schedule) sweep(mayBypass bool, build func(bypass bool, opts ...vfs.SweepOption) operation) operation {
	concurrency, bypass, dryRun := faulty.Pick(s.dice, 1, 2, 4), mayBypass && s.Locks && s.chance(3), s.chance(12)
	rate := faulty.Pick(s.dice, 0, 0, 0, 0, 1.0, 20)
	opts := []vfs.SweepOption{vfs.WithConcurrency(concurrency)}
	if bypass {
		opts = append(opts, vfs.WithBypassGovernance())
	}
	if dryRun {
		opts = append(opts, vfs.WithDryRun())
	}
	if rate > 0 {
		opts = append(opts, vfs.WithRequestRate(rate))
	}
	if dryRun && mayBypass {
		opts = append(opts, vfs.WithLockCheck())
	}
	op := build(bypass, opts...)
	op.text += fmt.Sprintf(" (concurrency %d, rate %v, bypass %t, dry run %t)", concurrency, rate, bypass, dryRun)
	op.reports, op.unlocks, op.dryRun = true, bypass, dryRun
	return op
}

func (s *schedule) writeOp() operation {
	key, p := s.pickFile()
	data := s.newData()
	return operation{
		text: fmt.Sprintf("WriteFile %q %s", key, data), expect: onFile(key, s.write(data)),
		run: silent(func(ctx context.Context) error { return p.WriteFile(ctx, strings.NewReader(data)) }),
	}
}

func (s *schedule) createOp() operation {
	key, data := faulty.Pick(s.dice, s.files...), s.newData()
	return operation{
		text: fmt.Sprintf("CreateFile %q %s", key, data), expect: onFile(key, s.create(data)),
		run: silent(func(ctx context.Context) error { return s.Root.Join(key).CreateFile(ctx, strings.NewReader(data)) }),
	}
}

func (s *schedule) readOp() operation {
	key, p := s.pickFile()
	tree, folder := s.pickTree()
	return operation{
		text: fmt.Sprintf("ReadTree %q, ReadFile %q", tree, key),
		expect: onFile(key, func(h stores.History) (stores.History, failure) {
			if h.View() == "" {
				return h, notExist
			}
			return h, none
		}),
		run: silent(func(ctx context.Context) error {
			before := s.now
			paths, err := folder.ReadTree(ctx)
			if errors.Is(err, fs.ErrNotExist) {
				s.fail("a listing said that something does not exist: %v", err)
			}
			if err != nil {
				return err
			}
			var listed []string
			for _, p := range paths {
				listed = append(listed, keyOf(p))
			}
			hidden := s.hidesFolder(s.now, tree) && len(listed) == 0 // a documented limit on MinIO
			if slices.Sort(listed); !hidden && !slices.Equal(listed, liveBelow(before, tree)) && !slices.Equal(listed, liveBelow(s.now, tree)) {
				s.fail("ReadTree gave %q", listed)
			}
			data, err := p.ReadFile(ctx)
			if err == nil && string(data) != before[key].View() && string(data) != s.now[key].View() {
				s.fail("ReadFile gave %q", data)
			}
			return err
		}),
	}
}

func liveBelow(s stores.State, tree string) []string {
	return slices.DeleteFunc(below(s, tree), func(key string) bool { return s[key].View() == "" })
}

func (s *schedule) removeOp() operation {
	key, p := s.pickFile()
	return operation{text: fmt.Sprintf("Remove %q", key), expect: onFile(key, s.remove), run: silent(p.Remove)}
}

func (s *schedule) removeTreeOp() operation {
	tree, p := s.pickTree()
	op := operation{text: fmt.Sprintf("RemoveAll %q", tree), expect: onTree(tree, s.removeIfLive), run: silent(p.RemoveAll)}
	if s.chance(3) {
		return op
	}
	return s.sweep(false, func(_ bool, opts ...vfs.SweepOption) operation {
		op.run = func(ctx context.Context) (vfs.Report, error) { return vfs.RemoveTree(ctx, p, opts...) }
		return op
	})
}

func (s *schedule) purgeOp() operation {
	key, p := s.pickFile()
	op := operation{
		text: fmt.Sprintf("RemoveAllVersions %q", key), file: key, destroys: true, purges: true,
		expect: onFile(key, s.stored(s.purge(false))), run: silent(p.RemoveAllVersions),
	}
	if s.chance(2) {
		return op
	}
	return s.sweep(true, func(bypass bool, opts ...vfs.SweepOption) operation {
		op.text, op.expect = fmt.Sprintf("Purge %q", key), onFile(key, s.stored(s.purge(bypass)))
		op.run = func(ctx context.Context) (vfs.Report, error) { return vfs.Purge(ctx, p, opts...) }
		return op
	})
}

func (s *schedule) purgeTreeOp() operation {
	tree, p := s.pickTree()
	return s.sweep(true, func(bypass bool, opts ...vfs.SweepOption) operation {
		return operation{
			text: fmt.Sprintf("PurgeTree %q", tree), destroys: true, purges: true, expect: onTree(tree, s.purge(bypass)),
			run: func(ctx context.Context) (vfs.Report, error) { return vfs.PurgeTree(ctx, p, opts...) },
		}
	})
}

func (s *schedule) purgeListedOp() operation {
	if s.Locks && s.Quirks.ClockSkew != 0 {
		return s.purgeTreeOp() // PurgeVersions lists nothing, so only our clock tells it whether a lock has ended
	}
	tree, p := s.pickTree()
	return s.sweep(true, func(bypass bool, opts ...vfs.SweepOption) operation {
		return operation{
			text: fmt.Sprintf("PurgeVersions of all in %q", tree), destroys: true, inSteps: true, expect: onTree(tree, s.purge(bypass)),
			run: func(ctx context.Context) (vfs.Report, error) {
				var versions []vfs.Version
				for v, err := range vfs.TreeVersions(ctx, p) {
					if err != nil {
						return vfs.Report{}, err
					}
					versions = append(versions, v)
				}
				return vfs.PurgeVersions(ctx, p, slices.Values(versions), opts...)
			},
		}
	})
}

// fileOrTree makes an operation on one file, or its twin for a tree.
func (s *schedule) fileOrTree(text string, r rule, file, tree func(context.Context, vfs.Path) (vfs.Report, error)) operation {
	key, p := s.pickFile()
	op, call := operation{text: fmt.Sprintf("%s, file %q", text, key), file: key, expect: onFile(key, s.stored(r))}, file
	if s.chance(2) {
		key, p = s.pickTree()
		op, call = operation{text: fmt.Sprintf("%s, tree %q", text, key), expect: onTree(key, r)}, tree
	}
	op.run = func(ctx context.Context) (vfs.Report, error) { return call(ctx, p) }
	return op
}

func (s *schedule) purgeDeletedOp() operation {
	age := faulty.Pick(s.dice, 0, s.pickAge())
	return s.sweep(true, func(bypass bool, opts ...vfs.SweepOption) operation {
		opts = append(opts, vfs.WithOnlyDeleted(age))
		op := s.fileOrTree(fmt.Sprintf("Purge what was deleted %v ago", age), s.purgeDeleted(age, bypass),
			func(ctx context.Context, p vfs.Path) (vfs.Report, error) { return vfs.Purge(ctx, p, opts...) },
			func(ctx context.Context, p vfs.Path) (vfs.Report, error) { return vfs.PurgeTree(ctx, p, opts...) })
		op.destroys, op.selective, op.byAge = true, true, age > 0
		return op
	})
}

func (s *schedule) pruneOp() operation {
	daily := vfs.Periods{Count: 1 + s.dice.IntN(3), Oldest: s.chance(2)}
	policy := faulty.Pick(s.dice, vfs.PrunePolicy{KeepNone: true}, vfs.PrunePolicy{Keep: 1 + s.dice.IntN(2)},
		vfs.PrunePolicy{KeepFor: s.pickAge()}, vfs.PrunePolicy{Keep: 1, KeepFor: s.pickAge()}, vfs.PrunePolicy{Last: 1 + s.dice.IntN(3), AllowShrink: true},
		vfs.PrunePolicy{Daily: daily, Location: noonZone, AllowShrink: true})
	return s.sweep(true, func(bypass bool, opts ...vfs.SweepOption) operation {
		op := s.fileOrTree(fmt.Sprintf("Prune %+v", policy), s.prune(policy, bypass),
			func(ctx context.Context, p vfs.Path) (vfs.Report, error) { return vfs.Prune(ctx, p, policy, opts...) },
			func(ctx context.Context, p vfs.Path) (vfs.Report, error) {
				return vfs.PruneTree(ctx, p, policy, opts...)
			})
		op.destroys, op.selective = true, true
		return op
	})
}

func (s *schedule) removeVersionOp() operation {
	key, p := s.pickFile()
	if len(s.now[key]) == 0 {
		return s.writeOp()
	}
	id := faulty.Pick(s.dice, s.now[key]...).ID
	return s.sweep(true, func(bypass bool, opts ...vfs.SweepOption) operation {
		return operation{
			text: fmt.Sprintf("PurgeVersion %q %s", key, id), file: key, destroys: true, exact: true, once: id == vfs.NullVersion,
			expect: onFile(key, s.removeVersion(id, bypass)),
			run:    func(ctx context.Context) (vfs.Report, error) { return vfs.PurgeVersion(ctx, p, id, opts...) },
		}
	})
}

func (s *schedule) pickLock() vfs.Lock {
	until := time.Now().Add(s.pickAge()).Truncate(time.Second)
	return faulty.Pick(s.dice, vfs.Lock{LegalHold: true}, vfs.Lock{Mode: vfs.Governance, RetainUntil: until}, vfs.Lock{Mode: vfs.Compliance, RetainUntil: until})
}

func (s *schedule) lockOp() operation {
	key, p := s.pickFile()
	versions := s.now[key].Without(func(e stores.Entry) bool { return e.Marker || e.Snapshot })
	if len(versions) == 0 {
		return s.writeOp()
	}
	e, wanted := faulty.Pick(s.dice, versions...), s.pickLock()
	lock := e.Lock
	run := func(ctx context.Context) error { return vfs.SetLegalHold(ctx, p, e.ID, lock.LegalHold) }
	if wanted.LegalHold || e.Lock.Mode != "" {
		lock.LegalHold = !lock.LegalHold
	} else {
		lock.Mode, lock.RetainUntil = wanted.Mode, wanted.RetainUntil
		until := lock.RetainUntil.Add(s.Quirks.ClockSkew)
		run = func(ctx context.Context) error { return vfs.SetRetention(ctx, p, e.ID, lock.Mode, until) }
	}
	return operation{text: fmt.Sprintf("Lock %q %s %+v", key, e.ID, lock), unlocks: true, expect: onFile(key, s.setLock(e.Tag, lock)), run: silent(run)}
}

func (s *schedule) retentionOp() operation {
	// The model knows no sizes.
	policy, root, inSteps := retention.Policy{Last: 1 + s.dice.IntN(2), AllowShrink: true}, s.Root.Join("bk"), s.chance(3)
	return s.sweep(true, func(bypass bool, opts ...vfs.SweepOption) operation {
		return operation{
			text: fmt.Sprintf("Keep the last %d backups (find, plan, apply: %t)", policy.Last, inSteps), destroys: true, plansAcrossKeys: true, inSteps: inSteps,
			expect: s.keepLast(policy.Last, bypass, true), ifDenied: s.keepLast(policy.Last, bypass, false),
			run: func(ctx context.Context) (vfs.Report, error) {
				result, err := runRetention(ctx, root, policy, inSteps, opts)
				for _, r := range result.Removals {
					gone := len(s.now["bk/"+r.Name+"/data"])+len(s.now["bk/"+r.Name+"/meta"]) == 0
					if r.Status == retention.Removed && !gone && !s.Plain && !result.Report.DryRun && s.watch.intruded == "" {
						s.fail("the backup %s is reported as removed, and is still there", r.Name)
					}
				}
				return result.Report, err
			},
		}
	})
}

func runRetention(ctx context.Context, root vfs.Path, policy retention.Policy, inSteps bool, opts []vfs.SweepOption) (retention.Result, error) {
	if !inSteps {
		return retention.Run(ctx, root, layout, policy, opts...)
	}
	found, err := retention.Find(ctx, root, layout, opts...)
	if err != nil {
		return retention.Result{}, err
	}
	plan, err := policy.Plan(found, time.Now())
	if err != nil {
		return retention.Result{}, err
	}
	return retention.Apply(ctx, root, plan, opts...)
}
