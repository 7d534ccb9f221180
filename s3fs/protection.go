package s3fs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/copying"
)

// defaultKey is the KMS key of a write that names none.
const defaultKey = "alias/aws/s3"

// protectionOf reads the headers of a reply.
func protectionOf(out *s3.HeadObjectOutput) copying.Protection {
	held := out.ObjectLockLegalHoldStatus == types.ObjectLockLegalHoldStatusOn
	p := copying.Protection{Locked: held || aws.ToTime(out.ObjectLockRetainUntilDate).After(time.Now())}
	if out.StorageClass != standardClass {
		p.Class = string(out.StorageClass)
	}
	switch out.ServerSideEncryption {
	case "":
	case types.ServerSideEncryptionAes256:
		p.Encryption = copying.StoreKey
	case types.ServerSideEncryptionAwsKms:
		p.Encryption = copying.UserKey
	case types.ServerSideEncryptionAwsKmsDsse:
		p.Encryption = copying.UserKeyTwice
	default:
		p.Encryption = copying.Builtin
	}
	if p.Encryption >= copying.UserKey {
		p.Key = cmp.Or(aws.ToString(out.SSEKMSKeyId), defaultKey)
	}
	return p
}

// Encrypts reports whether the bucket has default encryption. On AWS every bucket has.
func (b *backend) Encrypts(ctx context.Context) (bool, error) {
	if b.atAWS() {
		return true, nil
	}
	out, err := send(ctx, b, "s3:GetEncryptionConfiguration", (*s3.Client).GetBucketEncryption, &s3.GetBucketEncryptionInput{Bucket: &b.bucket})
	switch {
	case errors.Is(err, fs.ErrPermission) && b.quirks().hasInterfaceEndpoints && strings.HasSuffix(b.service(), ".vpce.amazonaws.com"):
		return true, nil // an interface endpoint
	case errors.Is(err, errors.ErrUnsupported), refusalOf(err).is("ServerSideEncryptionConfigurationNotFoundError"):
		return false, nil
	case err != nil:
		return false, aboutBucket(err)
	}
	for _, rule := range cmp.Or(out.ServerSideEncryptionConfiguration, &types.ServerSideEncryptionConfiguration{}).Rules {
		if byDefault := rule.ApplyServerSideEncryptionByDefault; byDefault != nil && byDefault.SSEAlgorithm != "" {
			return true, nil
		}
	}
	return false, nil
}
