package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/versofs/versofs/vfs"
)

// shardSum collects the results of one job's shards.
type shardSum struct {
	// first is a result that all others must agree with.
	first result
	// dryRun is nil until a result has told.
	dryRun *bool
	// counted has the run that counts for each shard, and runs how many there were.
	counted []*result
	runs    []int
	// unplaced is the worst of the runs that failed before they knew their shard.
	unplaced *result
	// usage sums up du's shards. foldersLost says that a log lacks some of their entries.
	usage       vfs.Usage
	uploads     *uploadsJSON
	folderURLs  map[string]string
	foldersLost bool
}

// badness orders exit statuses. It is negative for one that verso does not have.
func badness(status int) int {
	return slices.Index([]int{exitDone, exitUnverified, exitDifferent, exitLocked, exitFailed, exitUsage}, status)
}

// trouble orders the runs of one shard. A diff that has found something has run well,
// and a run that found nothing must not hide it.
func trouble(r *result) int {
	if r.ExitStatus == exitDifferent || r.ExitStatus == exitUnverified {
		return 0
	}
	return badness(r.ExitStatus)
}

func changes(r *result) int64 {
	if r.Diff != nil {
		return r.Diff.different() + r.Diff.Unknown
	} else if r.Report == nil {
		return 0
	}
	return entries(r.Removed) + entries(r.Restored) + entries(r.Copied)
}

func (s *shardSum) add(at attempt) error {
	r := &at.result
	switch {
	case r.ExitStatus != exitDone && r.Error == nil:
		r.Error = &errorJSON{Kind: kindOther, Message: fmt.Sprint("exit status ", r.ExitStatus)}
	case r.Shard == nil && r.ExitStatus == exitDone:
		return fmt.Errorf("it holds a result of %s that is no shard's; run each shard with --shards FILE and --json", printable(r.Command))
	}
	if badness(r.ExitStatus) < 0 {
		r.ExitStatus = exitFailed
	}
	if r.Shard == nil {
		if s.unplaced == nil || badness(r.ExitStatus) > badness(s.unplaced.ExitStatus) {
			s.unplaced = r
		}
		return nil
	}
	if err := s.admit(r); err != nil {
		return err
	}
	i := r.Shard.Index
	s.runs[i]++
	// Logs come in no order, so the rule cannot go by which run was last.
	old := s.counted[i]
	if old != nil && cmp.Or(cmp.Compare(trouble(old), trouble(r)), cmp.Compare(changes(r), changes(old))) <= 0 {
		return nil
	}
	s.counted[i] = r
	if r.Usage != nil && r.ExitStatus == exitDone {
		s.addUsage(r.Usage, at.folders)
	}
	return nil
}

// admit refuses a result that does not belong with those before it.
func (s *shardSum) admit(r *result) error {
	shard := r.Shard
	if shard.Count > vfs.MaxShards || shard.Index < 0 || shard.Index >= shard.Count {
		return fmt.Errorf("it holds a result for shard %d of %d, which cannot be", shard.Index, shard.Count)
	}
	if s.counted == nil {
		s.first, s.counted, s.runs = *r, make([]*result, shard.Count), make([]int, shard.Count)
	}
	s.first.URL, s.first.Target = cmp.Or(s.first.URL, r.URL), cmp.Or(s.first.Target, r.Target)
	mixed := func(how string) error {
		return fmt.Errorf("it mixes different jobs: %s; give the logs of one job", how)
	}
	switch first := s.first; {
	case r.Command != first.Command:
		return mixed(printable(first.Command) + " and " + printable(r.Command))
	case r.URL != "" && r.URL != first.URL:
		return mixed("one on " + printable(first.URL) + " and one on " + printable(r.URL))
	case r.Target != "" && r.Target != first.Target:
		return mixed("one to " + printable(first.Target) + " and one to " + printable(r.Target))
	case shard.Count != first.Shard.Count || shard.Bounds != first.Shard.Bounds:
		return mixed("their bounds differ")
	case shard.Work != first.Shard.Work:
		return mixed("their flags or times differ")
	case r.Report == nil, r.ExitStatus != exitDone && isEmpty(*r.Report):
		// It failed before it could say.
	case s.dryRun != nil && *s.dryRun != r.DryRun:
		return mixed("a dry run and a real one")
	default:
		s.dryRun = &r.DryRun
	}
	return nil
}

func (s *shardSum) addUsage(u *usageJSON, folders []loggedFolder) {
	part, urls := vfs.Usage{Versioned: u.Versioned, Rest: u.Rest, FirstHidden: u.FirstHidden, LastHidden: u.LastHidden}, map[string]string{}
	for _, f := range folders {
		part.Folders, urls[f.Name] = append(part.Folders, f.FolderUsage), f.URL
	}
	var shard vfs.Usage
	if shard.Add(part); shard.Total != u.Footprint {
		s.foldersLost, shard.Folders, shard.Rest = true, nil, u.Footprint
	}
	s.usage.Add(shard)
	s.uploads = s.uploads.plus(u.Uploads)
	maps.Copy(urls, s.folderURLs)
	s.folderURLs = map[string]string{}
	for _, f := range s.usage.Folders {
		s.folderURLs[f.Name] = urls[f.Name]
	}
}
