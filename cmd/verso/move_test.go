package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
)

// sdkBucket is a bucket as another client writes and sees it.
type sdkBucket struct {
	*testing.T
	client *s3.Client
	name   string
	url    string
}

func newSDKBucket(t *testing.T, server *realserver.Server, name string, locks bool) sdkBucket {
	b := sdkBucket{t, s3client.New(server), name, "s3://" + name + "?endpoint=" + url.QueryEscape(server.URL)}
	_, err := b.client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name, ObjectLockEnabledForBucket: &locks})
	require.NoError(t, err)
	if !locks {
		enabled := &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled}
		_, err = b.client.PutBucketVersioning(t.Context(), &s3.PutBucketVersioningInput{Bucket: &name, VersioningConfiguration: enabled})
		require.NoError(t, err)
	}
	return b
}

func (b sdkBucket) at(key string) string { return strings.Replace(b.url, "?", "/"+key+"?", 1) }

func (b sdkBucket) encryptByDefault() {
	byDefault := &types.ServerSideEncryptionByDefault{SSEAlgorithm: types.ServerSideEncryptionAwsKms, KMSMasterKeyID: aws.String(realserver.KMSKey)}
	_, err := b.client.PutBucketEncryption(b.Context(), &s3.PutBucketEncryptionInput{
		Bucket: &b.name, ServerSideEncryptionConfiguration: &types.ServerSideEncryptionConfiguration{
			Rules: []types.ServerSideEncryptionRule{{ApplyServerSideEncryptionByDefault: byDefault}},
		},
	})
	require.NoError(b, err)
}

// describedPut is a write with every header, metadata and tags.
func (b sdkBucket) describedPut(key, data string) *s3.PutObjectInput {
	return &s3.PutObjectInput{
		Bucket: &b.name, Key: &key, Body: strings.NewReader(data), ContentType: aws.String("text/css"), CacheControl: aws.String("max-age=5"),
		ContentDisposition: aws.String("inline"), ContentEncoding: aws.String("br"), ContentLanguage: aws.String("de"),
		Metadata: map[string]string{"owner": "ops"}, Tagging: aws.String("team=a%20b&tier=1"),
	}
}

func (b sdkBucket) put(in *s3.PutObjectInput) {
	_, err := b.client.PutObject(b.Context(), in)
	require.NoError(b, err)
}

