package s3fs_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// large takes two parts of the default size.
var large = sync.OnceValue(func() string { return noise(8*mib + 3) })

// needsLarge skips a test that uploads megabytes.
func needsLarge(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("uploads large files")
	}
}

func (f *folder) stores(name, want string) {
	f.t.Helper()
	got := f.content(name)
	f.True(got == want, "%s holds %d bytes that are not the %d expected", name, len(got), len(want))
}

var writeCases = []serverCase{
	{"ProxyMayChangeAcceptEncoding", "versioned", behindAProxy},
	{"CreateWorksOverAMarkerOnce", "versioned", func(f *folder) {
		f.given("k", "m", "v1")
		f.NoError(f.at("k").CreateFile(f.ctx, strings.NewReader("new")))
		f.True(os.IsExist(f.at("k").CreateFile(f.ctx, strings.NewReader("newer"))))
		f.holds("k:new", "k:m", "k:v1")
	}},
	{"OneOfTwoCreatesWins", "versioned", func(f *folder) {
		errs := make([]error, 2)
		var group sync.WaitGroup
		for i := range errs {
			p := s3fs.New(f.sdk, f.bucket).Join(f.prefix, "k")
			group.Go(func() { errs[i] = p.CreateFile(f.ctx, strings.NewReader(fmt.Sprint(i))) })
		}
		group.Wait()
		winner := f.content("k")
		for i, err := range errs {
			f.True(fmt.Sprint(i) == winner && err == nil || fmt.Sprint(i) != winner && os.IsExist(err), "create %d: %v", i, err)
		}
		f.holds("k:new")
	}},
	{"LargeWriteKeepsItsOptionsAndConditions", "locking", func(f *folder) {
		needsLarge(f.t)
		until := time.Now().Add(time.Hour).Truncate(time.Second)
		f.NoError(f.at("k").CreateFile(f.ctx, strings.NewReader(large()),
			vfs.WithContentType("x/y"), vfs.WithMetadata(map[string]string{"a": "b"}), vfs.WithRetention(vfs.Governance, until)))
		f.stores("k", large())
		f.WithinDuration(until, aws.ToTime(f.head("k").ObjectLockRetainUntilDate), 0)
		info, err := f.at("k").Stat(f.ctx)
		f.NoError(err)
		f.Equal("x/y", info.ContentType)
		f.Equal(map[string]string{"a": "b"}, info.Metadata)

		f.given("k", "v2")
		f.True(os.IsExist(f.at("k").CreateFile(f.ctx, strings.NewReader(large()))))
		f.ErrorIs(f.write("k", large(), vfs.WithIfUnchanged(info)), vfs.ErrConflict)
		f.holds("k:v2", "k:new")
		f.Empty(f.uploads("k"))
	}},
	{"FailingReaderLeavesTheOldContent", "versioned", func(f *folder) {
		needsLarge(f.t)
		f.given("k", "v1")
		for _, size := range []int{10, 6 * mib, len(large())} {
			data := io.MultiReader(strings.NewReader(large()[:size]), iotest.ErrReader(io.ErrUnexpectedEOF))
			f.ErrorIs(f.at("k").WriteFile(f.ctx, data), io.ErrUnexpectedEOF)
		}
		f.holds("k:v1")
		f.Empty(f.uploads("k"))
	}},
	{"NonASCIIMetadataSurvives", "versioned", func(f *folder) {
		metadata := map[string]string{"owner": "Zoë 日本", "long": strings.Repeat("é ", 80) + "é", "plain": "a =? b"}
		f.NoError(f.write("k", "v1", vfs.WithMetadata(metadata)))
		info, err := f.at("k").Stat(f.ctx)
		f.NoError(err)
		f.Equal(metadata, info.Metadata)
		for _, value := range []string{"=?UTF-8?b?YQ==?=", "\xff"} {
			f.ErrorIs(f.write("k", "v2", vfs.WithMetadata(map[string]string{"a": value})), fs.ErrInvalid)
		}
		f.holds("k:new")
	}},
	{"GzipEncodedBodyIsReadAsStored", "versioned", func(f *folder) {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		f.NoError(errors.Join(errOf(w.Write(make([]byte, 5000))), w.Close()))
		f.NoError(errOf(f.sdk.PutObject(f.ctx, &s3.PutObjectInput{
			Bucket: &f.bucket, Key: f.key("k"), Body: bytes.NewReader(packed.Bytes()), ContentEncoding: aws.String("gzip"),
		})))
		data, err := f.at("k").ReadFile(f.ctx)
		f.NoError(err)
		f.Equal(packed.Bytes(), data)
	}},
	{"RangesStopAtTheEnd", "versioned", func(f *folder) {
		f.given("k", "0123456789")
		f.given("empty", "")
		for _, c := range []struct {
			name           string
			offset, length int64
			want           string
			size           int64
		}{{"k", 2, 3, "234", 10}, {"k", 8, 5, "89", 10}, {"k", 10, -1, "", 10}, {"k", 99, 1, "", 10}, {"empty", 0, 5, "", 0}, {"empty", 1, -1, "", 0}} {
			file, err := f.at(c.name).Open(f.ctx, vfs.WithRange(c.offset, c.length))
			f.NoError(err, "%v", c)
			data, err := io.ReadAll(file)
			f.NoError(errors.Join(err, file.Close()))
			f.Equal(c.want, string(data))
			f.Equal(c.size, file.Info().Size)
		}
	}},
	{"MissingFileIsNotAMissingBucket", "versioned", func(f *folder) {
		marker := f.given("deleted", "m", "v1")[0]
		f.True(os.IsNotExist(errOf(f.at("missing").Stat(f.ctx))))
		f.True(os.IsNotExist(errOf(f.at("deleted").Stat(f.ctx))))
		for _, id := range []string{marker, "made-up"} {
			for _, length := range []int64{0, -1} {
				err := errOf(f.at("deleted").Open(f.ctx, vfs.WithVersion(id), vfs.WithRange(0, length)))
				f.True(os.IsNotExist(err), "%v", err)
			}
		}
		err := errOf(s3fs.New(f.sdk, "no-such-bucket").Join("k").Stat(f.ctx))
		f.ErrorIs(err, vfs.ErrNoBucket)
		f.NotErrorIs(err, fs.ErrNotExist)
	}},
}

