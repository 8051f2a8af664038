//go:build !unix

package survey

import "io/fs"

func mayHaveHardLinks(fs.FileInfo) bool { return true }