// putInParts uploads parts of uneven sizes, with tags and a lock.
func (b sdkBucket) putInParts(key string, mode types.ObjectLockMode, until time.Time) {
	upload, err := b.client.CreateMultipartUpload(b.Context(), &s3.CreateMultipartUploadInput{
		Bucket: &b.name, Key: &key, Tagging: aws.String("size=large"), ContentType: aws.String("application/x-tar"),
		ObjectLockMode: mode, ObjectLockRetainUntilDate: &until, ObjectLockLegalHoldStatus: types.ObjectLockLegalHoldStatusOn,
		ChecksumAlgorithm: types.ChecksumAlgorithmCrc32,
	})
	require.NoError(b, err)
	var parts []types.CompletedPart
	for i, size := range []int{5 << 20, 6<<20 + 1, 7} {
		number := aws.Int32(int32(i + 1))
		part, err := b.client.UploadPart(b.Context(), &s3.UploadPartInput{
			Bucket: &b.name, Key: &key, UploadId: upload.UploadId, PartNumber: number, Body: bytes.NewReader(bytes.Repeat([]byte{byte(i)}, size)),
		})
		require.NoError(b, err)
		parts = append(parts, types.CompletedPart{PartNumber: number, ETag: part.ETag, ChecksumCRC32: part.ChecksumCRC32})
	}
	_, err = b.client.CompleteMultipartUpload(b.Context(), &s3.CompleteMultipartUploadInput{
		Bucket: &b.name, Key: &key, UploadId: upload.UploadId, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	require.NoError(b, err)
}

// dump describes each file below a prefix: its versions, newest first, and its deletes.
func (b sdkBucket) dump(prefix string) map[string][]string {
	all := map[string][]string{}
	for pages := s3.NewListObjectVersionsPaginator(b.client, &s3.ListObjectVersionsInput{Bucket: &b.name, Prefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(b.Context())
		require.NoError(b, err)
		add := func(key *string, text string) {
			if name := strings.TrimPrefix(*key, prefix); !strings.HasPrefix(name, ".versofs-copy/") {
				all[name] = append(all[name], text)
			}
		}
		for _, v := range page.Versions {
			add(v.Key, b.describe(v.Key, v.VersionId))
		}
		for _, m := range page.DeleteMarkers {
			add(m.Key, fmt.Sprint("deleted, current: ", *m.IsLatest))
		}
	}
	return all
}

func (b sdkBucket) describe(key, id *string) string {
	got, err := b.client.GetObject(b.Context(), &s3.GetObjectInput{Bucket: &b.name, Key: key, VersionId: id})
	require.NoError(b, err)
	defer got.Body.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, got.Body)
	require.NoError(b, err)
	tagging, err := b.client.GetObjectTagging(b.Context(), &s3.GetObjectTaggingInput{Bucket: &b.name, Key: key, VersionId: id})
	require.NoError(b, err)
	var tags []string
	for _, tag := range tagging.TagSet {
		tags = append(tags, *tag.Key+"="+*tag.Value)
	}
	slices.Sort(tags)
	headers := aws.ToStringSlice([]*string{got.CacheControl, got.ContentDisposition, got.ContentEncoding, got.ContentLanguage})
	return fmt.Sprintf("%x %s %q owner=%s %q %s %s %s; lock %s %d %t", sum.Sum(nil), strings.Replace(aws.ToString(got.ContentType), "binary/", "application/", 1),
		headers, got.Metadata["owner"], tags, got.ServerSideEncryption, aws.ToString(got.SSEKMSKeyId), strings.TrimPrefix(string(got.StorageClass), "STANDARD"),
		got.ObjectLockMode, aws.ToTime(got.ObjectLockRetainUntilDate).Unix(), got.ObjectLockLegalHoldStatus == types.ObjectLockLegalHoldStatusOn)
}

// keepWriting writes, deletes and puts older versions on hold until stop is closed.
func (b sdkBucket) keepWriting(ctx context.Context, until time.Time, stop <-chan struct{}) error {
	var previous *s3.PutObjectLegalHoldInput
	for n := 0; ; n++ {
		in := b.describedPut(fmt.Sprint("live/", n%4), fmt.Sprint(n))
		if n%3 == 0 {
			in.ObjectLockMode = types.ObjectLockModeGovernance
			in.ObjectLockRetainUntilDate = &until
		}
		out, err := b.client.PutObject(ctx, in)
		if err == nil && n%5 == 4 {
			_, err = b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: in.Key})
		}
		if err == nil && n%2 == 1 {
			_, err = b.client.PutObjectLegalHold(ctx, previous)
		}
		if err != nil {
			return err
		}
		previous = b.hold(*in.Key, out.VersionId)
		select {
		case <-stop:
			return nil
		case <-time.After(40 * time.Millisecond):
		}
	}
}

func (b sdkBucket) hold(key string, id *string) *s3.PutObjectLegalHoldInput {
	on := &types.ObjectLockLegalHold{Status: types.ObjectLockLegalHoldStatusOn}
	return &s3.PutObjectLegalHoldInput{Bucket: &b.name, Key: &key, VersionId: id, LegalHold: on}
}

func TestAProtectedBucketMovesBetweenTwoMinIOsUnderALiveWriter(t *testing.T) {
	first, second := realserver.MinIOWithKMS(t), realserver.MinIOWithKMS(t)
	sh := serverShell(t, first)
	old, moved := newSDKBucket(t, first, "data", true), newSDKBucket(t, second, "data", true)
	old.encryptByDefault()
	until := time.Now().Add(time.Hour).Truncate(time.Second)
	old.put(old.describedPut("held later", "1"))
	old.putInParts("large", types.ObjectLockModeGovernance, until)
	old.putInParts("large", types.ObjectLockModeCompliance, until)

	const sync = "sync --history --copy-compliance --yes"
	sh.run(1, sync, old.url, moved.url)
	require.Empty(t, moved.dump(""), "nothing is stored before the bucket encrypts")
	moved.encryptByDefault()

	stop := make(chan struct{})
	var writer errgroup.Group
	writer.Go(func() error { return old.keepWriting(t.Context(), until, stop) })
	for range 2 {
		assert.Empty(t, sh.runJSON(0, sync, old.url, moved.url).Sync.Dropped)
	}
	_, err := old.client.PutObjectLegalHold(t.Context(), old.hold("held later", nil))
	close(stop)
	require.NoError(t, errors.Join(err, writer.Wait()))

	const verify = "diff --history --checksum --exit-code"
	assert.Contains(t, sh.run(4, verify, old.url, moved.url).out, "M\theld later")
	sh.run(0, sync, old.url, moved.url)
	sh.run(0, verify, old.url, moved.url)
	want := old.dump("")
	require.Contains(t, want["large"][0], fmt.Sprintf(`["size=large"] aws:kms arn:aws:kms:%s ; lock COMPLIANCE %d true`, realserver.KMSKey, until.Unix()))
	require.NotEmpty(t, want["live/1"])
	assert.Equal(t, want, moved.dump(""))
}

