package cloud

import (
	"time"

	"github.com/versofs/versofs/vfs/driver"
)

// WholeSeconds rounds the end of a lock up. SDKs drop fractions of a second,
// which would end it early.
func WholeSeconds(t time.Time) time.Time { return t.Add(time.Second - 1).Truncate(time.Second).UTC() }

// Running returns a lock without a period that has ended by now.
func Running(lock driver.Lock, now time.Time) driver.Lock {
	if lock.RetainUntil.After(now) {
		return lock
	}
	return driver.Lock{LegalHold: lock.LegalHold}
}
