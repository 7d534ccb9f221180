package s3test_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/testing/s3test"
)

func TestOtherToolsWriteListAndDeleteVersions(t *testing.T) {
	for program, commands := range map[string][3]string{
		"s5cmd":  {"cp file s3://bkt/dir/new", "ls --all-versions s3://bkt/dir/*", "rm --all-versions s3://bkt/dir/*"},
		"mc":     {"cp file x/bkt/dir/new", "ls -r --versions x/bkt/dir/", "rm -r --versions --force x/bkt/dir/"},
		"rclone": {"copyto file x:bkt/dir/new", "ls --s3-versions x:bkt/dir", "purge x:bkt/dir"},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			path, home := realserver.Program(t, program), t.TempDir()
			require.NoError(t, os.WriteFile(filepath.Join(home, "file"), []byte("content"), 0o600))
			f := start(t, s3test.Versioned)
			f.SetLimits(s3test.Limits{PageSize: 4})
			f.seed("dir2/keep=1")
			for i := range 5 {
				key := fmt.Sprintf("dir/old %d", i)
				f.seed(key+"=1", key+"=2", key)
			}
			run := func(command string) string {
				cmd := exec.CommandContext(t.Context(), path, strings.Fields(command)...)
				cmd.Dir = home
				cmd.Env = append(f.Env(), "HOME="+home, "PATH="+os.Getenv("PATH"), "S3_ENDPOINT_URL="+f.URL,
					"MC_HOST_x="+strings.Replace(f.URL, "//", "//"+s3test.AccessKey+":"+s3test.SecretKey+"@", 1),
					"RCLONE_CONFIG_X_TYPE=s3", "RCLONE_CONFIG_X_PROVIDER=Other", "RCLONE_CONFIG_X_ENV_AUTH=true", "RCLONE_CONFIG_X_ENDPOINT="+f.URL)
				out, err := cmd.CombinedOutput()
				require.NoError(t, err, "%s: %s", command, out)
				return string(out)
			}
			run(commands[0])
			assert.Equal(t, "content", f.get("dir/new", ""))
			assert.GreaterOrEqual(t, strings.Count(run(commands[1]), "old "), 10)
			run(commands[2])
			assert.Equal(t, []string{"dir2/keep=1"}, f.stored())
		})
	}
}
