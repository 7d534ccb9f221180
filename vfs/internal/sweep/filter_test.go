package sweep

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFilterOfAMillionNamesMissesNoneAndInventsFew(t *testing.T) {
	const names = 1_000_000
	var f nameFilter
	for i := range names {
		f.add("t/file" + strconv.Itoa(i))
	}
	var missed, invented int
	for i := range names {
		if _, found := f.above("t/file" + strconv.Itoa(i) + "/a/b"); !found {
			missed++
		}
		if f.has("t/folder" + strconv.Itoa(i)) {
			invented++
		}
	}
	assert.Zero(t, missed)
	assert.Less(t, invented, 12)
}

func TestOnlyASlashPutsAKeyBelowAName(t *testing.T) {
	var f nameFilter
	f.add("t/db")
	for key, want := range map[string]bool{"t/db/a": true, "t/db//a": true, "t/db": false, "t/db.1/a": false, "t/d/b": false} {
		_, found := f.above(key)
		assert.Equal(t, want, found, key)
	}
}
