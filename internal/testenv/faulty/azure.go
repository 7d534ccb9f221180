package faulty

import (
	"github.com/versofs/versofs/internal/testenv/aztest"
)

func gateAzure(server *aztest.Server, g *Gate) *wire {
	server.SetHook(func(op aztest.Op) *aztest.Error {
		if op.Needs != aztest.Delete && op.Needs != aztest.DeleteVersion {
			return nil
		}
		if r, ok := azureDialect.refusals[g.refuseEntry(op.Name, op.VersionID+op.Snapshot)]; ok {
			return &aztest.Error{Status: r.status, Code: r.code}
		}
		return nil
	})
	return &wire{gate: g, server: server, dialect: azureDialect}
}
