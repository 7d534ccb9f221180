package gcsfs

import (
	"context"
	"slices"
	"strconv"

	"cloud.google.com/go/storage"

	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs/driver"
)

// classes are from warm to cold. A rule moves an object only to a colder one.
var classes = []string{"DURABLE_REDUCED_AVAILABILITY", "MULTI_REGIONAL", "REGIONAL", "STANDARD", "NEARLINE", "COLDLINE", "ARCHIVE"}

func (b *backend) Lifecycle(ctx context.Context) (driver.Lifecycle, error) {
	found := driver.Lifecycle{CountsCurrent: true, LocksHold: true}
	if b.invalid != nil {
		return found, b.invalid
	}
	attrs, err := send(ctx, b, request{name: "buckets.get", needs: permGetBucket, notFound: driver.ErrNoBucket}, b.bucket.Attrs)
	if err != nil || attrs == nil {
		return found, err
	}
	if attrs.SoftDeletePolicy != nil {
		found.SoftDelete = attrs.SoftDeletePolicy.RetentionDuration
	}
	var moves []driver.LifecycleRule
	for i, theirs := range attrs.Lifecycle.Rules {
		rule := ruleOf(theirs.Condition)
		rule.Name = "#" + strconv.Itoa(i+1)
		switch theirs.Action.Type {
		case storage.DeleteAction:
			found.Rules = append(found.Rules, rule)
		case storage.SetStorageClassAction:
			if move := moveTo(rule, theirs.Action.StorageClass); len(move.Classes) > 0 {
				moves = append(moves, move)
			}
		}
	}
	// Of the rules that are due at once, a delete wins, and then the coldest class.
	slices.SortStableFunc(moves, func(x, y driver.LifecycleRule) int {
		return slices.Index(classes, y.MoveTo) - slices.Index(classes, x.MoveTo)
	})
	found.Rules = append(found.Rules, moves...)
	return found, nil
}

func ruleOf(c storage.LifecycleCondition) driver.LifecycleRule {
	onlyOld := c.DaysSinceNoncurrentTime > 0 || !c.NoncurrentTimeBefore.IsZero() || c.NumNewerVersions > 0
	rule := driver.LifecycleRule{
		Current:        c.Liveness != storage.Archived && !onlyOld,
		Old:            c.Liveness != storage.Live,
		Prefixes:       c.MatchesPrefix,
		Suffixes:       c.MatchesSuffix,
		Classes:        c.MatchesStorageClasses,
		Age:            timespec.Days(c.AgeInDays),
		OldFor:         timespec.Days(c.DaysSinceNoncurrentTime),
		WrittenBefore:  c.CreatedBefore,
		ReplacedBefore: c.NoncurrentTimeBefore,
		Newer:          int(c.NumNewerVersions),
	}
	if c.DaysSinceCustomTime > 0 || !c.CustomTimeBefore.IsZero() {
		rule.Unknown = "a custom time"
	}
	return rule
}

// moveTo limits a rule to the classes from which it can move an object.
func moveTo(rule driver.LifecycleRule, class string) driver.LifecycleRule {
	warmer := slices.Clone(classes[:max(slices.Index(classes, class), 0)])
	if named := rule.Classes; len(named) > 0 {
		warmer = slices.DeleteFunc(warmer, func(from string) bool { return !slices.Contains(named, from) })
	}
	rule.Classes = warmer
	rule.MoveTo = class
	return rule
}
