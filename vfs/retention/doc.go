// Package retention decides which backups to keep, and removes the others for
// good.
//
// A [Layout] says what a backup looks like, and a [Policy] which ones stay.
// [Run] does the whole job from one listing. Its three steps are also offered
// apart: [Find] lists, [Policy.Plan] decides without any I/O, and [Apply] carries
// out a plan, which may have been saved as JSON in between.
//
// Whatever the policy and the clock say, each group keeps its newest complete
// backup, unless [Policy.ExpireIdle] retires it. A file that the layout does not
// match is never touched.
//
// # Options
//
// Find, Apply and Run take vfs's sweep options, but for those that choose files or
// versions, such as WithFilter. Ages go by the store's clock, unless WithNow is given.
//
// # Limits
//
// A listing with more than two million backups, or with more than ten million
// versions in them, is refused as soon as that shows.
package retention
