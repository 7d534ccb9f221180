package audit

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/report"
)

func counted[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.FormatInt(int64(n), 10) + " " + noun
}

func date(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// when words the time at which a rule acts.
func (a *auditor) when(t time.Time) string {
	if t.After(a.rules.Now) {
		return "on " + date(t)
	}
	return "at any moment"
}

func ruleNamed(name string) string {
	if name == "" {
		return "a lifecycle rule"
	}
	return "the lifecycle rule " + strconv.Quote(name)
}

func (a *auditor) nameOf(key string) string { return strings.TrimPrefix(key, a.Prefix) }

// unchecked records that something is not known, and why.
func (a *auditor) unchecked(code report.Code, what string, cause error) *report.Finding {
	f := a.add(report.LevelUnchecked, code, "%s: %s.", what, strings.TrimSuffix(errs.Describe(cause), "."))
	switch {
	case errors.Is(cause, fs.ErrPermission):
		f.Remedy = "Grant that right, or audit once as someone who has it."
	case errors.Is(cause, errors.ErrUnsupported):
		f.Remedy = "Look it up with the provider's own tools."
	case errors.Is(cause, errNoPace):
		f.Remedy = "Audit again after the next backup."
	case errors.Is(cause, errNotAsked) && a.lookups == fewLookups:
		f.Remedy = "An audit asks about more."
	default:
		f.Remedy = "Audit again."
	}
	return f
}
