package main

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/testing/s3test"
)

// office is the folder "docs", in which people work and an attacker strikes.
type office struct {
	*shell
	*rand.Rand
	// want is what each file would hold without the attack.
	want    map[string]string
	pending []edit
}

// edit is a write, or a delete if it has no text.
type edit struct {
	name, text string
	at         time.Time
}

func document(i int) string { return fmt.Sprintf("team-%d/%04d", i%7, i) }

// work spreads edits of different files, new files and deletes over some hours.
func (o *office) work(from time.Time, hours, edits, added, deleted int) {
	for i, file := range o.Perm(3200)[:edits+added+deleted] {
		e := edit{name: document(file), at: from.Add(time.Duration(o.Int64N(int64(hours) * int64(time.Hour))))}
		if i < edits+added {
			e.text = "work of " + e.at.String()
		}
		if i < added {
			e.name = fmt.Sprint("new/", e.at.UnixNano())
		}
		if _, exists := o.want[e.name]; !exists && i >= added {
			continue
		}
		o.pending = append(o.pending, e)
		o.want[e.name] = e.text
	}
	maps.DeleteFunc(o.want, func(_, text string) bool { return text == "" })
	o.flush()
}

// flush stores the edits at their times, which MinIO takes from a header of its replication.
func (o *office) flush() {
	var g errgroup.Group
	g.SetLimit(8)
	for _, e := range o.pending {
		key := "docs/" + e.name
		if o.server != nil {
			v := s3test.Version{Key: key, ModTime: e.at, DeleteMarker: e.text == ""}
			if !v.DeleteMarker {
				v.Body = []byte(e.text)
			}
			o.store(v)
			continue
		}
		dated := s3.WithAPIOptions(smithyhttp.SetHeaderValue("X-Minio-Source-Mtime", e.at.Format(time.RFC3339Nano)))
		g.Go(func() (err error) {
			if e.text == "" {
				_, err = o.client.DeleteObject(o.ctx, &s3.DeleteObjectInput{Bucket: aws.String("bkt"), Key: &key}, dated)
			} else {
				_, err = o.client.PutObject(o.ctx, &s3.PutObjectInput{Bucket: aws.String("bkt"), Key: &key, Body: strings.NewReader(e.text)}, dated)
			}
			return err
		})
	}
	require.NoError(o, g.Wait())
	o.pending = nil
}

// seen reads every file through the SDK.
func (o *office) seen() map[string]string {
	var mu sync.Mutex
	var g errgroup.Group
	g.SetLimit(8)
	files := map[string]string{}
	for pages := s3.NewListObjectsV2Paginator(o.client, &s3.ListObjectsV2Input{Bucket: aws.String("bkt")}); pages.HasMorePages(); {
		page, err := pages.NextPage(o.ctx)
		require.NoError(o, err)
		for _, file := range page.Contents {
			g.Go(func() error {
				out, err := o.client.GetObject(o.ctx, &s3.GetObjectInput{Bucket: aws.String("bkt"), Key: file.Key})
				if err != nil {
					return err
				}
				defer out.Body.Close()
				data, err := io.ReadAll(out.Body)
				mu.Lock()
				defer mu.Unlock()
				files[strings.TrimPrefix(*file.Key, "docs/")] = string(data)
				return err
			})
		}
	}
	require.NoError(o, g.Wait())
	return files
}

func TestTheCommandThatLogPrintsUndoesAnAttackAndNothingElse(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("s3test ", seed), func(t *testing.T) {
			if seed > 0 && testing.Short() {
				t.Skip("one seed is enough for a short run")
			}
			playBadDay(newShell(t, s3test.Versioned), seed)
		})
	}
	t.Run("MinIO", func(t *testing.T) { playBadDay(minioShell(t), 3) })
}

func playBadDay(sh *shell, seed uint64) {
	o := &office{shell: sh, Rand: rand.New(rand.NewPCG(seed, 0)), want: map[string]string{}}
	badDay := testNow.Truncate(day).Add(-day)
	for i := range 3200 {
		o.pending = append(o.pending, edit{document(i), "first", badDay.Add(-30 * day)})
		o.want[document(i)] = "first"
	}
	o.flush()
	for ago := time.Duration(5); ago > 0; ago-- {
		o.work(badDay.Add(9*time.Hour-ago*day), 8, 150, 40, 5)
	}
	o.work(badDay.Add(8*time.Hour), 2, 50, 10, 2)
	assert.Contains(o, o.run(0, "log s3://bkt/docs").out, "No burst.")

	// It encrypts most files, and deletes the others.
	at := badDay.Add(10*time.Hour + time.Minute)
	for _, i := range o.Perm(3200) {
		if _, exists := o.want[document(i)]; exists && len(o.pending) < 3000 {
			at = at.Add(time.Duration(o.ExpFloat64() * float64(100*time.Millisecond)))
			o.pending = append(o.pending, edit{document(i), []string{"encrypted", "encrypted", ""}[o.IntN(3)], at})
		}
	}
	o.flush()
	o.work(at.Add(time.Minute), 6, 177, 85, 0)

	log := o.run(0, "log s3://bkt/docs").out
	require.Equal(o, 1, strings.Count(log, "Burst from"))
	undo := strings.Fields(lastLine(log))
	for len(undo) > 0 && undo[0] != "verso" {
		undo = undo[1:]
	}
	done := o.run(0, strings.Join(undo[1:], " ")+" --yes").out
	assert.Contains(o, done, "Changed since: ")
	seen := o.seen()
	assert.Len(o, seen, len(o.want))
	for name, text := range o.want {
		require.Equal(o, text, seen[name], name)
	}
}

func TestALogHasBarsOnATerminal(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: m v1", "d/b: v2 v1", "d/c: v1")
	assert.NotContains(t, sh.run(0, "log s3://bkt/d").out, "++")
	sh.Columns = func(io.Writer) int { return 80 }
	assert.Contains(t, sh.run(0, "log s3://bkt/d").out, " ++++++++~~~~~~~~--------\n")
}
