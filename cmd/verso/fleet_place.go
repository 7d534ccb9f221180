package main

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/versofs/versofs/vfs"
)

// defaultEndpoint stands for the provider's own servers.
const defaultEndpoint = "default"

// endpointOf names the server of t's store, which its URL need not show.
func (a *app) endpointOf(t target) string {
	var address string
	switch p := t.Path.(type) {
	case interface{ Endpoint() string }:
		address = p.Endpoint()
	case interface{ Account() string }:
		return "account " + p.Account()
	default:
		if namespace := strings.Trim(a.getenv("VAULT_NAMESPACE"), "/ \n"); namespace != "" && strings.HasPrefix(t.url, "vault") {
			return "namespace " + namespace
		} else if strings.HasPrefix(t.url, "gs://") {
			address = strings.TrimSpace(a.getenv("STORAGE_EMULATOR_HOST"))
		}
	}
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || strings.HasSuffix(u.Hostname(), ".amazonaws.com") {
		return defaultEndpoint
	}
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(u.Host), ":443"), ":80") + strings.TrimRight(u.Path, "/")
}

// placeOf returns the elements of a tree's name. The first names the store.
func placeOf(t target) ([]string, error) {
	place, err := vfs.PlaceOf(t.Path)
	if place.Key == "" {
		return []string{place.Store}, err
	}
	return append([]string{place.Store}, strings.Split(place.Key, "/")...), err
}

// checkApart refuses two targets of which one holds the other. Each would be
// thinned by both policies, and could lose what the other's guards keep.
func (a *app) checkApart(jobs []retainJob) error {
	type placed struct {
		*retainJob
		place []string
	}
	all := make([]placed, len(jobs))
	for i := range jobs {
		place, err := placeOf(jobs[i].target)
		if err != nil {
			return err
		}
		all[i] = placed{&jobs[i], place}
	}
	// A tree then comes just before those in it, so only a * needs to meet all others.
	slices.SortStableFunc(all, func(x, y placed) int { return slices.Compare(x.place, y.place) })
	for i, x := range all {
		others := all[i+1 : min(i+2, len(all))]
		if x.wild {
			others = all
		}
		for _, y := range others {
			n := min(len(x.place), len(y.place))
			if x.retainJob != y.retainJob && slices.EqualFunc(x.place[:n], y.place[:n], func(e, f string) bool {
				return e == f || x.wild && e == "*" || y.wild && f == "*"
			}) {
				return usagef("%s overlaps %s; a folder may belong to one target only", y.describe(), x.describe())
			}
		}
	}
	return nil
}

func (j *retainJob) describe() string {
	if j.origin == "" {
		return j.url
	}
	return j.url + " (" + j.origin + ")"
}

// findStars notes whether a URL is a pattern. With escaped=true it is exact, as everywhere.
func (j *retainJob) findStars() error {
	_, query, _ := strings.Cut(j.written, "?")
	options, _ := url.ParseQuery(query)
	if exact, _ := strconv.ParseBool(options.Get("escaped")); exact && strings.Contains(j.written, "://") {
		return nil
	}
	whole := 0
	for element := range strings.SplitSeq(keyOf(j.Path), "/") {
		if element == "*" {
			whole++
		}
	}
	if j.wild = whole > 0; whole != strings.Count(j.typed, "*") {
		return usagef("in %s, a * must stand alone for one whole folder level, as in s3://bucket/clusters/*/etcd", printable(j.typed))
	}
	return nil
}

// addSettings adds variables to those that a go-ahead command repeats, once.
func (a *app) addSettings(settings string) {
	if !strings.Contains(a.settings, settings) {
		a.settings += settings
	}
}
