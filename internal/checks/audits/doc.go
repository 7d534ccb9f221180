// Package audits has the tests of vfs.Audit and retention.Audit, which need the clouds' SDKs.
package audits
