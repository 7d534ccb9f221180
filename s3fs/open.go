package s3fs

import (
	"cmp"
	"context"
	"net/http"
	neturl "net/url"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/logging"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// idleConnections is above the 128 requests that a sweep has under way by default.
const idleConnections = 256

func schemes() []string { return []string{"s3", "do", "hos", "scw", "linode"} }

// Register makes mux open s3:// URLs, and do://, hos://, scw:// and linode://,
// which are S3 with a mandatory endpoint. Each is opened by [Open] with opts.
func Register(mux *vfs.Mux, opts ...Option) {
	for _, scheme := range schemes() {
		mux.HandleShared(scheme, cloud.Opener(Open, opts))
	}
}

// Open returns the path that a URL such as s3://bucket/key names, with a client
// of its own, which [Path.Close] frees. The URL may have the options endpoint, region, profile,
// path_style, requester_pays, tags, opaque_etags and part_size, which the path's String keeps.
//
// What neither the URL nor opts say comes from S3_ENDPOINT, S3_REGION,
// S3_ACCESS_KEY_ID and S3_SECRET_ACCESS_KEY, and then from the SDK's own
// variables, profiles and credential chain. Open sends no request to the store:
// the first operation finds the credentials, and the bucket's region.
//
// KOPS_STATE_S3_ACL is the canned ACL of each write, copy and restore that names none.
func Open(ctx context.Context, url string, opts ...Option) (*Path, error) {
	u, err := cloud.ParseURL(url, "endpoint", "region", "profile", "path_style", "requester_pays", "tags", "opaque_etags", "part_size")
	if err != nil {
		return nil, err
	}
	if !slices.Contains(schemes(), u.Scheme) {
		return nil, errs.Invalid("%s:// is not an S3 scheme (known: %s)", u.Scheme, strings.Join(schemes(), ", "))
	}
	c := newConfig(opts)
	given := cmp.Or(u.Options["endpoint"], c.endpoint)
	c.endpoint = cmp.Or(given, env("S3_ENDPOINT"))
	c.region = cmp.Or(u.Options["region"], c.region, env("S3_REGION", "AWS_REGION", "AWS_DEFAULT_REGION"))
	if text, ok := u.Options["part_size"]; ok {
		c.partSize, err = parsePartSize(text)
	}
	for name, set := range map[string]func(bool){
		"path_style":     func(on bool) { c.pathStyle = &on },
		"requester_pays": func(on bool) { c.requesterPays = on },
		"tags":           func(on bool) { c.noTags = !on },
		"opaque_etags":   func(on bool) { c.opaqueETags = on },
	} {
		if _, ok := u.Options[name]; ok {
			on, bad := u.Bool(name)
			set(on)
			err = cmp.Or(err, bad)
		}
	}
	if err = cmp.Or(err, checkBucket(u.Host), c.check(u.Host)); err != nil {
		return nil, err
	}
	if c.acl, err = aclFromEnv(); err != nil {
		return nil, err
	}
	cfg, err := loadConfig(ctx, c.region, u.Options["profile"])
	if err != nil {
		return nil, err
	}
	if given == "" && u.Options["profile"] != "" {
		if err := checkProfilesEndpoint(ctx, cfg); err != nil {
			return nil, err
		}
	}
	var connections *http.Transport
	client := s3.NewFromConfig(cfg, func(o *s3.Options) {
		c.endpoint = cmp.Or(c.endpoint, strings.TrimSpace(aws.ToString(o.BaseEndpoint)), strings.TrimSpace(aws.ToString(cfg.BaseEndpoint)))
		o.BaseEndpoint = nil
		o.Region = strings.TrimSpace(o.Region)
		o.HTTPClient, connections = withOwnConnections(o.HTTPClient)
	})
	b := newBackend(client, u.Host, rootURL(u), c)
	if b.err != nil {
		return nil, b.err
	}
	b.connections = connections
	final := client.Options()
	b.config.apply(&final)
	if u.Scheme != "s3" && final.BaseEndpoint == nil {
		return nil, errs.Invalid("%s:// needs the store's endpoint; set S3_ENDPOINT", u.Scheme)
	}
	return b.path(u.Key), nil
}

// withOwnConnections gives the SDK's HTTP client a transport whose connections can be
// closed. Its certificates and its rules for redirects stay.
func withOwnConnections(sdk s3.HTTPClient) (s3.HTTPClient, *http.Transport) {
	buildable, ok := sdk.(*awshttp.BuildableClient)
	if !ok {
		return sdk, nil
	}
	client, ok := buildable.Freeze().(*http.Client)
	if !ok {
		return sdk, nil
	}
	connections := buildable.GetTransport()
	connections.MaxIdleConnsPerHost = idleConnections
	cloud.SeparateConnections(connections)
	client.Transport = connections
	return client, connections
}

func rootURL(u driver.URL) string {
	options := neturl.Values{}
	for name, value := range u.Options {
		options.Set(name, value)
	}
	query := strings.NewReplacer("%3A", ":", "%2F", "/").Replace(options.Encode())
	return cloud.URL(u.Scheme+"://"+u.Host, query)
}

// env returns the first of the variables that is not blank. Values are trimmed,
// since one that comes from a file often ends in a newline.
func env(names ...string) string {
	for _, name := range names {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			return value
		}
	}
	return ""
}

