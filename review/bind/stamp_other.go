//go:build !linux && !darwin

package bind

import (
	"io/fs"
	"strconv"
)

func stamp(info fs.FileInfo) string { return strconv.FormatInt(info.ModTime().UnixNano(), 10) }
