package s3test_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/testing/s3test"
)

var (
	diffSeed   = flag.Uint64("diff.seed", 1, "first seed of the comparison with MinIO")
	diffRounds = flag.Uint64("diff.rounds", 4, "number of seeds in the comparison with MinIO")
)

// MinIO cannot hold a key beside keys beneath it, nor one with // or .. in it.
var diffKeys = []string{"a", "a.txt", "d/x", "d/y é+%&<", "d/e/z"}

func TestAnswersAsMinIODoes(t *testing.T) {
	t.Parallel()
	// MinIO breaks a kept-alive connection after a 412; the SDK's retry covers that.
	minio := s3client.New(realserver.MinIO(t))
	fake := s3test.New(t)
	fake.SetQuirks(s3test.Quirks{LockErrors: s3test.MinIO})
	until := time.Now().Add(24 * time.Hour).Truncate(time.Second)

	for seed := *diffSeed; seed < *diffSeed+*diffRounds; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			var sides [2]*side
			for i, c := range []*s3.Client{minio, fake.Client()} {
				p := &side{
					ctx: t.Context(), c: c, rng: rand.New(rand.NewPCG(seed, 0)), bucket: aws.String(fmt.Sprint("seed-", seed)),
					locking: seed%2 == 0, until: until, ids: map[string][]string{},
				}
				_, err := c.CreateBucket(p.ctx, &s3.CreateBucketInput{Bucket: p.bucket, ObjectLockEnabledForBucket: &p.locking})
				require.NoError(t, err)
				sides[i] = p
			}
			var log []string
			for range 150 {
				want, got := sides[0].step(), sides[1].step()
				require.Equal(t, want, got, "after:\n%s", strings.Join(log, "\n"))
				log = append(log, want)
				require.Equal(t, sides[0].versions("", "", 1000), sides[1].versions("", "", 1000), "after:\n%s", strings.Join(log, "\n"))
			}
		})
	}
}

// A side plays the random operations against one server. As long as the answers agree, two sides with
// the same seed make the same choices.
type side struct {
	ctx     context.Context
	c       *s3.Client
	rng     *rand.Rand
	bucket  *string
	locking bool
	until   time.Time
	ids     map[string][]string // by key, in order of first sight
}

// name replaces a version ID by its rank, which is the same on both servers.
func (p *side) name(key string, id *string) string {
	if id == nil || *id == "null" {
		return "null"
	}
	if !slices.Contains(p.ids[key], *id) {
		p.ids[key] = append(p.ids[key], *id)
	}
	return fmt.Sprint("v", slices.Index(p.ids[key], *id))
}

// pick chooses null or one of a key's last few versions, which may be gone.
func (p *side) pick(key string) *string {
	ids := p.ids[key]
	return aws.String(oneOf(p, append([]string{"null"}, ids[max(0, len(ids)-4):]...)...))
}

func oneOf[T any](p *side, choices ...T) T { return choices[p.rng.IntN(len(choices))] }

func (p *side) exists(key string) bool {
	_, err := p.c.HeadObject(p.ctx, &s3.HeadObjectInput{Bucket: p.bucket, Key: &key})
	return err == nil
}

func (p *side) step() string {
	key := oneOf(p, diffKeys...)
	op := oneOf(p, p.put, p.put, p.put, p.put, p.get, p.get, p.remove, p.destroy, p.batch, p.copy, p.list, p.configure)
	return key + ": " + op(key)
}

func (p *side) put(key string) string {
	body := strings.Repeat(fmt.Sprint(p.rng.IntN(1000)), 3)
	in := &s3.PutObjectInput{
		Bucket: p.bucket, Key: &key, Body: strings.NewReader(body),
		ContentType: aws.String("text/" + body), Metadata: map[string]string{"body": body},
	}
	switch n := p.rng.IntN(8); {
	case n == 0:
		in.IfNoneMatch = aws.String("*")
	case n == 1 && p.exists(key): // MinIO ignores If-Match on an absent key
		in.IfMatch = aws.String(`"00000000000000000000000000000000"`)
	case n == 2 && p.locking:
		in.ObjectLockLegalHoldStatus = "ON"
	case n < 5 && p.locking:
		in.ObjectLockMode, in.ObjectLockRetainUntilDate = oneOf[types.ObjectLockMode](p, "GOVERNANCE", "COMPLIANCE"), &p.until
	}
	out, err := p.c.PutObject(p.ctx, in)
	if err != nil {
		return "put " + outcome(out, err)
	}
	return fmt.Sprintln("put", p.name(key, out.VersionId), *out.ETag, in.ObjectLockMode, in.ObjectLockLegalHoldStatus)
}

func (p *side) get(key string) string {
	id, span := oneOf(p, nil, p.pick(key)), oneOf(p, "", "", "bytes=1-2", "bytes=-2", "bytes=2-99", "bytes=99-")
	what := fmt.Sprintln("get", id != nil, p.name(key, id), span)
	out, err := p.c.GetObject(p.ctx, &s3.GetObjectInput{Bucket: p.bucket, Key: &key, VersionId: id, Range: optional(span)})
	if err != nil {
		return what + outcome(out, err)
	}
	return what + fmt.Sprintln(readBody(out, err), p.name(key, out.VersionId), *out.ETag, *out.ContentType, out.Metadata,
		aws.ToString(out.ContentRange), out.ObjectLockMode, out.ObjectLockRetainUntilDate, out.ObjectLockLegalHoldStatus)
}

func (p *side) remove(key string) string {
	if !p.exists(key) { // unlike AWS, MinIO adds no marker then
		return "nothing to remove"
	}
	out, err := p.c.DeleteObject(p.ctx, &s3.DeleteObjectInput{Bucket: p.bucket, Key: &key})
	if err != nil {
		return "remove " + outcome(out, err)
	}
	return "remove " + p.name(key, out.VersionId)
}