func TestSizesAroundThePartBoundariesRoundTrip(t *testing.T) {
	needsLarge(t)
	data := noise(26 * mib)
	simulate(t, s3test.Versioned, func(f *folder) {
		f.open(s3fs.WithPartSize(5 * mib))
		for size, parts := range map[int]int{5 * mib: 0, 5*mib + 1: 2, 10 * mib: 2, 26 * mib: 6} {
			f.server.ResetCounts()
			f.NoError(f.at("k").WriteFile(f.ctx, iotest.DataErrReader(strings.NewReader(data[:size]))))
			f.Equal(parts, f.requests("UploadPart"), size)
			f.stores("k", data[:size])
		}
	})
}

func TestWriteSurvivesAFaultAtEachRequest(t *testing.T) {
	needsLarge(t)
	faults := []s3test.Fault{{Code: "ServiceUnavailable"}, {Code: "SlowDown"}, {Code: "ExpiredToken", Status: 400}, {Reply: s3test.Lost}, {Reply: s3test.Cut}}
	for op, content := range map[string]string{"PutObject": "small", "UploadPart": large(), "CompleteMultipartUpload": large()} {
		for _, fault := range faults {
			t.Run(fmt.Sprint(op, fault), func(t *testing.T) {
				simulate(t, s3test.Versioned, func(f *folder) {
					f.failing(op, fault, 1, 1)
					f.NoError(f.at("k").CreateFile(f.ctx, strings.NewReader(content)))
					f.Greater(f.requests(op)+f.requests("HeadObject"), 2)
					f.stores("k", content)
					f.holds("k:new")
					f.Empty(f.uploads("k"))
				})
			})
		}
	}
}

func TestLostReplyToAnUnconditionalCompleteIsASuccess(t *testing.T) {
	needsLarge(t)
	simulate(t, s3test.Versioned, func(f *folder) {
		f.failing("CompleteMultipartUpload", s3test.Fault{Reply: s3test.Lost}, 1, 100)
		f.NoError(f.write("k", large()))
		f.holds("k:new")
	})
}

func TestLargeCreateLosesToAWriteJustBeforeItsEnd(t *testing.T) {
	needsLarge(t)
	simulate(t, s3test.Versioned, func(f *folder) {
		f.watch(func(r s3test.Request) {
			if r.Op == "CompleteMultipartUpload" {
				_, _ = f.play("k", "theirs") // checked below
			}
		})
		f.True(os.IsExist(f.at("k").CreateFile(f.ctx, strings.NewReader(large()))))
		f.stores("k", "theirs")
	})
}

