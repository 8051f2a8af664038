package bind

import (
	"fmt"
	"io/fs"
	"syscall"
)

// stamp changes with each write. It holds the time of the last change of status, which a program can't set back.
func stamp(info fs.FileInfo) string {
	status := info.Sys().(*syscall.Stat_t)
	return fmt.Sprint(status.Ino, status.Ctim.Nano(), info.ModTime().UnixNano())
}
