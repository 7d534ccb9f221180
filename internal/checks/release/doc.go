// Package release holds the tests of the module as a whole: its recorded API,
// what each package links, the manual, and its use from outside the checkout.
package release
