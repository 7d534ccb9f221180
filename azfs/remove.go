package azfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) Delete(ctx context.Context, req driver.DeleteRequest) ([]driver.DeleteResult, error) {
	if b.invalid != nil {
		return nil, b.invalid
	}
	results, err := b.delete(ctx, req, func(ctx context.Context) context.Context { return ctx })
	if err != nil {
		return nil, err
	}
	for i, e := range req.Entries {
		result := &results[i]
		if req.BypassGovernance && req.Permanent && bloberror.HasCode(result.Err, bloberror.BlobImmutableDueToPolicy) {
			result.Err = b.deleteGoverned(ctx, req, result.Err)
			if result.Err != nil && ctx.Err() != nil && !errors.Is(result.Err, errs.ErrLockLifted) {
				return nil, result.Err // a stall or a cancel is no refusal of the entry
			}
		}
		// If the service alters a name, a miss says nothing about the blob listed under it.
		if badName := checkName(e.Key); badName != nil && missed(result.Err) {
			result.Err = badName
		}
	}
	if req.Tree != "" && b.hierarchical.Load() {
		b.removeEmptyDirectories(ctx, req)
	}
	return results, nil
}

// missed reports that a deletion found nothing, or something else.
func missed(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, driver.ErrChanged)
}

// delete takes two steps, because a current version cannot be deleted by its
// ID: deleting the base blob first makes it a previous version. Both steps can
// be repeated, so a failure between them loses nothing. further gives the
// context for each request after the first step.
func (b *backend) delete(ctx context.Context, req driver.DeleteRequest, further func(context.Context) context.Context) ([]driver.DeleteResult, error) {
	results := make([]driver.DeleteResult, len(req.Entries))
	var first []*deletion
	for i, e := range req.Entries {
		// A server that has never named a version may delete the current blob instead, as Azurite does.
		if req.Permanent && !b.knowsVersions.Load() && parseID(e.VersionID).version != "" {
			history, err := b.history(ctx, e.Key)
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(history, func(v driver.Entry) bool { return v.VersionID == e.VersionID }) {
				results[i].Err = errs.New(fs.ErrNotExist, "the blob has no such version")
				continue
			}
		}
		d, err := firstStep(req, e)
		d.entry = i
		results[i].Err = err
		if err == nil {
			first = append(first, d)
		}
	}
	if err := b.deleteAll(ctx, first); err != nil {
		return nil, err
	}
	var demoted []*deletion
	for _, d := range first {
		if bloberror.HasCode(d.err, codeDirectoryNotEmpty) {
			d.err = errDirectory()
		}
		results[d.entry].Err = d.err
		// After a miss, somebody else or an earlier attempt has demoted the version.
		isDemoted := d.target == (ref{}) && (d.err == nil || missed(d.err))
		if isDemoted && req.Permanent && b.versions {
			demoted = append(demoted, d)
		}
	}
	second, err := b.secondSteps(further(ctx), req, demoted)
	if err == nil {
		demoted = second
		err = b.deleteAll(further(ctx), second)
	}
	if err != nil && ctx.Err() != nil {
		return nil, err
	}
	for _, d := range demoted {
		switch result := &results[d.entry]; {
		case err != nil:
			result.Err = err
		case result.Err != nil || !errors.Is(d.err, fs.ErrNotExist):
			// Where versioning has been turned off, the first step may leave no version.
			result.Err = d.err
		}
	}
	return results, nil
}

func firstStep(req driver.DeleteRequest, e driver.Entry) (*deletion, error) {
	d := &deletion{key: e.Key}
	badName := checkName(e.Key)
	if badName != nil && (e.ETag == "" || e.Key == "") {
		return d, badName
	}
	if req.Permanent && !isNull(e.VersionID) {
		target := parseID(e.VersionID)
		if target == (ref{}) {
			return d, errs.Invalid("%q is not the ID of a version or a snapshot", e.VersionID)
		}
		if !e.Current || target.snapshot != "" {
			d.target = target
			return d, nil
		}
	}
	// With its ETag, even a name that the service alters cannot hit another blob.
	if req.Permanent || req.IfUnchanged || badName != nil {
		d.ifMatch = e.ETag
		if e.ETag == "" {
			return d, errs.Invalid("the entry has no ETag, so a later write could not be spared")
		}
	}
	return d, nil
}

