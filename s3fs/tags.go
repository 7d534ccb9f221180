package s3fs

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

const hintWithoutTags = "to do without tags and annotations, add tags=false to the URL's options"

// inheritTags prepares a copy in parts, which by itself keeps neither tags nor
// annotations. It fails if the copy would lose either.
func (b *backend) inheritTags(ctx context.Context, o *object, src *source) error {
	if src.noTags {
		return nil
	}
	// HEAD does not count the tags for a role that may not read them.
	tags, err := o.tagsOfCopy(ctx, src)
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	o.Tagging = tagging(tags)
	if !b.quirks().hasAnnotations {
		return nil
	}
	out, err := send(ctx, src.owner, "s3:ListObjectAnnotations", (*s3.Client).ListObjectAnnotations,
		&s3.ListObjectAnnotationsInput{Bucket: &src.owner.bucket, Key: &src.key, VersionId: optional(src.id), MaxAnnotationResults: aws.Int32(1)})
	switch {
	case err == nil && len(out.Annotations) > 0:
		return errs.Hint(errs.New(errors.ErrUnsupported, "the version has annotations, which a copy of over 5 GiB cannot keep"), hintWithoutTags)
	case err == nil || retry.Retryable(err) || src.size() <= maxSingleCopy:
		return err
	}
	retry.Log(ctx).Warn("copying without annotations, as they cannot be listed", "key", *o.Key, "error", err)
	return nil
}

// tagsOfCopy returns the tags that a copy is to have.
func (o *object) tagsOfCopy(ctx context.Context, src *source) (map[string]string, error) {
	if len(o.ownTags) > 0 {
		return o.ownTags, nil
	}
	return src.owner.tags(ctx, src.key, src.id)
}

// tagging is the header that gives an object its tags.
func tagging(tags map[string]string) *string {
	values := url.Values{}
	for name, value := range tags {
		values.Set(name, value)
	}
	return optional(strings.ReplaceAll(values.Encode(), "+", "%20"))
}

func (b *backend) ReadTags(ctx context.Context, req driver.StatRequest) (map[string]string, error) {
	return b.tags(ctx, req.Key, req.VersionID)
}

func (b *backend) tags(ctx context.Context, key, versionID string) (map[string]string, error) {
	out, err := send(ctx, b, "s3:GetObjectVersionTagging", (*s3.Client).GetObjectTagging,
		&s3.GetObjectTaggingInput{Bucket: &b.bucket, Key: &key, VersionId: optional(versionID)})
	if errors.Is(err, fs.ErrPermission) {
		return nil, errs.Hint(err, hintWithoutTags)
	} else if err != nil {
		return nil, err
	}
	tags := make(map[string]string, len(out.TagSet))
	for _, tag := range out.TagSet {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return tags, nil
}

// repairTags follows a copy, because Ceph drops the tags when it replaces the metadata.
func (b *backend) repairTags(ctx context.Context, o *object, src *source, verb string) error {
	want := len(o.ownTags)
	if want == 0 && !src.noTags {
		want = int(aws.ToInt32(src.TagCount))
	}
	if want == 0 || b.quirks().copiesTags {
		return nil
	}
	err := b.link.Do(ctx, func(ctx context.Context, _ func()) error {
		id, err := b.versionMade(ctx, o)
		if err != nil {
			return err
		}
		copied, err := b.head(ctx, driver.StatRequest{Key: *o.Key, VersionID: id})
		if err != nil || int(aws.ToInt32(copied.TagCount)) == want {
			return err
		}
		tags, err := o.tagsOfCopy(ctx, src)
		if err == nil {
			var set []types.Tag
			for name, value := range tags {
				set = append(set, types.Tag{Key: &name, Value: &value})
			}
			_, err = send(ctx, b, "s3:PutObjectVersionTagging", (*s3.Client).PutObjectTagging, &s3.PutObjectTaggingInput{
				Bucket: o.Bucket, Key: o.Key, VersionId: optional(id), Tagging: &types.Tagging{TagSet: set},
			}, b.withMD5)
		}
		return err
	})
	if err != nil {
		// Without its kind: a retry would find the copy, and report success.
		return errs.New(nil, "the file was %s, but its tags may be lost: %s", verb, err.Error())
	}
	return nil
}
