package main

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/versofs/versofs/vfs"
)

// printTotalsOf adds up the counted runs, and prints that as their command would.
func (a *app) printTotalsOf(s *shardSum, done, list bool) {
	command := s.first.Command
	switch command {
	case "du":
		a.printUsageSum(s, list)
	case "retain":
		a.printTargetSum(s)
	case "diff":
		a.printDiffSum(s)
	}
	r := s.report()
	if r == nil {
		return
	}
	a.result.History = s.fate()
	a.setReport(*r)
	idle := done && entries(r.Removed)+entries(r.Restored)+entries(r.Copied)+entries(r.Locked) == 0
	if idle {
		a.printf("Nothing to do.")
	}
	if always := !idle && !r.DryRun; command == "sync" {
		a.printSyncSum(s, *r, always)
	} else {
		a.printReport(*r, slices.Contains([]string{"purge", "prune", "retain"}, command), always)
	}
	if r.DryRun {
		a.printf("This was a dry run: nothing was changed.")
	}
}

// results yields the run that counts of each shard that has one.
func (s *shardSum) results(yield func(*result) bool) {
	for _, r := range s.counted {
		if r != nil && !yield(r) {
			return
		}
	}
}

// report adds up the counted runs. It is nil if none of them has a report.
func (s *shardSum) report() (sum *vfs.Report) {
	for r := range s.results {
		if r.Report == nil {
			continue
		}
		for i, f := range r.Failures {
			r.Failures[i].Err = errors.New(f.Message)
		}
		sum = cmp.Or(sum, new(vfs.Report))
		// A shard that had nothing to work on has not learned that the store keeps versions.
		versioned := sum.Versioned || r.Versioned
		sum.Add(*r.Report)
		sum.Versioned = versioned
	}
	if sum != nil && s.dryRun != nil {
		sum.DryRun = *s.dryRun
	}
	return sum
}

// fate is the least hopeful that any shard has reported.
func (s *shardSum) fate() (f fate) {
	order := []fate{fateKept, fateUnknown, fateLost}
	for r := range s.results {
		if slices.Index(order, r.History) > slices.Index(order, f) {
			f = r.History
		}
	}
	return f
}

func (a *app) printUsageSum(s *shardSum, list bool) {
	u := s.usage
	if s.foldersLost {
		// A folder that spans shards would show too little.
		u.Folders, u.Rest = nil, u.Total
		a.warnf("the logs lack some of du's folders, so only the totals are shown; with a selector, kubectl logs needs --tail=-1.")
	}
	a.result.History = s.fate()
	a.result.Usage = describeUsage(u)
	a.result.Usage.Uploads = s.uploads
	a.beginEntries()
	switch {
	case a.json:
		for _, f := range u.Folders {
			a.printEntry(entryJSON{URL: s.folderURLs[f.Name], Name: f.Name, Type: "folder", Footprint: &f.Footprint})
		}
	case len(u.Folders) == 0:
		a.printTotals(u.Total)
	default:
		a.printUsage(target{}, u, list)
	}
	a.printUploads(s.uploads)
}

func (a *app) printTargetSum(s *shardSum) {
	// Every shard reports a pattern that it could not expand.
	byURL := map[string]targetJSON{}
	for r := range s.results {
		for _, t := range r.Targets {
			byURL[t.URL] = t
		}
	}
	n, backups, dryRun := new(targetCounts), new(backupCounts), s.dryRun != nil && *s.dryRun
	for _, url := range slices.Sorted(maps.Keys(byURL)) {
		t := byURL[url]
		a.result.Targets = append(a.result.Targets, t)
		backups.add(t.Backups)
		if word := n.count(&t, dryRun); t.Error != nil {
			a.printf("  %-6s  %s", word, oneLine(url+": "+strings.TrimPrefix(t.Error.Message, url+": ")))
		}
	}
	a.result.TargetCounts, a.result.Backups = n, backups
	a.printf("%s", n.describe(dryRun))
	if backups.total() > 0 {
		a.printf("Backups: %s.", backups.describe(dryRun))
	}
}
