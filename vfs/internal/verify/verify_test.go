package verify

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/testenv/snapshots"
	"github.com/versofs/versofs/vfs/report"
)

func zstdOf(data []byte, opts ...zstd.EOption) []byte {
	encoder, _ := zstd.NewWriter(nil, append(opts, zstd.WithEncoderConcurrency(1))...)
	return encoder.EncodeAll(data, nil)
}

// ageOf has the shape of so many encrypted bytes.
func ageOf(size int) []byte {
	line := strings.Repeat("A", 43) + "\n"
	chunks := max((size+65535)/65536, 1)
	return append([]byte("age-encryption.org/v1\n-> X25519 "+line+line+"--- "+line), bytes.Repeat([]byte{1}, 16+size+16*chunks)...)
}

func verdictOf(t testing.TB, data []byte, expect Expect) report.Verdict {
	verdict, err := Stream(bytes.NewReader(data), expect)
	require.NoError(t, err)
	return verdict
}

var etcd = snapshots.Etcd(2, 1)

// whole has a file in each format that proves its content, by that format.
var whole = map[string][]byte{
	"etcd":              etcd,
	"gzip, etcd":        snapshots.Gzip(etcd),
	"zip, etcd":         snapshots.Zip("snap", string(etcd)),
	"zstd, etcd":        zstdOf(etcd),
	"gzip, tar, vault":  snapshots.Raft("state", true),
	"gzip, tar, consul": snapshots.Raft("state", false),
	"gzip":              snapshots.Gzip([]byte("select 1;")),
	"zstd":              zstdOf([]byte("select 1;")),
	"zip":               snapshots.Zip("a", "1", "b", "\x1f\x8b no gzip"),
	"gzip, tar":         snapshots.Gzip(snapshots.Tar("a", "1", "meta.json", "{}")),
	"tar":               snapshots.Tar("meta.json", `{"Size":1}`, "b", "2"),
}

func TestAWholeFileIsGoodAndNoPartOfItIs(t *testing.T) {
	for format, data := range whole {
		assert.Equal(t, report.Verdict{Health: report.Good, Format: format}, verdictOf(t, data, Expect{}))
		for end := 0; end < len(data); end += 1 + min(end, len(data)-end)/100 {
			assert.NotEqual(t, report.Good, verdictOf(t, data[:end], Expect{}).Health, "%s, cut at %d of %d", format, end, len(data))
		}
	}
}

func TestWhatIsWrongIsNamed(t *testing.T) {
	raft := func(members ...string) []byte {
		return snapshots.Gzip(snapshots.Tar(append([]string{"meta.json", `{"Index":1,"Term":1,"Size":1}`}, members...)...))
	}
	zipped := snapshots.Zip("snap", string(etcd))
	for _, c := range []struct {
		data   []byte
		expect Expect
		want   report.Health
		reason string
	}{
		{snapshots.Flip(etcd, 5000), Expect{}, report.Damaged, "SHA-256"},
		{snapshots.Flip(etcd, 17), Expect{}, report.Damaged, "header"},
		{snapshots.Gzip(snapshots.Flip(etcd, 17)), Expect{}, report.Damaged, "header"},
		{snapshots.Gzip(etcd[:4096]), Expect{}, report.Damaged, "it has 4096 of 8224 bytes"},
		{etcd[:8200], Expect{}, report.Damaged, "should have 8224"},
		{etcd[:8192], Expect{Format: Etcd}, report.Unchecked, "without the hash"},
		{snapshots.Flip(whole["gzip, etcd"], 4000), Expect{}, report.Damaged, "gzip data is broken"},
		{append(snapshots.Gzip(etcd), "junk after it"...), Expect{}, report.Damaged, "gzip"},
		{zipped[:len(zipped)-22], Expect{}, report.Damaged, "lacks its directory"},
		{snapshots.Flip(zipped, len(zipped)-24), Expect{}, report.Damaged, "does not match"},
		{snapshots.Tar("a", "1")[:1024], Expect{}, report.Damaged, "cut short"},
		{raft("state.bin", "x", "SHA256SUMS", "0  state.bin\n0  meta.json\n"), Expect{}, report.Damaged, "SHA-256"},
		{raft("state.bin", "x"), Expect{}, report.Damaged, "lacks"},
		{snapshots.Raft("state", false), Expect{Format: Vault}, report.Damaged, "sealed"},
		{whole["gzip"], Expect{Format: Etcd}, report.Damaged, "no etcd snapshot"},
		{[]byte("ransom note"), Expect{Format: Consul}, report.Damaged, "no consul snapshot"},
		{nil, Expect{Format: Etcd}, report.Damaged, "empty"},
		{[]byte("select 1;"), Expect{}, report.Unchecked, "not known"},
		{zstdOf([]byte("select 1;"), zstd.WithEncoderCRC(false)), Expect{}, report.Unchecked, "without a checksum"},
		{ageOf(70_000), Expect{Format: Etcd, Name: "a.snap.zst.age"}, report.Unchecked, "encrypted"},
		{ageOf(1<<17 + 32), Expect{Format: Etcd, Name: "a.snap.age"}, report.Unchecked, "encrypted"},
		{ageOf(1 << 17), Expect{Format: Etcd, Name: "a.snap.age"}, report.Damaged, "not the size"},
		{ageOf(70_000)[:168+16+65552+9], Expect{}, report.Damaged, "cut short"},
		{ageOf(1)[:100], Expect{}, report.Damaged, "header"},
	} {
		verdict := verdictOf(t, c.data, c.expect)
		assert.Equal(t, c.want, verdict.Health, c.reason)
		assert.Contains(t, verdict.Reason, c.reason)
	}
}

