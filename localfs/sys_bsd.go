//go:build darwin || freebsd || netbsd

package localfs

import "syscall"

func ctime(st *syscall.Stat_t) *syscall.Timespec { return &st.Ctimespec }
