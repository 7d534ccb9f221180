package azfs

import (
	"context"
	"errors"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// clockSlack is how far ahead of Azure's clock ours may be.
const clockSlack = 15 * time.Minute

var (
	_ driver.Signer = (*backend)(nil)

	mayDelegate = right{"generateUserDelegationKey/action on the account", "Reader", "the account's key"}
)

func (b *backend) Sign(ctx context.Context, req driver.SignRequest) (driver.Link, error) {
	r := parseID(req.VersionID)
	client, err := b.blob(req.Key, r)
	if err != nil {
		return driver.Link{}, err
	}
	// The client's own signature may grant far more than this one read.
	if b.usesSAS() {
		return driver.Link{}, errs.Hint(errs.New(errors.ErrUnsupported, "a shared access signature cannot sign a link"), "use the account's key, or sign in with Entra ID")
	}
	link := driver.Link{Expires: time.Now().Add(req.Life).Truncate(time.Second)}
	if r != (ref{}) {
		link.VersionID = req.VersionID
	}
	read := sas.BlobPermissions{Read: true}
	values := sas.BlobSignatureValues{
		ContainerName: b.name, BlobName: req.Key, BlobVersion: r.version,
		Permissions: read.String(), ExpiryTime: link.Expires.UTC(),
	}
	if r.snapshot != "" {
		values.SnapshotTime = r.created
	}
	query, err := b.signValues(ctx, values)
	if err != nil {
		return driver.Link{}, err
	}
	separator := "?"
	if strings.Contains(client.URL(), "?") {
		separator = "&"
	}
	link.URL = client.URL() + separator + query.Encode()
	return link, nil
}

// signValues signs with the account's key, or else with one that Azure delegates.
// A server refuses a link that names an API version which it lacks.
func (b *backend) signValues(ctx context.Context, values sas.BlobSignatureValues) (sas.QueryParameters, error) {
	if key := sharedKeyOf(b.container); key != nil {
		values.Version = baseVersion
		query, err := values.SignWithSharedKey(key)
		return query, translate(err, right{})
	}
	start := time.Now().Add(-clockSlack).UTC().Format(sas.TimeFormat)
	end := values.ExpiryTime.Format(sas.TimeFormat)
	key, _, err := send(ctx, "GetUserDelegationKey", mayDelegate, func(ctx context.Context) (*service.UserDelegationCredential, error) {
		return b.service.GetUserDelegationCredential(ctx, service.KeyInfo{Start: &start, Expiry: &end}, nil)
	})
	if err != nil {
		return sas.QueryParameters{}, err
	}
	values.Version = delegationVersion()
	query, err := values.SignWithUserDelegation(key)
	return query, translate(err, right{})
}

// sharedKeyOf returns the account's key inside c, or nil. The SDK's only other way
// to use it, GetSASURL, takes no version.
func sharedKeyOf(c *container.Client) *container.SharedKeyCredential {
	field := reflect.ValueOf(c).Elem().FieldByName("credential")
	if field.Kind() != reflect.Interface || field.IsNil() {
		return nil
	}
	if field.Elem().Type() != reflect.TypeFor[*container.SharedKeyCredential]() {
		return nil
	}
	return (*container.SharedKeyCredential)(field.Elem().UnsafePointer())
}

// usesSAS reports whether every URL of the client holds a shared access signature.
func (b *backend) usesSAS() bool {
	u, err := url.Parse(b.container.URL())
	return err != nil || u.Query().Has("sig")
}
