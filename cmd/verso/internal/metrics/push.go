package metrics

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const pushLimit = 10 * time.Second

// Gateway is a Pushgateway.
type Gateway struct {
	// job is the URL up to the job's name and any labels of the user's. It has no password.
	job  string
	user *url.Userinfo
}

// ParseGateway reads a gateway's URL, which may go on with /metrics/job/NAME and
// further labels. Its errors never show the text, which may hold a password.
func ParseGateway(text string) (*Gateway, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || !isPlainHTTP(u) || strings.ContainsAny(text, "?#") {
		return nil, errors.New("it is not of the form http://[USER:PASSWORD@]HOST:PORT[/PATH]; percent-encode any /, ? or # in a password")
	}
	g := &Gateway{user: u.User}
	u.User = nil
	g.job = strings.TrimRight(u.String(), "/")
	namesJob := strings.Contains(u.Path, "/metrics/job/") || strings.Contains(u.Path, "/metrics/job@base64/")
	if !namesJob {
		g.job = strings.TrimSuffix(g.job, "/metrics") + "/metrics/job/verso"
	}
	return g, nil
}

func isPlainHTTP(u *url.URL) bool {
	isHTTP := u.Scheme == "http" || u.Scheme == "https"
	// A password with a slash leaves its end in the path.
	passwordInPath := strings.Contains(strings.ReplaceAll(u.Path, "@base64/", ""), "@")
	return isHTTP && u.Hostname() != "" && !passwordInPath
}

// HasLogin reports whether the URL had a user or a password.
func (g *Gateway) HasLogin() bool { return g.user != nil }

// String returns the URL without them.
func (g *Gateway) String() string { return g.job }

// Push sends each group by POST, which unlike PUT keeps the metrics that it does
// not name. It stops at the first failure.
func (g *Gateway) Push(ctx context.Context, groups []Group) error {
	// A redirect would turn the POST into a GET, whose success says nothing.
	client := &http.Client{Timeout: pushLimit, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	defer client.CloseIdleConnections()
	for _, group := range groups {
		if err := g.post(ctx, client, group); err != nil {
			return err
		}
	}
	return nil
}

func (g *Gateway) post(ctx context.Context, client *http.Client, group Group) error {
	address := g.job
	for i, value := range group.values() {
		if *value != "" {
			address += "/" + idLabels[i] + "@base64/" + base64.RawURLEncoding.EncodeToString([]byte(asText(*value)))
		}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(Text(group)))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	if password, _ := g.user.Password(); g.HasLogin() {
		req.SetBasicAuth(g.user.Username(), password)
	}
	resp, err := client.Do(req)
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err) // the wrapper repeats the address
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 300)) // it only adds to the status
	switch resp.StatusCode {
	case http.StatusOK, http.StatusAccepted, http.StatusNoContent:
		return nil
	case http.StatusBadRequest:
		return fmt.Errorf("it refused them: %s", bytes.TrimSpace(body))
	}
	return fmt.Errorf("it answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
}
