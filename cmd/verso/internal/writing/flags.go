// Package writing has the flags that say how a command's new versions are written:
// their metadata, tags, class, encryption and lock.
package writing

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/vfs"
)

// Help is a paragraph for the help of a command that has the flags.
const Help = `A lock is set in the same write as the data. Only a hold that could turn off the
bucket's default period follows it. --lock-for counts from the start of the run,
by the store's clock. Nobody can lift or shorten a lock in compliance mode. A
write fails if its lock, its encryption or its class is not honoured.`

// Flags is the flags. A command calls Add, and in its check Options.
type Flags struct {
	metadata, tags map[string]string
	class, kmsKey  string
	encrypt        bool
	lockMode       vfs.LockMode
	lockFor        time.Duration
	legalHold      bool
}

// Add declares the flags.
func (w *Flags) Add(f *cli.Flags) {
	w.metadata = map[string]string{}
	w.tags = map[string]string{}
	f.Var(pairs(w.metadata, strings.ToLower), "metadata", "store the metadata `NAME=VALUE` (may be repeated)")
	f.Var(pairs(w.tags, strings.Clone), "tag", "set the tag `NAME=VALUE` (may be repeated)")
	f.Var(cli.Text(&w.class), "storage-class", "store in this `CLASS` or tier, in the provider's words")
	f.Bool(&w.encrypt, "sse", "encrypt with the store's own keys, in place of the bucket's default")
	f.Var(cli.Text(&w.kmsKey), "kms-key", "encrypt with this KMS `KEY`, or Azure encryption scope")
	f.Var(cli.Choice(&w.lockMode, string(vfs.Governance), string(vfs.Compliance)), "lock-mode", "lock each new version in this `MODE`: governance or compliance")
	f.Var(cli.Duration(&w.lockFor), "lock-for", "let that lock last for `D`, such as 30d")
	f.Bool(&w.legalHold, "legal-hold", "put each new version under a legal hold")
}

// pairs is a flag of NAME=VALUE. spell gives a name as the store keeps it.
func pairs(dst map[string]string, spell func(string) string) *cli.Value {
	return &cli.Value{Kind: "pairs", Repeats: true, Parse: func(text string) error {
		name, value, found := strings.Cut(text, "=")
		name = spell(name)
		_, given := dst[name]
		switch {
		case !found || strings.TrimSpace(name) == "":
			return errors.New("write NAME=VALUE, and repeat the flag for each name")
		case given:
			return fmt.Errorf("%q is given twice; keep one", name)
		}
		dst[name] = value
		return nil
	}}
}
