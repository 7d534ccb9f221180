package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/vfs"
)

var losses = map[string]vfs.Loss{"encryption": vfs.LossEncryption, "locks": vfs.LossLocks}

// lossFlag adds --allow-loss. It takes both names on every command, so that a script
// can give all its commands the same flags. offered are those that matter to this one.
func lossFlag(cmd *cobra.Command, allowed *vfs.Loss, usage string, offered ...string) {
	const name = "allow-loss"
	cmd.Flags().Var(&value{kind: strings.Join(offered, "|"), repeats: true, parse: func(text string) error {
		for word := range strings.SplitSeq(text, ",") {
			loss, known := losses[strings.ToLower(strings.TrimSpace(word))]
			if !known {
				return fmt.Errorf("%q is not known; give %s", word, strings.Join(offered, " or "))
			}
			*allowed |= loss
		}
		return nil
	}}, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(offered, cobra.ShellCompDirectiveNoFileComp)) // the flag is new
}

func (a *app) warnOfUnreadLocks(verb string) {
	a.warnf("locks could not be read, so if there are any, they were not %s; reading them takes %s.", verb, lockRights(a.args[0]))
}