// secondSteps names the versions that the base blobs have become.
func (b *backend) secondSteps(ctx context.Context, req driver.DeleteRequest, demoted []*deletion) ([]*deletion, error) {
	// A blob from before versioning gets an ID when it stops being current, and no
	// reply tells which. A hierarchical namespace has no versions.
	var withoutID []string
	for _, d := range demoted {
		if isNull(req.Entries[d.entry].VersionID) && !b.hierarchical.Load() {
			withoutID = append(withoutID, d.key)
		}
	}
	histories, err := b.histories(ctx, withoutID)
	if err != nil {
		return nil, err
	}
	var second []*deletion
	for _, d := range demoted {
		e := req.Entries[d.entry]
		if isNull(e.VersionID) {
			history := histories[d.key]
			i := slices.IndexFunc(history, func(v driver.Entry) bool { return v.ETag == e.ETag && !v.Current && !v.Snapshot })
			if i < 0 {
				continue
			}
			e = history[i]
		}
		target := parseID(e.VersionID)
		if target.version == "" {
			return nil, errs.Invalid("%q is not the ID of a version", e.VersionID)
		}
		second = append(second, &deletion{entry: d.entry, key: d.key, target: target})
	}
	return second, nil
}

// deleteGoverned deletes a version under an unlocked policy. Azure has no
// bypass: the policy has to be deleted first.
func (b *backend) deleteGoverned(ctx context.Context, req driver.DeleteRequest, refusal error) error {
	if len(req.Entries) > 1 {
		return errs.New(errors.ErrUnsupported, "a batch cannot lift an immutability policy")
	}
	e := req.Entries[0]
	props, err := b.properties(ctx, e.Key, e.VersionID)
	if err != nil {
		return err
	}
	lock := lockOf(props)
	if lock.Mode != driver.Governance || lock.LegalHold || etagOf(props.ETag) != e.ETag {
		return refusal
	}
	client, err := b.blob(e.Key, parseID(e.VersionID))
	if err != nil {
		return err
	}
	further := 0
	if isNull(e.VersionID) {
		further = 2 // a listing for the ID that it gets, and the second step
	} else if e.Current {
		further = 1
	}
	return cloud.Bypass{
		Until: lock.RetainUntil, Further: further,
		Lift: func(ctx context.Context) error {
			_, _, err := send(ctx, "DeleteBlobImmutabilityPolicy", mayLock, with(client.DeleteImmutabilityPolicy, nil))
			return err
		},
		Delete: func(ctx context.Context) error {
			results, err := b.delete(ctx, req, retry.Prepaid)
			if err != nil {
				return err
			}
			return results[0].Err
		},
		Relock: func(ctx context.Context) error {
			return b.relock(ctx, req, cmp.Or(e.VersionID, driver.NullVersion), lock.RetainUntil)
		},
	}.Run(ctx)
}

// relock gives the one entry of req, which had this ID, its unlocked policy back.
func (b *backend) relock(ctx context.Context, req driver.DeleteRequest, id string, until time.Time) error {
	key := req.Entries[0].Key
	now, err := b.properties(ctx, key, id)
	if isNull(id) && errors.Is(err, fs.ErrNotExist) {
		// The first step may have made it a previous version, with an ID.
		second, listErr := b.secondSteps(retry.Prepaid(ctx), req, []*deletion{{key: key}})
		if len(second) == 0 {
			return cmp.Or(listErr, err)
		}
		return b.relock(retry.Prepaid(ctx), req, second[0].target.version, until)
	}
	if err != nil || lockOf(now).Mode != "" {
		return err
	}
	client, err := b.blob(key, parseID(id))
	if err != nil {
		return err
	}
	return setPolicy(retry.Prepaid(ctx), client, driver.Governance, until)
}

// removeEmptyDirectories tidies a hierarchical namespace. Azure refuses to
// delete a directory that holds anything, and one that stays holds no data, so
// failures are ignored.
func (b *backend) removeEmptyDirectories(ctx context.Context, req driver.DeleteRequest) {
	dirs := map[string]bool{}
	for _, e := range req.Entries {
		for i := len(req.Tree) - 1; i < len(e.Key) && strings.HasPrefix(e.Key, req.Tree); i++ {
			if e.Key[i] == '/' && checkName(e.Key[:i]) == nil {
				dirs[e.Key[:i]] = true
			}
		}
	}
	// Backwards, a directory comes after those inside it.
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(dirs))) {
		props, header, err := send(ctx, "GetBlobProperties", mayRead, with(b.container.NewBlobClient(dir).GetProperties, nil))
		if err == nil && isDirectory(header) && props.ETag != nil {
			_ = b.deleteAll(ctx, []*deletion{{key: dir, ifMatch: etagOf(props.ETag)}})
		}
	}
}