func TestLargeCreateNeedsNoRightToRead(t *testing.T) {
	needsLarge(t)
	simulate(t, s3test.Versioned, func(f *folder) {
		f.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetObject"}})
		f.NoError(f.at("k").CreateFile(f.ctx, strings.NewReader(large())))
		f.holds("k:new")
	})
}

func TestUploadThatVanishesIsNoSuccess(t *testing.T) {
	needsLarge(t)
	simulate(t, s3test.Versioned, func(f *folder) {
		f.NoError(f.write("k", large()))
		faults := []s3test.Fault{{Code: "InternalError"}, {Code: "NoSuchUpload", Status: 404}}
		f.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (fault s3test.Fault) {
			if r.Op == "CompleteMultipartUpload" {
				fault, faults = faults[0], faults[1:]
			}
			return fault
		}})
		f.ErrorContains(f.write("k", large()), "may or may not")
		f.holds("k:new")
	})
}

func TestStalledPartIsSentAgain(t *testing.T) {
	needsLarge(t)
	simulate(t, s3test.Versioned, func(f *folder) {
		stall := make(chan bool, 1)
		stall <- true
		close(stall)
		f.watch(func(r s3test.Request) {
			if r.Op == "UploadPart" && <-stall {
				<-r.HTTP.Context().Done()
			}
		})
		f.NoError(f.write("k", large()))
		f.Equal(3, f.requests("UploadPart"))
		f.stores("k", large())
	})
}

func TestCancelledUploadIsAborted(t *testing.T) {
	needsLarge(t)
	for _, op := range []string{"CreateMultipartUpload", "UploadPart"} {
		simulate(t, s3test.Versioned, func(f *folder) {
			ctx, cancel := context.WithCancel(f.ctx)
			defer cancel()
			f.watch(func(r s3test.Request) {
				if r.Op == op {
					cancel()
				}
			})
			f.ErrorIs(f.at("k").WriteFile(ctx, strings.NewReader(large())), context.Canceled)
			f.holds()
			f.Empty(f.uploads("k"), op)
		})
	}
}

func TestUploadThatMayNotBeAbortedIsNamed(t *testing.T) {
	needsLarge(t)
	simulate(t, s3test.Versioned, func(f *folder) {
		f.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:AbortMultipartUpload"}})
		broken := errors.New("disk on fire")
		err := f.at("k").WriteFile(f.ctx, io.MultiReader(strings.NewReader(large()), iotest.ErrReader(broken)))
		f.ErrorIs(err, broken)
		f.ErrorContains(err, "s3:AbortMultipartUpload")
		f.ErrorContains(err, f.uploads("k")[0])
		f.holds()
	})
}

func TestStoreThatRefusesChecksumsAndEncryptionWorks(t *testing.T) {
	needsLarge(t)
	simulate(t, s3test.ObjectLock, func(f *folder) {
		f.server.SetQuirks(s3test.Quirks{RejectChecksums: true, RejectEncryption: true, RequireContentMD5: true})
		f.watch(func(r s3test.Request) {
			if h := r.HTTP.Header; (strings.HasPrefix(r.Op, "Put") || r.Op == "UploadPart") && h.Get("Content-Md5") == "" || h.Get("Content-Encoding") != "" {
				t.Errorf("%s has the headers %v", r.Op, h)
			}
		})
		f.NoError(f.write("k", ""))
		f.NoError(f.write("k", "small"))
		f.NoError(f.write("k", large()))
		f.NoError(vfs.SetLegalHold(f.ctx, f.at("k"), "", false))
		f.ErrorIs(f.write("k", "secret", vfs.WithEncryption()), errors.ErrUnsupported)
		f.stores("k", large())
		f.NoError(f.at("k").RemoveAllVersions(f.ctx))
		f.holds()
	})
}

func TestWriteOptionsReachTheStore(t *testing.T) {
	needsLarge(t)
	simulate(t, s3test.Versioned, func(f *folder) {
		for _, content := range []string{"small", large()} {
			f.NoError(f.write("k", content, vfs.WithACL("bucket-owner-full-control"), vfs.WithKMSKey("alias/k"), vfs.WithStorageClass("STANDARD_IA")))
			versions, err := f.server.Versions(f.bucket, f.prefix)
			f.NoError(err)
			for name, want := range map[string]string{
				"X-Amz-Acl": "bucket-owner-full-control", "X-Amz-Storage-Class": "STANDARD_IA",
				"X-Amz-Server-Side-Encryption": "aws:kms", "X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id": "alias/k",
			} {
				f.Equal(want, versions[0].Header.Get(name))
			}
		}
	})
}
