//go:build unix

package survey

import (
	"io/fs"
	"syscall"
)

func mayHaveHardLinks(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return !ok || stat.Nlink > 1
}
