package hook

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// memory keeps small notes from one start of the hook to the next, within a session. The agent
// may be able to change them, so none can lead to an approval, and losing one costs at worst a
// second card. The zero value remembers nothing.
type memory struct {
	// root holds the folders of all sessions.
	root, folder string
}

func openMemory(root, session string) memory {
	if root == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return memory{}
		}
		root = filepath.Join(cache, "countersign", "hook")
	}
	return memory{root: root, folder: filepath.Join(root, digest(session))}
}

// share lets the client keep its state here, so that the hook's next start can give back an approval that this one lost.
func (m memory) share(api *client.Client) {
	if m.root != "" {
		api.StateDir = m.root
	}
}

func (m memory) recall(name string) string {
	if m.folder == "" {
		return ""
	}
	note, _ := os.ReadFile(filepath.Join(m.folder, digest(name)))
	return string(note)
}

func (m memory) keep(name, note string) (kept bool) {
	return m.folder != "" && os.MkdirAll(m.folder, 0o700) == nil && os.WriteFile(filepath.Join(m.folder, digest(name)), []byte(note), 0o600) == nil
}

// take recalls a note and forgets it.
func (m memory) take(name string) string {
	note := m.recall(name)
	if note != "" {
		m.forget(name)
	}
	return note
}

func (m memory) forget(name string) {
	if m.folder != "" {
		_ = os.Remove(filepath.Join(m.folder, digest(name)))
	}
}

const untoldFolder = "untold"

// keepUntold stores a text for the next reply that the model reads. The file is renamed into place, so that a hook
// that runs beside this one never takes half of it.
func (m memory) keepUntold(note string) (kept bool) {
	name := fmt.Sprintf("%020d-%s", time.Now().UnixNano(), rand.Text())
	folder := filepath.Join(m.folder, untoldFolder)
	return m.keep(name, note) && os.MkdirAll(folder, 0o700) == nil && os.Rename(filepath.Join(m.folder, digest(name)), filepath.Join(folder, name)) == nil
}

// takeUntold gives each text to one caller alone, the oldest first.
func (m memory) takeUntold() []string { return m.part(untoldFolder).takeAll() }

func (m memory) takeAll() (notes []string) {
	files, _ := os.ReadDir(m.folder) // There is none until someone writes.
	for _, file := range files {
		path := filepath.Join(m.folder, file.Name())
		if note, err := os.ReadFile(path); err == nil && os.Remove(path) == nil {
			notes = append(notes, string(note))
		}
	}
	return notes
}

// denials is the folder for the texts of the session's denials.
func (m memory) denials() memory { return m.part("denials") }

// announced has the waiting reviews that the terminal has been told of, and unseen those that it has yet to be.
func (m memory) announced() memory { return m.part("announced") }
func (m memory) unseen() memory    { return m.part("unseen") }

func (m memory) part(name string) memory {
	if m.folder == "" {
		return m
	}
	return memory{folder: filepath.Join(m.folder, name)}
}

// keepDenial keeps only the start, since a host may shorten what it quotes.
func (m memory) keepDenial(text string) {
	const quotedBytes = 100
	text = strings.TrimSpace(text)
	start := text[:min(len(text), quotedBytes)]
	m.denials().keep(start, start)
}

func (m memory) recallDenials() (starts []string) {
	folder := m.denials().folder
	notes, _ := os.ReadDir(folder) // There is none until the first denial.
	for _, note := range notes {
		if start, _ := os.ReadFile(filepath.Join(folder, note.Name())); len(start) > 0 {
			starts = append(starts, string(start))
		}
	}
	return starts
}

// tidy removes the session's folder unless a note in it still waits for the session to resume.
func (m memory) tidy() {
	if m.folder != "" {
		for _, part := range []memory{m.denials(), m.announced(), m.unseen()} {
			_ = os.RemoveAll(part.folder)
		}
		_ = os.Remove(filepath.Join(m.folder, untoldFolder))
		_ = os.Remove(m.folder)
	}
}
