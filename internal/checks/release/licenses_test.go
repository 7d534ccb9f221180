package release

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheLicencesCoverEveryModuleInTheCommand(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the script needs a POSIX shell")
	}
	text := run(t, root, nil, "sh", ".ci/licenses")
	var headings strings.Builder
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "======== ") {
			headings.WriteString(line)
		}
	}
	linked := goList(t, "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}}{{end}}{{end}}", "./cmd/verso")
	for _, name := range append(linked, "Go") {
		assert.Contains(t, headings.String(), " "+name+": ")
	}
	assert.Regexp(t, `aws-sdk-go-v2@\S+: NOTICE.txt`, headings.String())
	assert.NotContains(t, headings.String(), "testify", "only tests use it")
}
