package retention

import (
	"regexp"
	"strings"
	"time"

	"github.com/versofs/versofs/vfs/internal/verify"
)

// K3sLayout returns the layout of the etcd snapshots of k3s and RKE2:
// NAME-NODE-SECONDS, perhaps with .zip, and a companion in .metadata/.
//
// names are the values of NAME to take in. The default is "etcd-snapshot", which
// leaves the "on-demand" ones alone. Each node is a group; with several names,
// each NAME-NODE is. [Policy.ExpireIdle] removes the snapshots of retired nodes,
// but never the "on-demand" ones.
func K3sLayout(names ...string) Layout {
	group := anyOf(names, "etcd-snapshot") + `-(?P<node>.+)`
	if len(names) > 1 {
		group = `(?P<group>` + anyOf(names) + `)-(?P<node>.+)`
	}
	return Layout{
		Pattern: group + `-(?P<time>\d+)(?:\.zip)?`, TimeFormat: UnixSeconds, OneSeries: true,
		Companions: []Companion{{File: ".metadata/*"}}, OnDemand: `^on-demand-`, Format: verify.Etcd,
	}
}

// TalosLayout returns the layout of talos-backup: CLUSTER-TIME.snap, perhaps with
// .zst and .age. Each cluster is a group.
func TalosLayout() Layout {
	return Layout{
		Pattern:    `(?P<group>.+)-(?P<time>\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:Z|[+-]\d\d:\d\d))\.snap(?:\.zst)?(?:\.age)?`,
		TimeFormat: time.RFC3339, OneSeries: true, Format: verify.Etcd,
	}
}

// OpenShiftLayout returns the layout of cluster-backup.sh: snapshot_TIME.db, which
// requires static_kuberesources_TIME.tar.gz beside it. Forced backups, whose
// names have __POSSIBLY_DIRTY__, are a group apart, so they push out no clean one.
//
// The times are the node's local ones: set Location if that is not UTC. If each
// pair has a folder of its own, set Depth to 2.
func OpenShiftLayout() Layout {
	return Layout{
		Pattern:    `(?:.*/)?snapshot_(?P<time>\d{4}-\d\d-\d\d_\d{6})(?P<group>__POSSIBLY_DIRTY__)?\.db`,
		TimeFormat: "2006-01-02_150405", OneSeries: true, OnDemand: "__POSSIBLY_DIRTY__", Format: verify.Etcd,
		Companions: []Companion{{File: "static_kuberesources_*.tar.gz", Of: "snapshot_*.db", Required: true}},
	}
}

// VaultLayout returns the layout of Vault's automated snapshots: NAME-NANOSECONDS.snap.
// names are the values of NAME to take in, and each is a group. The defaults are
// Vault's own "vault-snapshot", and the raft snapshot agent's "raft_snapshot".
func VaultLayout(names ...string) Layout {
	l := Layout{
		Pattern:    `(?P<group>` + anyOf(names, "vault-snapshot", "raft_snapshot") + `)-(?P<time>\d+)\.snap`,
		TimeFormat: UnixNanos, OneSeries: true, Format: verify.Vault,
	}
	switch len(names) {
	case 0:
		l.Name = "vault-snapshot-*.snap"
	case 1:
		l.Name = names[0] + "-*.snap"
	}
	return l
}

// ConsulLayout returns the layout of Consul's snapshot agent: consul-NANOSECONDS.snap.
func ConsulLayout() Layout {
	return Layout{Pattern: `consul-(?P<time>\d+)\.snap`, TimeFormat: UnixNanos, OneSeries: true, Name: "consul-*.snap", Format: verify.Consul}
}

// anyOf is a pattern for exactly the names, or for the defaults if there are none.
func anyOf(names []string, defaults ...string) string {
	if len(names) == 0 {
		names = defaults
	}
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = regexp.QuoteMeta(name)
	}
	return `(?:` + strings.Join(quoted, "|") + `)`
}
