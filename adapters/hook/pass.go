package hook

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// passLife is shorter than the time that an approval lasts by default.
const passLife = 10 * time.Minute

// passes is a folder of notes from one start of the hook to a later one. Each is named by a hash, and holds only
// when it ends. Unlike memory a pass can lead to an allow, so it lies beside the key, where the sandbox keeps the agent out.
type passes string

func (folder passes) path(name string) string { return filepath.Join(string(folder), name) }

func (folder passes) issue(name string) error { return folder.issueFor(name, passLife) }

func (folder passes) issueFor(name string, life time.Duration) error {
	folder.sweep()
	if err := os.MkdirAll(string(folder), 0o700); err != nil {
		return err
	}
	return os.WriteFile(folder.path(name), []byte(time.Now().Add(life).Format(time.RFC3339)), 0o600)
}

// take gives a pass to one caller alone.
func (folder passes) take(name string) bool {
	until, err := folder.until(name)
	return err == nil && os.Remove(folder.path(name)) == nil && time.Now().Before(until)
}

// holds looks at a note, and leaves it there.
func (folder passes) holds(name string) bool {
	until, err := folder.until(name)
	return !errors.Is(err, fs.ErrNotExist) && (err != nil || time.Now().Before(until))
}

func (folder passes) until(name string) (time.Time, error) {
	text, err := os.ReadFile(folder.path(name))
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339, string(text))
}

// sweep removes the passes that nobody came for.
func (folder passes) sweep() {
	files, _ := os.ReadDir(string(folder))
	for _, file := range files {
		if until, err := folder.until(file.Name()); err == nil && time.Now().After(until) {
			folder.take(file.Name())
		}
	}
}