func TestWhatToolsAddToAnArchiveIsNoDamage(t *testing.T) {
	half := len(etcd) / 2
	for name, data := range map[string][]byte{
		"two gzip members":       append(snapshots.Gzip(etcd[:half]), snapshots.Gzip(etcd[half:])...),
		"zeros after gzip":       append(snapshots.Gzip(etcd), make([]byte, 9000)...),
		"a skippable zstd frame": append([]byte{0x50, 0x2a, 0x4d, 0x18, 1, 0, 0, 0, 9}, zstdOf(etcd)...),
		"zstd without checksum":  zstdOf(etcd, zstd.WithEncoderCRC(false)),
	} {
		assert.Equal(t, report.Good, verdictOf(t, data, Expect{Format: Etcd}).Health, name)
	}
}

func TestArchivesOfOtherProgramsAreGood(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "snap"), etcd, 0o600))
	const python = `python3 -c 'import sys, zipfile; z = zipfile.ZipFile(%s, "w", %d); f = z.open("a", "w", force_zip64=%s); f.write(b"1"); f.close(); z.close()'`
	for _, line := range []string{
		"gzip -c snap", "zstd -qc snap", "tar cf - .", "tar czf - --format=pax .",
		fmt.Sprintf(python, "sys.stdout.buffer", zip.Deflate, "True"), fmt.Sprintf(python, `"z"`, zip.Store, "True") + " && cat z",
	} {
		if _, err := exec.LookPath(strings.Fields(line)[0]); err != nil {
			continue
		}
		cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
		cmd.Dir = dir
		data, err := cmd.Output()
		require.NoError(t, err, line)
		verdict := verdictOf(t, data, Expect{})
		assert.Equal(t, report.Good, verdict.Health, "%s: %s", line, verdict.Reason)
	}
}

func TestAnArchiveOfNothingIsEmpty(t *testing.T) {
	for i, data := range [][]byte{
		nil, snapshots.Gzip(nil), snapshots.Zip(), snapshots.Zip("a", ""), snapshots.Tar(), snapshots.Gzip(snapshots.Tar()),
		snapshots.Gzip(snapshots.Tar("dir/", "")), zstdOf(nil, zstd.WithZeroFrames(true)), ageOf(0),
	} {
		verdict := verdictOf(t, data, Expect{})
		assert.True(t, verdict.Empty, i)
		assert.NotEqual(t, report.Damaged, verdict.Health, i)
	}
}

func TestAFailureToReadIsNeverDamage(t *testing.T) {
	for format, data := range whole {
		for _, cause := range []error{io.ErrUnexpectedEOF, errs.ErrTransient} {
			for _, end := range []int{0, 20, len(data) - 1, len(data)} {
				_, err := Stream(io.MultiReader(bytes.NewReader(data[:end]), iotest.ErrReader(cause)), Expect{})
				assert.ErrorIs(t, err, cause, "%s after %d bytes", format, end)
			}
		}
	}
}

func TestAnUnknownFormatIsNotReadFurther(t *testing.T) {
	rest := strings.NewReader(strings.Repeat("x", 1<<20))
	_, err := Stream(rest, Expect{})
	require.NoError(t, err)
	assert.Equal(t, 1<<20-headSize, rest.Len())
}

