package audits

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/report"
)

// withoutRules is a role that may not read the lifecycle rules.
type withoutRules struct{ s3.HTTPClient }

func (c withoutRules) Do(req *http.Request) (*http.Response, error) {
	if !req.URL.Query().Has("lifecycle") {
		return c.HTTPClient.Do(req)
	}
	body := io.NopCloser(strings.NewReader("<Error><Code>AccessDenied</Code></Error>"))
	return &http.Response{StatusCode: http.StatusForbidden, Header: http.Header{}, Body: body}, nil
}

func TestWhatAnAuditPredictsIsWhatMinIOAnnounces(t *testing.T) {
	server := realserver.MinIO(t)
	root := stores.OnRealS3(t, server, "bucket", false).Root
	client := s3client.New(server)
	limited := s3fs.New(s3.New(client.Options(), func(o *s3.Options) { o.HTTPClient = withoutRules{o.HTTPClient} }), "bucket")
	folders := []string{"a/1", "a/2", "ab", "b/1", "b/2"}
	keyIn := func(folder string) *string { return aws.String(folder + "/control/etcd-cluster-spec") }
	for i, folder := range folders {
		_, err := client.PutObject(t.Context(), &s3.PutObjectInput{
			Bucket: aws.String("bucket"), Key: keyIn(folder), Body: strings.NewReader(strings.Repeat("x", 1+2*i)), Tagging: aws.String(fmt.Sprint("kind=", i%2)),
		})
		require.NoError(t, err)
	}
	var announced int
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 3))
		rules := randomS3Rules(r)
		for i := range rules {
			rule := &rules[i]
			if e := rule.Expiration; e != nil && e.Date != nil {
				e.Date = aws.Time(time.Now().UTC().Truncate(day).AddDate(0, 0, 2+r.IntN(60))) // MinIO acts on a past one
			}
			tag := types.Tag{Key: aws.String("kind"), Value: aws.String("1")}
			rule.Filter = pick(r, rule.Filter, rule.Filter, &types.LifecycleRuleFilter{Tag: &tag},
				&types.LifecycleRuleFilter{And: &types.LifecycleRuleAndOperator{Prefix: aws.String("a"), Tags: []types.Tag{tag}}})
		}
		putRules(t, client, rules...)
		for _, folder := range folders {
			head, err := client.HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: aws.String("bucket"), Key: keyIn(folder)})
			require.NoError(t, err)
			want := report.Finding{Level: report.LevelFine}
			if m := regexp.MustCompile(`expiry-date="(.*?)"`).FindStringSubmatch(aws.ToString(head.Expiration)); m != nil {
				announced++
				want.Level = report.LevelDanger
				want.Time, err = http.ParseTime(m[1])
				require.NoError(t, err)
			}
			for _, p := range []vfs.Path{root, limited} {
				found, err := vfs.Audit(t.Context(), p.Join(folder))
				require.NoError(t, err)
				got := audited{found}.of(report.CodeControlExpiry)
				assert.Equal(t, want, report.Finding{Level: got.Level, Time: got.Time}, "seed %d, %s: %s", seed, folder, got.Evidence)
			}
		}
	}
	assert.Greater(t, announced, 20)
}
