package realserver

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// ExFAT mounts a new exFAT image, and returns its folder. That disk ignores case,
// and has neither modes, links, extended attributes nor exact times.
//
// It needs Linux, root, and Debian's exfat-fuse and exfatprogs. Many machines allow
// no mount, so it skips the test on any failure, whatever RequireEnv says.
func ExFAT(tb TB) string {
	tb.Helper()
	run := func(program string, args ...string) string {
		tb.Helper()
		out, err := exec.Command(program, args...).CombinedOutput()
		if err != nil {
			tb.Skipf("this test needs to mount an exFAT image, and %s failed: %v %s", program, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	image := filepath.Join(tb.TempDir(), "image")
	dir := tb.TempDir()
	if os.Getuid() != 0 {
		tb.Skipf("this test needs to mount an exFAT image, which only root may")
	}
	run("truncate", "--size=64M", image)
	run("mkfs.exfat", image)
	device := run("losetup", "--find", "--show", image)
	// A device that is in use is detached once it is free.
	defer run("losetup", "--detach", device)
	run("mount.exfat-fuse", device, dir)
	tb.Cleanup(func() {
		if out, err := exec.Command("umount", "--lazy", dir).CombinedOutput(); err != nil {
			tb.Fatalf("unmounting %s: %v %s", dir, err, out)
		}
	})
	return dir
}
