package hook

import (
	"bytes"
	"fmt"
	"io"
)

// A project's own settings outrank the user's, and may have come with a clone. So before each command
// the hook checks that they leave the sandbox as the installer set it.

const maxSettingsBytes = 4 << 20

func sandboxOff(setting, file string) error {
	return fmt.Errorf("%s in %s switches off or weakens the sandbox that keeps commands from Countersign's files. A person has to remove that setting", setting, file)
}

// checkNotOpened fails if one of the paths that a settings file gives to commands is closed.
func (c *carrier) checkNotOpened(paths []string, base, file string) error {
	for _, path := range paths {
		if c.options.closed.openedBy(path, c.home, base) {
			return fmt.Errorf("the entry %s in %s opens Countersign's files to commands. A person has to remove it", path, file)
		}
	}
	return nil
}

// readSettings is empty for a file that is missing, which the host skips too.
func readSettings(path string) ([]byte, error) {
	file, err := openRegular(path)
	if err != nil {
		return nil, nil // The host runs under this account, and can't read it either.
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxSettingsBytes+1))
	if len(data) > maxSettingsBytes {
		err = fmt.Errorf("%s has more than %d MiB, too much to check that it leaves the sandbox on. A person has to shorten it", path, maxSettingsBytes>>20)
	}
	return bytes.TrimPrefix(data, []byte(byteOrderMark)), err
}
