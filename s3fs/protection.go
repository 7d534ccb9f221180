package s3fs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/vfs/driver"
)

// defaultKey is the KMS key of a write that names none.
const defaultKey = "alias/aws/s3"

// encryptionOf reads the headers of a reply.
func encryptionOf(out *s3.HeadObjectOutput) (_ driver.Encryption, key string) {
	key = cmp.Or(aws.ToString(out.SSEKMSKeyId), defaultKey)
	switch out.ServerSideEncryption {
	case "":
		return "", ""
	case types.ServerSideEncryptionAes256:
		return driver.StoreKey, ""
	case types.ServerSideEncryptionAwsKms:
		return driver.UserKey, key
	case types.ServerSideEncryptionAwsKmsDsse:
		return driver.UserKeyTwice, key
	}
	return driver.Builtin, ""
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
