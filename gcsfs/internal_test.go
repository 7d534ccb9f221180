package gcsfs

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/versofs/versofs/vfs"
)

func TestGRPCStatusesAreClassified(t *testing.T) {
	b := &backend{name: "state"}
	for code, want := range map[codes.Code]error{
		codes.NotFound: vfs.ErrNoBucket, codes.FailedPrecondition: fs.ErrExist, codes.PermissionDenied: fs.ErrPermission,
		codes.ResourceExhausted: vfs.ErrThrottled, codes.Unavailable: vfs.ErrTransient, codes.InvalidArgument: fs.ErrInvalid,
	} {
		err := b.classify(t.Context(), request{notFound: vfs.ErrNoBucket, unmet: fs.ErrExist}, status.Error(code, "no"))
		require.ErrorIs(t, err, want, code)
	}
}

// Open cannot be brought here without the SDK asking a metadata server first.
func TestNoCredentialsAtAllIsOneSentence(t *testing.T) {
	t.Setenv(credentialsVar, "")
	err := credentialsError(errors.New("credentials: could not find default credentials. See the manual"))
	require.ErrorContains(t, err, "no Google credentials were found: run `gcloud auth application-default login`")
	require.NotContains(t, err.Error(), "See the manual")
}
