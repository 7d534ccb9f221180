package cli

import (
	"context"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/vfs"
)

// This file has the functions of the providers' table: what their variables choose,
// and how to choose the same in another shell or in a pod.

const (
	gcsEmulator     = "STORAGE_EMULATOR_HOST"
	azureAccount    = "AZURE_STORAGE_ACCOUNT"
	azureConnection = "AZURE_STORAGE_CONNECTION_STRING"
	s3DefaultRegion = "us-east-1"
)

// In each list, the first variable that is set counts.
var (
	s3Endpoints = []string{"S3_ENDPOINT", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}
	s3Regions   = []string{"S3_REGION", "AWS_REGION", "AWS_DEFAULT_REGION"}
	s3Profiles  = []string{"AWS_PROFILE", "AWS_DEFAULT_PROFILE"}
)

// Pod is how a pod reaches a store.
type Pod struct {
	Variables []PodVariable
	// IdentityLabels lets the pod act as its service account.
	IdentityLabels map[string]string
}

// PodVariable is one setting of a pod.
type PodVariable struct {
	// Names is the variables that override each other. The first gets the value. The
	// others are emptied, so that a Secret cannot choose another store.
	Names []string
	Value string
	// IsHint says that the variable does not choose the store, so the others are left alone.
	IsHint bool
	// InSecret says that the value must come from a Secret.
	InSecret bool
}

// assign leaves a value that may hold a secret to the shell, which stops if it is unset.
func assign(name, value string) string {
	holdsLogin := strings.Contains(name, "ENDPOINT") && strings.ContainsAny(value, "@?")
	if holdsLogin || name == azureConnection {
		return name + `="${` + name + `:?}"`
	}
	return name + "=" + ui.ShellJoin(value)
}

// firstSet assigns the first of the variables that has a value, if any has.
func (s System) firstSet(names ...string) []string {
	for _, name := range names {
		if value := s.variable(name); value != "" {
			return []string{assign(name, value)}
		}
	}
	return nil
}

// repeatEach is for variables of which the first chooses the store.
func repeatEach(names ...string) func(System, Target) ([]string, bool) {
	return func(sys System, _ Target) (assignments []string, settled bool) {
		for _, name := range names {
			assignments = append(assignments, sys.firstSet(name)...)
		}
		return assignments, sys.variable(names[0]) != ""
	}
}

func repeatS3(sys System, t Target) (assignments []string, settled bool) {
	inURL := optionsOf(t.URL).Has("endpoint")
	if !inURL {
		assignments = sys.firstSet(s3Endpoints...)
	}
	// On AWS, a bucket's region is found.
	region := sys.firstSet(s3Regions...)
	isDefault := len(region) == 0 || strings.HasSuffix(region[0], "="+s3DefaultRegion)
	if vfs.EndpointOf(t.Path) != vfs.DefaultEndpoint && !isDefault {
		assignments = append(assignments, region...)
	}
	assignments = append(assignments, sys.firstSet(s3Profiles...)...)
	return assignments, inURL || sys.variable(s3Endpoints[0]) != ""
}

// podOnS3 asks what the variables and the profile say. A URL's own options travel with it.
func podOnS3(ctx context.Context, e *Env, t Target) (Pod, error) {
	if optionsOf(t.URL).Has("profile") {
		return Pod{}, result.Usagef("a pod has no AWS profiles; take --profile or profile= out of %s, and set AWS_PROFILE for verso job itself", t.URL)
	}
	if optionsOf(t.URL).Has("endpoint") && e.variable(s3Endpoints[0]) != "" {
		return Pod{}, nil // the variable is for another server
	}
	_, rest, _ := strings.Cut(t.FolderURL(), "://")
	bucket, _, _ := strings.Cut(rest, "/")
	opened, err := e.Mux.Open(ctx, "s3://"+bucket)
	root, ok := opened.(*s3fs.Path)
	if err != nil || !ok {
		return Pod{}, err
	}
	pod := Pod{Variables: []PodVariable{{Names: s3Endpoints, Value: root.Endpoint()}}}
	// On AWS the pod's own region is nearer than the default.
	if root.Endpoint() != "" || root.Region() != s3DefaultRegion {
		pod.Variables = append(pod.Variables, PodVariable{Names: s3Regions, Value: root.Region(), IsHint: true})
	}
	return pod, nil
}

func podOnGCS(_ context.Context, e *Env, _ Target) (Pod, error) {
	return Pod{Variables: []PodVariable{{Names: []string{gcsEmulator}, Value: e.Getenv(gcsEmulator)}}}, nil
}

// azureAccountSetting names a connection string's account too. azfs then refuses one for another account.
func azureAccountSetting(sys System, t Target) string {
	account := sys.variable(azureAccount)
	if account == "" && sys.variable(azureConnection) != "" {
		return strings.TrimPrefix(vfs.EndpointOf(t.Path), "account ")
	}
	return account
}

func repeatAzure(sys System, t Target) (assignments []string, settled bool) {
	account := azureAccountSetting(sys, t)
	if account != "" {
		assignments = []string{assign(azureAccount, account)}
	}
	return append(assignments, sys.firstSet(azureConnection)...), account != ""
}

// podOnAzure also keeps what the URL means, which depends on whether the two variables are set.
func podOnAzure(_ context.Context, e *Env, t Target) (Pod, error) {
	account := azureAccountSetting(e.System, t)
	pod := Pod{
		Variables:      []PodVariable{{Names: []string{azureAccount}, Value: account}},
		IdentityLabels: map[string]string{"azure.workload.identity/use": "true"},
	}
	connected := e.variable(azureConnection) != ""
	accountInPath := account == "" && !optionsOf(t.URL).Has("account")
	if connected || accountInPath {
		pod.Variables = append(pod.Variables, PodVariable{Names: []string{azureConnection}, InSecret: connected})
	}
	return pod, nil
}
