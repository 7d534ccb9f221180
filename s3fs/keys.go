package s3fs

import (
	"context"
	"errors"
	"path"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// Stores that keep objects as files take some keys for others, and leave some out
// of their listings.

// CheckKey refuses a key that the store would not write, or not list, as it is.
// With ".." some stores even reach other buckets, so that is refused whether or
// not the server has named itself.
func (b *backend) CheckKey(key string) error {
	elements := strings.Split(key, "/")
	folders := elements[:len(elements)-1]
	switch {
	case strings.Contains("/"+strings.ReplaceAll(key, `\`, "/")+"/", "/../") && !b.atAWS():
		return errs.Invalid(`outside AWS a new key cannot have the element "..", with which some stores leave the folder`)
	case b.quirks().hidesHistoryFolders && slices.ContainsFunc(folders, isSeaweedFSFolder):
		return errs.Invalid(`SeaweedFS lists nothing in a folder that is named ".uploads", or whose name ends in %q`, historyFolder)
	case b.quirks().hidesTemporaryFolder && slices.Contains(elements, versityGWFolder):
		return errs.Invalid("versitygw keeps the name %q for itself, and does not list it", versityGWFolder)
	case !utf8.ValidString(key):
		return errs.Invalid("an S3 key must be valid UTF-8")
	}
	return b.checkLiteral(key)
}

const versityGWFolder = ".sgwtmp"

func isSeaweedFSFolder(name string) bool {
	return name == ".uploads" || strings.HasSuffix(name, historyFolder)
}

// isUnclean reports whether a key has an empty, "." or ".." element.
func isUnclean(key string) bool {
	rooted := "/" + strings.TrimSuffix(key, "/")
	return key == "/" || path.Clean(rooted) != rooted
}

// checkLiteral refuses a key that the server is known to take for another.
func (b *backend) checkLiteral(key string) error {
	switch q := b.quirks(); {
	case q.cleansKeys && isUnclean(key):
		return errs.Invalid(`%s would take this key for another, as it has an empty, "." or ".." element`, q.name)
	case q.backslashIsSlash && strings.Contains(key, `\`):
		return errs.Invalid("%s would take this key for another, as it has a backslash", q.name)
	}
	return nil
}

// checkReaches is checkLiteral, after finding out which server it is if that matters.
func (b *backend) checkReaches(ctx context.Context, key string) error {
	if !isUnclean(key) && !strings.Contains(key, `\`) {
		return nil
	}
	if err := b.identify(ctx); err != nil {
		return err
	}
	return b.checkLiteral(key)
}

// keyOf returns the key that the input of an SDK call names, if it names one.
func keyOf[In any](in *In) string {
	field := reflect.ValueOf(in).Elem().FieldByName("Key")
	if !field.IsValid() {
		return ""
	}
	key, _ := field.Interface().(*string)
	return aws.ToString(key)
}

// checkTrueName is for an entry that is to be deleted. A store that does not encode
// its listings shows U+FFFD for a control character. It then reports the deletion
// of that name, which no file has.
func (b *backend) checkTrueName(ctx context.Context, e *driver.Entry, byID bool) (refusal, err error) {
	listed := e.VersionID != ""
	if !listed || !strings.ContainsRune(e.Key, unicode.ReplacementChar) {
		return nil, nil
	}
	l, err := b.fetch(ctx, driver.ListRequest{Prefix: e.Key, Versions: byID, Exact: true}, cursor{})
	if err != nil || l.encoded {
		return nil, err
	}
	isIt := func(other driver.Entry) bool {
		return other.Key == e.Key && (!byID || l.truncated || markOf(other) == markOf(*e))
	}
	if slices.ContainsFunc(l.entries, isIt) {
		return nil, nil
	}
	return errs.Hint(errors.New("the store lists U+FFFD in place of a control character in this name, so the file cannot be deleted by it"),
		"delete that one file by its true name"), nil
}
