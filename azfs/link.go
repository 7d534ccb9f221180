package azfs

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
)

// clockSlack is how far ahead of Azure's clock ours may be.
const clockSlack = 15 * time.Minute

var (
	_ vfs.Signer = (*backend)(nil)

	mayDelegate = right{"generateUserDelegationKey/action on the account", "Reader", "the account's key"}
)

func (b *backend) Sign(ctx context.Context, req vfs.SignRequest) (vfs.Link, error) {
	r := parseID(req.VersionID)
	client, err := b.blob(req.Key, r)
	if err != nil {
		return vfs.Link{}, err
	}
	// The client's own signature may grant far more than this one read.
	if u, err := url.Parse(client.URL()); err != nil || u.Query().Has("sig") {
		return vfs.Link{}, errs.Hint(errs.New(errors.ErrUnsupported, "a shared access signature cannot sign a link"), "use the account's key, or sign in with Entra ID")
	}
	link := vfs.Link{Expires: time.Now().Add(req.Life).Truncate(time.Second)}
	if r != (ref{}) {
		link.VersionID = req.VersionID
	}
	read := sas.BlobPermissions{Read: true}
	link.URL, err = client.GetSASURL(read, link.Expires, nil)
	if !errors.Is(err, bloberror.MissingSharedKeyCredential) {
		return link, translate(err, right{})
	}
	start, end := time.Now().Add(-clockSlack).UTC().Format(sas.TimeFormat), link.Expires.UTC().Format(sas.TimeFormat)
	key, _, err := send(ctx, "GetUserDelegationKey", mayDelegate, func(ctx context.Context) (*service.UserDelegationCredential, error) {
		return b.service.GetUserDelegationCredential(ctx, service.KeyInfo{Start: &start, Expiry: &end}, nil)
	})
	if err != nil {
		return vfs.Link{}, err
	}
	values := sas.BlobSignatureValues{
		ContainerName: b.name, BlobName: req.Key, BlobVersion: r.version,
		Permissions: read.String(), ExpiryTime: link.Expires.UTC(),
	}
	if r.snapshot != "" {
		values.SnapshotTime = r.created
	}
	query, err := values.SignWithUserDelegation(key)
	separator := "?"
	if strings.Contains(client.URL(), "?") {
		separator = "&"
	}
	link.URL = client.URL() + separator + query.Encode()
	return link, translate(err, right{})
}
