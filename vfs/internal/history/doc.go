// Package history turns a store's pages into the histories of its files, each
// newest first. It checks what every reader assumes of a listing, repairs what
// can be repaired for certain, and marks or refuses the rest.
//
// # What a server may do
//
//   - List a file's entries apart, or all markers last: the page is regrouped, and merged
//     by time.
//   - List a history oldest first: it is reversed.
//   - Send an order that neither explains: the history is marked, and what depends on the
//     order fails.
//   - Give times that contradict the order: the history is Misdated, and what goes by times
//     fails for it. An entry without a time keeps its place.
//   - Skip the rest of a file at a page's end: that file is listed again, unless the page
//     is Seamless.
//   - Lose its place when a cursor's entry is deleted: a page's last entries are held back
//     until the next page has arrived.
//   - Start a file again, or repeat a page: each entry counts once, and versions written
//     since the listing began are passed over.
//   - Mark two entries as current: the store is asked which it serves.
//   - Never advance: the listing fails.
//
// # Listing side by side
//
// One listing is a chain of round trips. So a tree is listed as key ranges:
//
//  1. The first and last keys of a full page share a prefix. Such a prefix holds about a
//     page of keys.
//  2. The lister keeps the rest of that prefix, and gives the keys after it to a scout.
//  3. The scout finds the next key with a listing of one entry, and hands that key's prefix
//     to an idle lister.
//  4. The scout goes on from there, and every lister can split again. Where a shorter
//     prefix changes, another scout goes ahead to its next change.
//
// The ranges always partition the tree, so a bad guess costs requests and never a key. Past
// a first allowance, a new range is made only for each half page of entries that has been
// listed. A tree of two pages is never split.
//
// ordered.go gives such ranges to a caller that needs them in order. It lists about 130
// pages ahead at most.
//
// A shard's key range is applied here (range.go), so every operation on a tree has it. The
// files of a history copy's record are hidden (records.go). Times are those that the store
// shows: a [Layer] of package copies gives the original ones.
package history