func TestCopiesWithinMinIOKeepTheirProtectionOrTakeTheBucketsDefaults(t *testing.T) {
	server := realserver.MinIOWithKMS(t)
	sh := serverShell(t, server)
	home, plain, encrypted := newSDKBucket(t, server, "home", true), newSDKBucket(t, server, "plain", false), newSDKBucket(t, server, "encrypted", true)
	encrypted.encryptByDefault()
	in := home.describedPut("a/k", "secret")
	in.ServerSideEncryption = types.ServerSideEncryptionAwsKms
	in.SSEKMSKeyId = aws.String(realserver.KMSKey)
	in.StorageClass = types.StorageClassReducedRedundancy
	in.ObjectLockMode = types.ObjectLockModeCompliance
	in.ObjectLockRetainUntilDate = aws.Time(time.Now().Add(time.Hour))
	home.put(in)
	original := home.dump("a/")["k"][0]
	unlocked, _, _ := strings.Cut(original, "; lock")
	unlocked += fmt.Sprintf("; lock  %d false", time.Time{}.Unix())

	assert.Equal(t, []string{"lock"}, sh.runJSON(0, "cp", home.at("a/k"), home.at("b/k")).Copy.Dropped)
	assert.Equal(t, []string{unlocked}, home.dump("b/")["k"])
	sh.run(0, "sync --history --copy-compliance --yes", home.at("a"), home.at("c"))
	assert.Equal(t, []string{original}, home.dump("c/")["k"])

	assert.Equal(t, []string{"lock", "storage class"}, sh.runJSON(0, "cp", home.at("a/k"), encrypted.at("k")).Copy.Dropped)
	assert.Equal(t, []string{strings.Replace(unlocked, "REDUCED_REDUNDANCY", "", 1)}, encrypted.dump("")["k"])
	sh.run(1, "cp", home.at("a/k"), plain.at("k"))
	assert.Empty(t, plain.dump(""))
}

func TestPropertiesAndLocksGoFromMinIOToOtherServersAndWithinThem(t *testing.T) {
	for name, start := range map[string]func(realserver.TB) *realserver.Server{"SeaweedFS": realserver.SeaweedFS, "versitygw": realserver.VersityGW} {
		t.Run(name, func(t *testing.T) {
			minio, server := realserver.MinIO(t), start(t)
			sh := serverShell(t, minio)
			home, away := newSDKBucket(t, minio, "home", true), newSDKBucket(t, server, "away", true)
			in := home.describedPut("a/k", "1")
			in.ObjectLockMode = types.ObjectLockModeGovernance
			in.ObjectLockRetainUntilDate = aws.Time(time.Now().Add(time.Hour).Truncate(time.Second))
			in.ObjectLockLegalHoldStatus = types.ObjectLockLegalHoldStatusOn
			home.put(in)
			home.put(&s3.PutObjectInput{Bucket: &home.name, Key: aws.String("a/bare.html"), Body: strings.NewReader("<html>")})
			home.putInParts("a/large", types.ObjectLockModeGovernance, *in.ObjectLockRetainUntilDate)
			hops := []string{home.at("a"), away.at("b"), away.at("c"), home.at("d")}
			for i, to := range hops[1:] {
				assert.Empty(t, sh.runJSON(0, "sync --history --yes", hops[i], to).Sync.Dropped)
				sh.run(0, "diff --history --checksum --exit-code -v", hops[0], to)
			}
			assert.Equal(t, home.dump("a/"), home.dump("d/"))

			retagged := away.describedPut("b/k", "1")
			retagged.Tagging = aws.String("team=c")
			away.put(retagged)
			assert.Contains(t, sh.run(4, "diff --checksum --exit-code -v", hops[1], hops[2]).errOut, "differ: tags")
			sh.run(0, "sync --checksum --yes", hops[1], hops[2])
			sh.run(0, "diff --checksum --exit-code -v", hops[1], hops[2])
		})
	}
}
