package transfer

import (
	"context"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
)

// askGiven lays what the caller has asked for over what the copy has from its source.
// It comes last, so that a store refuses it where it would drop the source's.
func (t *transfer) askGiven(ctx context.Context) (err error) {
	carried := t.asked.Lock
	if t.choosesKey() {
		t.asked.KMSKey = ""
	}
	t.asked = store.Overlay(t.asked, t.given)
	t.asked.Lock, err = t.dst.KeepDefault(ctx, stronger(carried, t.given.Lock))
	return err
}

// choosesKey reports whether the caller wants other keys than the source's. A default that
// only asks for encryption does not say so.
func (t *transfer) choosesKey() bool { return t.given.KMSKey != "" || t.Write.Encrypt }

// stronger returns a lock that is as good as both.
func stronger(a, b driver.Lock) driver.Lock {
	a.LegalHold = a.LegalHold || b.LegalHold
	if b.RetainUntil.After(a.RetainUntil) {
		a.RetainUntil = b.RetainUntil
	}
	if a.Mode == "" || b.Mode == driver.Compliance {
		a.Mode = b.Mode
	}
	return a
}

// keepTags reads the source's tags for a copy on the server that is given others, which
// would take their place.
func (t *transfer) keepTags(ctx context.Context) error {
	if len(t.given.Tags) == 0 || !store.HasTags(t.source) {
		return nil
	}
	var err error
	t.asked.Tags, err = t.src.ReadTags(ctx, t.From.Key, t.src.PinnedID(t.id, t.source), t.source)
	if store.IsRefusal(err) {
		t.dropped.add(lostTags)
		return nil
	}
	return err
}

// asCopied returns a source's Info with the properties that a copy to a tree would be given.
func asCopied(source driver.Info, target *store.Client) driver.Info {
	given := store.Overlay(store.PropertiesOf(source), target.Defaults)
	source.ContentType = given.ContentType
	source.Headers = given.Headers
	source.Metadata = given.Metadata
	source.Tags = given.Tags
	return source
}
