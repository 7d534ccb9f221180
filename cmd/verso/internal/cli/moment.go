package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs"
)

// Moment is a flag that takes a time. An age is only provisional until [Env.Resolve] has been called.
type Moment struct {
	Time        time.Time
	flag, typed string
}

// IsSet reports whether the flag was given.
func (m *Moment) IsSet() bool { return m.typed != "" }

// Moment declares such a flag.
func (f *Flags) Moment(dst *Moment, name, usage string) {
	f.Var(Parsed("time", dst, func(text string) (Moment, error) {
		t, err := timespec.ParseTime(text, f.clock.Now(), f.clock.Zone)
		if err == nil && t.Unix() < 0 {
			err = fmt.Errorf("%q is before 1970; give a later time", text)
		}
		return Moment{t, name, text}, err
	}), name, usage)
}

// Resolve counts an age back from the store's clock, and says how an age or a date
// was read. A go-ahead command repeats that time, since an age would have moved on.
func (e *Env) Resolve(ctx context.Context, t Target, m *Moment) error {
	if !m.IsSet() {
		return nil
	}
	if age, err := timespec.ParseDuration(m.typed); err == nil {
		now, err := vfs.Now(ctx, t.Path)
		if err != nil {
			return err
		}
		m.Time = now.Add(-age)
		if e.Result.Shard != nil {
			return result.Usagef("each shard would read --%s %s as another time; give them all the same one, such as %s",
				m.flag, ui.Printable(m.typed), e.Out.Stamp(m.Time))
		}
	}
	e.Flags.Repeat(m.flag, m.Time.Format(time.RFC3339Nano))
	e.Result.Time = m.Time
	if _, err := time.Parse(time.RFC3339, strings.TrimSpace(m.typed)); err != nil {
		e.Out.Asidef("Reading --%s %s as %s.", m.flag, ui.Printable(m.typed), m.Time.In(e.Zone).Format("2006-01-02 15:04:05 -07:00 (MST)"))
	}
	return nil
}

// ViewAt returns t as it was at m, or as it is if m was not given.
func (e *Env) ViewAt(ctx context.Context, t Target, m *Moment) (vfs.Path, error) {
	if !m.IsSet() {
		return t.Path, nil
	}
	t = t.WithHistory()
	if err := t.NeedHistory(); err != nil {
		return nil, err
	}
	err := e.Resolve(ctx, t, m)
	return vfs.AsOf(t.Path, m.Time), err
}

// PastOf is ViewAt for a time that must have passed.
func (e *Env) PastOf(ctx context.Context, t Target, m *Moment) (vfs.Path, error) {
	view, err := e.ViewAt(ctx, t, m)
	if err != nil || !m.Time.After(e.Start) {
		return view, err
	}
	now, err := vfs.Now(ctx, t.Path)
	if err == nil && m.Time.After(now) {
		err = result.Usagef("--%s %s is in the future; give a time that has passed", m.flag, e.Out.Stamp(m.Time))
	}
	return view, err
}
