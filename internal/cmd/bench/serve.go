//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"os"
	"runtime"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/cmd/bench/delay"
	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/testing/s3test"
)

// address is the server's first reply, and verdict its last.
type address struct {
	URL, AccessKey, SecretKey string
	// Dir is a copy's local folder, and Other the URL of its second server.
	Dir, Other string
}

type verdict struct {
	Listings, Deletes, Requests int // zero where the server does not count them
	// Left counts entries that should have gone and files that are wrong in a copy, and Lost those that should have stayed.
	Left, Lost int
}

type entryID struct{ key, version string }

// served is a filled bucket.
type served struct {
	address
	client *s3.Client
	stays  map[entryID]bool
	// markers is how many delete markers are to be left.
	markers int
	// end stops the simulation, and returns the requests counted.
	end   func() verdict
	close func()
	// reset counts the requests anew.
	reset  func()
	copies *copies
}

func serveWork(name string, shrink int) error {
	w, err := workNamed(name, shrink)
	if err != nil {
		return err
	}
	// A neighbour shows whether a tool reaches beyond what was named.
	entries, stays := []s3test.Version{{Key: "data2/neighbour", Size: 100}}, []bool{true}
	w.fill(func(v s3test.Version, stay bool) { entries, stays = append(entries, v), append(stays, stay) })
	start := simulate
	if w.minio {
		start = startMinIO
	}
	s := &served{markers: w.markers, stays: map[entryID]bool{}, close: func() {}, reset: func() {}}
	ids, err := start(s, w, entries)
	defer func() { s.close() }()
	if err == nil && w.route != 0 {
		err = s.prepareCopies(w, entries)
	}
	if err != nil {
		return err
	}
	for i, id := range ids {
		if stays[i] {
			s.stays[entryID{entries[i].Key, id}] = true
		}
	}
	runtime.GC()

	replies := json.NewEncoder(os.Stdout)
	if err := replies.Encode(s.address); err != nil {
		return err
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		s.reset()
		if err := replies.Encode(s.address); err != nil {
			return err
		}
	}
	v, err := s.check()
	if err != nil {
		return err
	}
	return replies.Encode(v)
}

// check lists the bucket through the SDK.
func (s *served) check() (verdict, error) {
	v := s.end()
	v.Lost = len(s.stays)
	markers := 0
	pages := s3.NewListObjectVersionsPaginator(s.client, &s3.ListObjectVersionsInput{Bucket: aws.String(bucket)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(context.Background())
		if err != nil {
			return v, err
		}
		markers += len(page.DeleteMarkers)
		for _, version := range page.Versions {
			isCopy := s.copies != nil && strings.HasPrefix(*version.Key, "copy/")
			if s.stays[entryID{*version.Key, *version.VersionId}] {
				v.Lost--
			} else if !isCopy && !strings.HasPrefix(*version.Key, "scratch/") {
				v.Left++
			}
		}
	}
	v.Left += max(markers-s.markers, s.markers-markers)
	if s.copies == nil {
		return v, nil
	}
	wrong, err := s.copies.wrong()
	v.Left += wrong
	return v, err
}

func simulate(s *served, w work, entries []s3test.Version) ([]string, error) {
	kind := s3test.Versioned
	if w.locks {
		kind = s3test.ObjectLock
	}
	server, err := s3test.Start(s3test.WithBucket(bucket, kind))
	if err != nil {
		return nil, err
	}
	s.address, s.client, s.close = address{URL: server.URL, AccessKey: s3test.AccessKey, SecretKey: s3test.SecretKey}, server.Client(), server.Close
	s.reset = server.ResetCounts
	s.end = func() verdict {
		server.SetDelays(s3test.Delays{})
		n := server.Counts().Requests
		return verdict{
			Listings: n["ListObjectVersions"] + n["ListObjectsV2"] + n["ListObjects"],
			Deletes:  n["DeleteObjects"] + n["DeleteObject"], Requests: server.Counts().Total(),
		}
	}
	delays := s3test.Delays{Request: delay.Request, PerListed: delay.PerListed, PerDeleted: delay.PerDeleted}
	if w.capped {
		delays.PerMiBRead = delay.PerMiB
		delays.PerMiBSent = delay.PerMiB
	}
	server.SetDelays(delays)
	server.SetLimits(s3test.Limits{DeletesPerSecond: w.deletesPerSecond})
	if w.deletesPerPrefix > 0 {
		server.SetHooks(limitPrefixes(w.deletesPerPrefix))
	}
	return server.Seed(bucket, entries...)
}

// startMinIO writes every version and then every marker, so a file may have one of each.
func startMinIO(s *served, _ work, entries []s3test.Version) ([]string, error) {
	dir, err := os.MkdirTemp("", "versofs-bench-minio")
	if err != nil {
		return nil, err
	}
	s.close = func() { _ = os.RemoveAll(dir) }
	server, err := realserver.StartMinIO(dir)
	if err != nil {
		return nil, err
	}
	s.close = func() { _, _ = server.Kill(), os.RemoveAll(dir) }
	s.address, s.client = address{URL: server.URL, AccessKey: server.AccessKey, SecretKey: server.SecretKey}, s3client.New(server)
	s.end = func() verdict { return verdict{} }

	ctx, name := context.Background(), aws.String(bucket)
	if _, err := s.client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: name}); err != nil {
		return nil, err
	}
	enabled := &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled}
	if _, err := s.client.PutBucketVersioning(ctx, &s3.PutBucketVersioningInput{Bucket: name, VersioningConfiguration: enabled}); err != nil {
		return nil, err
	}
	ids := make([]string, len(entries))
	for _, markers := range []bool{false, true} {
		var writes errgroup.Group
		writes.SetLimit(8)
		for i, v := range entries {
			if v.DeleteMarker == markers {
				writes.Go(func() (err error) {
					ids[i], err = s.write(ctx, v)
					return err
				})
			}
		}
		if err := writes.Wait(); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

func (s *served) write(ctx context.Context, v s3test.Version) (id string, err error) {
	if v.DeleteMarker {
		_, err := s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: aws.String(bucket), Key: &v.Key})
		return "", err
	}
	if v.Body == nil {
		v.Body = make([]byte, v.Size)
	}
	out, err := s.client.PutObject(ctx, &s3.PutObjectInput{Bucket: aws.String(bucket), Key: &v.Key, Body: bytes.NewReader(v.Body)})
	if err != nil {
		return "", err
	}
	return aws.ToString(out.VersionId), nil
}
