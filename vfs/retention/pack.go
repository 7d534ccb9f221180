package retention

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/vfs/driver"
)

// A listing is held until the plan has been carried out. Packed, a version takes
// about 55 bytes instead of 300. Packed entries can be joined with +.

// entry is a version of one of a backup's files.
type entry struct {
	driver.Entry
	file string // its path within the backup
	role role
	// first is its file's newest. oldest is the last of a history that is known to be whole.
	first, oldest bool
	// misdated says that its file's times contradict their order.
	misdated bool
}

func (e *entry) flags() [5]*bool {
	return [...]*bool{&e.Current, &e.DeleteMarker, &e.Snapshot, &e.first, &e.oldest}
}

// pack appends e, without its key. Only write times need its checksum.
func (m *matcher) pack(buf []byte, e *entry) []byte {
	head := byte(e.role)
	for _, set := range e.flags() {
		head <<= 1
		if *set {
			head++
		}
	}
	if e.Replaced.IsZero() {
		buf = append(buf, head)
	} else {
		buf = packTime(append(buf, head|replacedBit), e.Replaced)
	}
	for _, text := range [...]string{e.file, e.VersionID, e.ETag, e.StorageClass} {
		buf = m.packText(buf, text)
	}
	if m.time < 0 {
		buf = m.packText(buf, e.Checksum)
	}
	var more byte // the head has no bit to spare
	if e.misdated {
		more |= misdatedBit
	}
	if e.Link {
		more |= linkBit
	}
	return packTime(binary.AppendUvarint(append(buf, more), uint64(e.Size)), e.ModTime)
}

const replacedBit = 0x80

// The flags that follow the texts.
const (
	misdatedBit = 1 << iota
	linkBit
)

func packTime(buf []byte, t time.Time) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(buf, uint64(t.Unix())), uint64(t.Nanosecond()))
}

// The forms of a packed text.
const (
	plainText = iota
	knownWord
	quotedHex // an ETag
	versionID
	textForms
)

// idEncoding has the characters of S3's version IDs.
var idEncoding = base64.NewEncoding("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._").WithPadding(base64.NoPadding)

func (m *matcher) packText(buf []byte, text string) []byte {
	tag := func(form, n int) []byte { return binary.AppendUvarint(buf, uint64(n*textForms+form)) }
	if i := slices.Index(m.words, text); i >= 0 {
		return tag(knownWord, i)
	}
	if n := len(text); n%2 == 0 && text[0] == '"' && text[n-1] == '"' && !strings.ContainsAny(text, "ABCDEF") {
		if packed, err := hex.AppendDecode(tag(quotedHex, n/2-1), []byte(text[1:n-1])); err == nil {
			return packed
		}
	} else if n%4 == 0 && !strings.ContainsAny(text, "\r\n") { // which the decoder skips
		if packed, err := idEncoding.AppendDecode(tag(versionID, n/4*3), []byte(text)); err == nil {
			return packed
		}
	}
	return append(tag(plainText, len(text)), text...)
}

// unpack appends the entries that were packed.
func (m *matcher) unpack(entries []entry, packed string) []entry {
	for r := reader(packed); r != ""; {
		var e entry
		head := r.take(1)[0]
		if head&replacedBit != 0 {
			e.Replaced = r.time()
		}
		flags := e.flags()
		for _, set := range slices.Backward(flags[:]) {
			*set = head&1 != 0
			head = head >> 1
		}
		e.role = role(head & 3)
		e.file = r.text(m.words)
		e.VersionID = r.text(m.words)
		e.ETag = r.text(m.words)
		e.StorageClass = r.text(m.words)
		if m.time < 0 {
			e.Checksum = r.text(m.words)
		}
		more := r.number()
		e.misdated = more&misdatedBit != 0
		e.Link = more&linkBit != 0
		e.Size = int64(r.number())
		e.ModTime = r.time()
		entries = append(entries, e)
	}
	return entries
}

type reader string

func (r *reader) take(n uint64) (s string) {
	s = string((*r)[:n])
	*r = (*r)[n:]
	return s
}

func (r *reader) number() uint64 {
	n, size := binary.Uvarint([]byte((*r)[:min(len(*r), binary.MaxVarintLen64)]))
	*r = (*r)[size:]
	return n
}

func (r *reader) time() time.Time { return time.Unix(int64(r.number()), int64(r.number())).UTC() }

func (r *reader) text(words []string) string {
	tag := r.number()
	switch n := tag / textForms; tag % textForms {
	case knownWord:
		return words[n]
	case quotedHex:
		return `"` + hex.EncodeToString([]byte(r.take(n))) + `"`
	case versionID:
		return idEncoding.EncodeToString([]byte(r.take(n)))
	default:
		return r.take(n)
	}
}

// blockSize is a size that the allocator does not round up.
const blockSize = 32 << 10

// arena copies short strings into shared blocks.
type arena struct{ strings.Builder }

func (a *arena) copy(s string) string {
	if a.Cap()-a.Len() < len(s) {
		a.Reset()
		a.Grow(blockSize)
	}
	a.WriteString(s)
	return a.String()[a.Len()-len(s):]
}
