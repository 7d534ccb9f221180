package report

// Refusal is a guard's refusal of what is probably a slip. It comes before the change
// that it is about. Find it with errors.As: it matches whatever Err does.
type Refusal struct {
	Guard Guard
	Err   error
}

func (r *Refusal) Error() string { return r.Err.Error() }

// Unwrap returns the reason.
func (r *Refusal) Unwrap() error { return r.Err }

// Guard names a check by the option or the field that settles it.
type Guard string

// The guards of package vfs and of copies.
const (
	// GuardRoot refuses to change a whole store.
	GuardRoot Guard = "WithAllowRoot"
	// GuardEmpty refuses a restore that would remove every file.
	GuardEmpty Guard = "WithAllowEmpty"
	// GuardManaged refuses to delete in another tool's tree.
	GuardManaged Guard = "WithAllowManaged"
	// GuardOlder refuses to make a version current that may be out of date.
	GuardOlder Guard = "WithExposeOlder"
	// GuardHiddenHistory refuses to take a bucket that has a history for a plain store.
	GuardHiddenHistory Guard = "WithVersions"
	// GuardRemovals refuses a sync that would remove most of its target for good.
	GuardRemovals Guard = "MaxRemove"
	// GuardCompliance refuses to copy a lock that nobody can lift.
	GuardCompliance Guard = "CopyCompliance"
	// GuardEncryption and GuardLocks refuse a copy that would lack its source's protection.
	GuardEncryption Guard = "LossEncryption"
	GuardLocks      Guard = "LossLocks"
	// GuardMetadata refuses to purge a version whose copy lacks its headers, metadata or tags.
	GuardMetadata Guard = "LossMetadata"
)

// The guards of retention. The first five refuse a layout that leaves a doubt.
const (
	GuardSeries     Guard = "OneSeries"
	GuardWriteTime  Guard = "ByWriteTime"
	GuardTimeFormat Guard = "TimeFormat"
	GuardPattern    Guard = "Pattern"
	GuardZone       Guard = "Location"
	// GuardPlanSize refuses a plan beyond its policy's cap.
	GuardPlanSize Guard = "Policy.MaxRemove"
	// GuardException refuses to thin a pattern's folders while a more specific target names none of them.
	GuardException Guard = "MayBeMissing"
	// GuardEndpoint refuses a plan that was made against another server.
	GuardEndpoint Guard = "Plan.Endpoint"
)