func loadConfig(ctx context.Context, region, profile string) (aws.Config, error) {
	keys, err := keysFromEnv()
	if err != nil {
		return aws.Config{}, err
	}
	cfg, err := awsconfig.LoadDefaultConfig(ctx, func(o *awsconfig.LoadOptions) error {
		o.Region = region
		o.DefaultRegion = defaultRegion
		o.Logger = logging.Nop{}
		o.SharedConfigProfile = profile
		if profile == "" {
			o.Credentials = keys
			// A profile that is named here would come before a web identity, and
			// one that the SDK finds in the environment comes after it.
			if env("AWS_WEB_IDENTITY_TOKEN_FILE") == "" {
				o.SharedConfigProfile = env("AWS_PROFILE", "AWS_DEFAULT_PROFILE")
			}
		}
		if file := env("AWS_CONFIG_FILE"); file != "" {
			o.SharedConfigFiles = []string{file}
		}
		if file := env("AWS_SHARED_CREDENTIALS_FILE"); file != "" {
			o.SharedCredentialsFiles = []string{file}
		}
		// This is for the credential services. Off EC2, every further attempt
		// delays the news that there are no credentials.
		o.Retryer = func() aws.Retryer { return awsretry.AddWithMaxAttempts(awsretry.NewStandard(), 2) }
		return nil
	})
	if missing, ok := errs.As[awsconfig.SharedConfigProfileNotExistError](err); ok {
		return cfg, errs.Reword(nil, err, "the AWS profile %q does not exist; check AWS_PROFILE and ~/.aws/config", missing.Profile)
	}
	if err != nil {
		return cfg, errs.Reword(nil, err, "the AWS configuration could not be loaded: %s", errs.Quote(err.Error()))
	}
	return cfg, nil
}

// checkProfilesEndpoint refuses a profile for one server while a variable names another.
// The variable would win, and the bucket there may have the same name.
func checkProfilesEndpoint(ctx context.Context, cfg aws.Config) error {
	exported := env("S3_ENDPOINT", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
	for _, source := range cfg.ConfigSources {
		profile, ok := source.(awsconfig.SharedConfig)
		if !ok {
			continue
		}
		forS3, _, err := profile.GetServiceBaseEndpoint(ctx, s3.ServiceID)
		own := cmp.Or(forS3, profile.BaseEndpoint)
		if err != nil || own == "" || exported == "" || strings.TrimRight(own, "/") == strings.TrimRight(exported, "/") {
			return err
		}
		return errs.Invalid("the profile %q has an endpoint, and S3_ENDPOINT or AWS_ENDPOINT_URL names another; unset the variable, or give endpoint= in the URL", profile.Profile)
	}
	return nil
}

// aclFromEnv returns the canned ACL that kops gives its files, or "".
func aclFromEnv() (string, error) {
	acl := types.ObjectCannedACL(env("KOPS_STATE_S3_ACL"))
	if acl != "" && !slices.Contains(acl.Values(), acl) {
		return "", errs.Invalid("KOPS_STATE_S3_ACL is %q, which is none of the canned ACLs %v", acl, acl.Values())
	}
	return string(acl), nil
}

// keysFromEnv returns nil if the environment has no keys.
func keysFromEnv() (aws.CredentialsProvider, error) {
	id, secret := env("S3_ACCESS_KEY_ID"), env("S3_SECRET_ACCESS_KEY")
	if id != "" && secret != "" {
		return credentials.NewStaticCredentialsProvider(id, secret, ""), nil
	}
	if id != "" || secret != "" {
		// Going on would act as whoever the SDK's chain finds.
		return nil, errs.Invalid("only one of S3_ACCESS_KEY_ID and S3_SECRET_ACCESS_KEY is set; set both or neither")
	}
	id = env("AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY")
	secret = env("AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY")
	if id != "" && secret != "" {
		return credentials.NewStaticCredentialsProvider(id, secret, env("AWS_SESSION_TOKEN")), nil
	}
	if os.Getenv("AWS_ACCESS_KEY_ID") != "" && os.Getenv("AWS_SECRET_ACCESS_KEY") != "" {
		// The SDK would sign with them.
		return nil, errs.Invalid("AWS_ACCESS_KEY_ID or AWS_SECRET_ACCESS_KEY holds only white space; fill or unset them")
	}
	return nil, nil
}
