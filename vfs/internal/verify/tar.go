package verify

import (
	"archive/tar"
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	tarMagicAt = 257
	// tarEnd is the two blocks of zeros. Package tar does not miss them.
	tarEnd = 1024
	// maxSmallMember bounds what is held of a Raft snapshot. Its own readers allow 8 KiB.
	maxSmallMember = 1 << 20
)

// The members of a snapshot of Vault or Consul.
const (
	raftMeta   = "meta.json"
	raftState  = "state.bin"
	raftSums   = "SHA256SUMS"
	raftSealed = "SHA256SUMS.sealed"
)

func isTar(head []byte) bool {
	return len(head) > tarMagicAt && bytes.HasPrefix(head[tarMagicAt:], []byte("ustar"))
}

// tar does not look into the members, which may be anything, but for those of a Raft snapshot.
func (c *checker) tar(r *bufio.Reader) finding {
	tail := &zeroTail{r: r}
	archive := tar.NewReader(tail)
	var snapshot raft
	empty := true
	for {
		tail.zeros = 0
		member, err := archive.Next()
		if errors.Is(err, io.EOF) && tail.zeros >= tarEnd {
			break
		}
		if err == nil || errors.Is(err, tar.ErrInsecurePath) {
			empty = empty && member.Size == 0
			err = snapshot.take(member, archive)
		}
		if err != nil {
			return broken(Tar, err)
		}
	}
	if !skipZeros(r) {
		return damaged(Tar, "the tar data is broken: other data follows its end")
	}
	if snapshot.isOne {
		return good(Tar).around(snapshot.judge(c.Format))
	}
	f := good(Tar)
	f.empty = empty
	return f
}

// zeroTail counts the zeros that what has been read ends in.
type zeroTail struct {
	r     io.Reader
	zeros int
}

func (z *zeroTail) Read(p []byte) (int, error) {
	n, err := z.r.Read(p)
	if last := len(bytes.TrimRight(p[:n], "\x00")); last > 0 {
		z.zeros = n - last
	} else {
		z.zeros += n
	}
	return n, err
}

// raft is what has been read of an archive that may be a Raft snapshot.
type raft struct {
	members int
	isOne   bool
	// size is that of the state, by the first member.
	size, stateSize int64
	// sums are the lines that its list should have.
	sums   []string
	list   string
	sealed bool
	stray  string
}

// take reads one member.
func (s *raft) take(member *tar.Header, content io.Reader) error {
	s.members++
	isFirst := s.members == 1 && member.Name == raftMeta
	if !isFirst && !s.isOne {
		if member.Typeflag == tar.TypeGNUSparse || member.PAXRecords["GNU.sparse.major"] != "" {
			return nil // its holes would be read as zeros, however large
		}
		_, err := io.Copy(io.Discard, content)
		return err
	}
	sum := sha256.New()
	small, err := io.ReadAll(io.TeeReader(io.LimitReader(content, maxSmallMember), sum))
	if err == nil {
		_, err = io.Copy(sum, content)
	}
	line := fmt.Sprintf("%x  %s", sum.Sum(nil), member.Name)
	switch member.Name {
	case raftMeta:
		var meta struct{ Index, Term, Size *int64 }
		s.isOne = s.isOne || (json.Unmarshal(small, &meta) == nil && meta.Index != nil && meta.Term != nil && meta.Size != nil)
		if meta.Size != nil {
			s.size = *meta.Size
		}
		s.sums = append(s.sums, line)
	case raftState:
		s.stateSize = member.Size
		s.sums = append(s.sums, line)
	case raftSums:
		s.list = string(small)
	case raftSealed:
		s.sealed = member.Size > 0
	default:
		s.stray = member.Name
	}
	if len(s.sums) > 2 {
		s.sums = s.sums[:2]
		s.stray = member.Name
	}
	return err
}

func (s *raft) judge(promised string) finding {
	format := Consul
	if s.sealed || promised == Vault {
		format = Vault
	}
	listed := strings.Split(strings.TrimSpace(s.list), "\n")
	slices.Sort(listed)
	slices.Sort(s.sums)
	switch {
	case s.stray != "":
		return damaged(format, "the snapshot has a member that does not belong there, %.100q", s.stray)
	case s.list == "" || len(s.sums) < 2:
		return damaged(format, "the snapshot lacks its state or its checksums")
	case !slices.Equal(listed, s.sums) || s.stateSize != s.size:
		return damaged(format, "the snapshot does not have the SHA-256 that it lists")
	case format == Vault && !s.sealed:
		return damaged(format, "the snapshot lacks its sealed checksums, as when the server broke it off")
	}
	return good(format)
}