func (p *side) destroy(key string) string {
	id, bypass := p.pick(key), oneOf(p, nil, aws.Bool(true))
	return fmt.Sprintln("destroy", p.name(key, id), bypass != nil,
		outcome(p.c.DeleteObject(p.ctx, &s3.DeleteObjectInput{Bucket: p.bucket, Key: &key, VersionId: id, BypassGovernanceRetention: bypass})))
}

func (p *side) batch(string) string {
	in := &s3.DeleteObjectsInput{Bucket: p.bucket, Delete: &types.Delete{Quiet: aws.Bool(oneOf(p, false, true))}, BypassGovernanceRetention: oneOf(p, nil, aws.Bool(true))}
	var said []string
	for _, i := range p.rng.Perm(len(diffKeys))[:3] {
		id := p.pick(diffKeys[i])
		in.Delete.Objects = append(in.Delete.Objects, types.ObjectIdentifier{Key: &diffKeys[i], VersionId: id})
		said = append(said, "asked "+diffKeys[i]+" "+p.name(diffKeys[i], id))
	}
	out, err := p.c.DeleteObjects(p.ctx, in)
	if err != nil {
		return "batch " + outcome(out, err)
	}
	for _, d := range out.Deleted {
		said = append(said, "deleted "+*d.Key+" "+p.name(*d.Key, d.VersionId))
	}
	for _, e := range out.Errors {
		said = append(said, "refused "+*e.Key+" "+p.name(*e.Key, e.VersionId)+" "+*e.Code+" "+*e.Message)
	}
	slices.Sort(said)
	return strings.Join(said, ", ")
}

func (p *side) copy(key string) string {
	from := oneOf(p, "a", "d/x")
	id := p.pick(from)
	what := fmt.Sprintln("copy", from, p.name(from, id))
	// The servers word a missing source differently, and MinIO rewrites a version that is copied onto itself.
	if _, err := p.c.HeadObject(p.ctx, &s3.HeadObjectInput{Bucket: p.bucket, Key: &from, VersionId: id}); err != nil || from == key {
		return what + "skipped"
	}
	out, err := p.c.CopyObject(p.ctx, &s3.CopyObjectInput{Bucket: p.bucket, Key: &key, CopySource: aws.String(*p.bucket + "/" + from + "?versionId=" + *id)})
	if err != nil {
		return what + outcome(out, err)
	}
	return what + p.name(key, out.VersionId) + *out.CopyObjectResult.ETag
}

func (p *side) configure(key string) string {
	if !p.locking {
		status := oneOf[types.BucketVersioningStatus](p, "Enabled", "Enabled", "Suspended")
		return string(status) + " " + outcome(p.c.PutBucketVersioning(p.ctx, &s3.PutBucketVersioningInput{
			Bucket: p.bucket, VersioningConfiguration: &types.VersioningConfiguration{Status: status},
		}))
	}
	if !p.exists(key) {
		return "nothing to hold"
	}
	before, err := p.c.GetObjectLegalHold(p.ctx, &s3.GetObjectLegalHoldInput{Bucket: p.bucket, Key: &key})
	was := outcome(before, err)
	if err == nil {
		was = string(before.LegalHold.Status)
	}
	status := oneOf[types.ObjectLockLegalHoldStatus](p, "ON", "OFF")
	return fmt.Sprintln("hold", was, status, outcome(p.c.PutObjectLegalHold(p.ctx, &s3.PutObjectLegalHoldInput{
		Bucket: p.bucket, Key: &key, LegalHold: &types.ObjectLockLegalHold{Status: status},
	})))
}

func (p *side) list(string) string {
	prefix, delimiter, size := oneOf(p, "", "a", "d/", "d/e"), oneOf(p, "", "/"), oneOf[int32](p, 2, 5, 1000)
	said := fmt.Sprintln("list", prefix, delimiter, size, p.versions(prefix, delimiter, size))
	// No delimiter here: MinIO shows a folder that holds only deleted keys.
	for pages := s3.NewListObjectsV2Paginator(p.c, &s3.ListObjectsV2Input{Bucket: p.bucket, Prefix: &prefix, MaxKeys: &size}); pages.HasMorePages(); {
		page, err := pages.NextPage(p.ctx)
		if err != nil {
			return said + err.Error()
		}
		for _, o := range page.Contents {
			said += fmt.Sprintln(*o.Key, *o.ETag, *o.Size)
		}
	}
	return said
}

func (p *side) versions(prefix, delimiter string, size int32) []string {
	var data, markers, prefixes []string
	in := &s3.ListObjectVersionsInput{Bucket: p.bucket, Prefix: &prefix, Delimiter: optional(delimiter), MaxKeys: &size}
	for pages := s3.NewListObjectVersionsPaginator(p.c, in); pages.HasMorePages(); {
		page, err := pages.NextPage(p.ctx)
		if err != nil {
			return []string{err.Error()}
		}
		for _, v := range page.Versions {
			data = append(data, fmt.Sprint(*v.Key, " ", p.name(*v.Key, v.VersionId), " ", *v.IsLatest, *v.ETag, *v.Size))
		}
		for _, m := range page.DeleteMarkers {
			markers = append(markers, fmt.Sprint(*m.Key, " marker ", p.name(*m.Key, m.VersionId), " ", *m.IsLatest))
		}
		for _, cp := range page.CommonPrefixes {
			prefixes = append(prefixes, *cp.Prefix)
		}
	}
	return slices.Concat(data, markers, prefixes)
}