func TestWhatAnArchiveMayExpandToIsBounded(t *testing.T) {
	bomb := bytes.Repeat(zstdOf(bytes.Repeat([]byte("x"), 64<<20)), 1000)
	bomb = zstdOf(bomb)
	assert.Contains(t, verdictOf(t, bomb, Expect{}).Reason, "expands")

	nested := etcd
	for range 10 {
		nested = snapshots.Gzip(nested)
	}
	assert.Equal(t, report.Verdict{Health: report.Unchecked, Format: "gzip, gzip, gzip, gzip, archive", Reason: "it has more than 4 layers"},
		verdictOf(t, nested, Expect{}))
}

func TestACallersCheckSeesAllAndDecides(t *testing.T) {
	text := strings.Repeat("x", 1<<20)
	judge := func(result error) (report.Verdict, error) {
		return Content(t.Context(), strings.NewReader(text), Expect{}, func(_ context.Context, content io.Reader) error {
			assert.NoError(t, iotest.TestReader(content, []byte(text)))
			return result
		})
	}
	verdict, _ := judge(nil)
	assert.Equal(t, report.Good, verdict.Health)
	verdict, _ = judge(fmt.Errorf("no table: %w", errs.ErrDamaged))
	assert.Equal(t, report.Verdict{Health: report.Damaged, Reason: "no table: damaged data"}, verdict)
	_, err := judge(errors.New("no space"))
	assert.ErrorContains(t, err, "the check could not be made: no space")
}

// Package archive/zip is the reader that k3s restores with.
func TestAZipIsGoodOnlyWhereItsOwnReaderGivesTheContent(t *testing.T) {
	zipped := snapshots.Zip("a", "select 1;")
	for at := range zipped {
		for bit := range 8 {
			data := slices.Clone(zipped)
			data[at] ^= 1 << bit
			if verdictOf(t, data, Expect{}).Health != report.Good {
				continue
			}
			archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
			require.NoError(t, err, "bit %d of byte %d", bit, at)
			entry, err := archive.File[0].Open()
			require.NoError(t, err, "bit %d of byte %d", bit, at)
			content, err := io.ReadAll(entry)
			require.NoError(t, err, "bit %d of byte %d", bit, at)
			require.Equal(t, "select 1;", string(content))
		}
	}
}

func FuzzStream(f *testing.F) {
	for _, data := range whole {
		f.Add(data)
	}
	f.Add(ageOf(9))
	f.Add(snapshots.Tar("meta.json", `{"Index":1,"Term":1,"Size":1}`, "state.bin", "x"))
	f.Fuzz(func(t *testing.T, data []byte) {
		verdict := verdictOf(t, data, Expect{})
		assert.Equal(t, verdict.Health == report.Good, verdict.Reason == "", verdict)
		slow, err := Stream(iotest.HalfReader(bytes.NewReader(data)), Expect{})
		require.NoError(t, err)
		assert.Equal(t, verdict.Health, slow.Health)
	})
}

func TestATarThatEndsEarlyIsDamaged(t *testing.T) {
	member := strings.Repeat("x", 7000)
	longName := strings.Repeat("é", 80) // it takes a header of its own, as long as the end
	archive := snapshots.Tar("a", member, longName, member)
	const second = 512 + 7168
	holed := slices.Clone(archive)
	clear(holed[second : second+4096])
	for _, data := range [][]byte{archive[:second+1024], holed} {
		assert.Equal(t, report.Damaged, verdictOf(t, data, Expect{}).Health)
	}
	assert.Equal(t, report.Good, verdictOf(t, append(archive, make([]byte, 9000)...), Expect{}).Health)
}

func TestOnlyWhatItsToolCanRestoreKeepsAPromise(t *testing.T) {
	encrypted := snapshots.Zip("snap", string(etcd))
	encrypted[6] |= zipEncrypted
	assert.Equal(t, report.Damaged, verdictOf(t, encrypted, Expect{Format: Etcd}).Health)
	for _, data := range [][]byte{etcd, snapshots.Gzip(etcd[:8192]), zstdOf(etcd)} {
		assert.Equal(t, report.Damaged, verdictOf(t, data, Expect{Format: Etcd, Name: "b/etcd.backup.gz"}).Health)
	}
}

func TestOtherRunsOfZerosAreLeftToTheRuleForSizes(t *testing.T) {
	for _, size := range []int{20, 5000, 1 << 20} {
		assert.False(t, verdictOf(t, make([]byte, size), Expect{}).Empty, size)
	}
	assert.True(t, verdictOf(t, make([]byte, 10240), Expect{}).Empty)
}
