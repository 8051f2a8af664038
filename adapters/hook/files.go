package hook

import (
	"fmt"
	"os"
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// openRegular refuses pipes and devices, on which a read may never end.
func openRegular(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.Open(path)
}
