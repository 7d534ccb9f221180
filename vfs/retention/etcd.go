package retention

import (
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs/internal/verify"
)

// EtcdManagerLayout returns the layout of etcd-manager's backups: folders whose
// names start with an RFC 3339 time, each with etcd.backup.gz and then
// _etcd_backup.meta. Any other file in such a folder is left alone.
func EtcdManagerLayout() Layout {
	const data, meta = "etcd.backup.gz", "_etcd_backup.meta"
	return Layout{
		Pattern:    `(?P<time>\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d))(?s:.*)`,
		TimeFormat: time.RFC3339,
		Folder:     true,
		LastFile:   meta,
		Required:   []string{data},
		Only:       []string{data, meta},

		Name:          "*-000001",
		Format:        verify.Etcd,
		OneSeries:     true,
		ControlFolder: "control",
	}
}

// EtcdManagerPolicy returns etcd-manager's rule: every backup for an hour, the
// oldest of each UTC hour for ETCD_MANAGER_HOURLY_BACKUPS_RETENTION (168h if
// empty), and the oldest of each UTC day for ETCD_MANAGER_DAILY_BACKUPS_RETENTION
// (730d). Pass [os.Getenv] to read the two variables, or nil for the defaults.
func EtcdManagerPolicy(getenv func(name string) string) (Policy, error) {
	p := Policy{
		Within: time.Hour,
		Hourly: Periods{Within: 7 * timespec.Day, Oldest: true},
		Daily:  Periods{Within: 2 * timespec.Year, Oldest: true},
	}
	if getenv == nil {
		return p, nil
	}
	for _, v := range []struct {
		name string
		rule *Periods
	}{
		{"ETCD_MANAGER_HOURLY_BACKUPS_RETENTION", &p.Hourly},
		{"ETCD_MANAGER_DAILY_BACKUPS_RETENTION", &p.Daily},
	} {
		text := strings.TrimSpace(getenv(v.name))
		if text == "" {
			continue
		}
		d, err := timespec.ParseDuration(text)
		if err != nil {
			return Policy{}, errs.Invalid("%s: %w", v.name, err)
		}
		v.rule.Within = d
	}
	if p.Daily.Within <= p.Hourly.Within {
		p.Daily = Periods{} // etcd-manager's daily rule starts where its hourly one ends
	}
	return p, nil
}
