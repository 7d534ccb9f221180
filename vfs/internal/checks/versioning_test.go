package checks_test

import (
	"errors"
	"io/fs"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

func (s *histStore) suspend() {
	_, err := s.bucket.S3.Client().PutBucketVersioning(s.ctx, &s3.PutBucketVersioningInput{
		Bucket: aws.String("state"), VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusSuspended},
	})
	s.NoError(err)
}

func TestARemovalWithoutVersioningIsNotReportedAsVersioned(t *testing.T) {
	s := histNew(t, "s3")
	s.play("k=1")
	s.True(s.ok(vfs.RemoveTree(s.ctx, s.root, vfs.WithDryRun())).Versioned)
	s.suspend()
	s.False(s.ok(vfs.RemoveTree(s.ctx, s.root, vfs.WithDryRun())).Versioned)
	s.False(s.ok(vfs.RemoveTree(s.ctx, s.root)).Versioned)
	s.ErrorIs(histErr(vfs.VersioningEnabled(s.ctx, histNew(t, "azure").root)), errors.ErrUnsupported)
}

func TestWhatASuspendedDeleteLeftIsNotPassedOffAsTheFile(t *testing.T) {
	s := histNew(t, "s3")
	s.play("stale=1", "again=1", "-again")
	s.suspend()
	s.at(2).play("stale=2", "lost=2", "again=2")
	s.at(4).play("-stale", "-lost", "-again")
	for _, bringBack := range []func(...vfs.SweepOption) (vfs.Report, error){
		func(opts ...vfs.SweepOption) (vfs.Report, error) {
			return vfs.RestoreTree(s.ctx, s.root, histHour(3), opts...)
		},
		func(opts ...vfs.SweepOption) (vfs.Report, error) {
			return vfs.UndeleteTree(s.ctx, s.root, append(opts, vfs.WithDeletedSince(histHour(3)))...)
		},
	} {
		report, err := bringBack()
		s.ErrorIs(err, vfs.ErrConflict)
		s.EqualValues(3, report.Failed.Files)
		s.holds()
		s.EqualValues(1, s.ok(bringBack(vfs.WithExposeOlder(), vfs.WithDryRun())).Restored.Files)
	}
	s.EqualValues(3, s.ok(vfs.UndeleteTree(s.ctx, s.root, vfs.WithDeletedSince(histHour(5)))).Kept.Files)
	s.EqualValues(3, s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(5))).Kept.Files)
	s.ok(vfs.Undelete(s.ctx, s.root.Join("stale"), vfs.WithExposeOlder()))
	s.holds("stale=1")
}

func TestRestoreTreeRefusesToRemoveEveryFileUnlessAllowed(t *testing.T) {
	histEach(t, func(s *histStore) {
		s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(1), vfs.WithRemoveNewer()))
		s.at(2).play("b=1")
		s.at(4).play("a=1")
		s.ErrorIs(histErr(vfs.RestoreTree(s.ctx, s.root, histHour(1), vfs.WithRemoveNewer())), fs.ErrInvalid)
		s.holds("a=1", "b=1")
		s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithRemoveNewer()))
		s.holds("b=1")
		s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(1), vfs.WithRemoveNewer(), vfs.WithAllowEmpty()))
		s.holds()
	})
}

func TestRestoreTreeTakesATimeThatOnlyOurClockHasNotReached(t *testing.T) {
	s := histNew(t, "s3")
	at := time.Now().Add(5 * time.Minute)
	s.play("k=1")
	s.bucket.S3.SetClock(nil)
	s.bucket.S3.SetQuirks(s3test.Quirks{ClockSkew: 10 * time.Minute})
	s.play("k=2")
	s.ok(vfs.RestoreTree(s.ctx, s.root, at))
	s.holds("k=1")
	s.ErrorContains(histErr(vfs.RestoreTree(s.ctx, s.root, at.Add(time.Hour))), "future")
}
