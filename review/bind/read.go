package bind

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"

	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/policy/facts"
	"github.com/countersign-bot/countersign/review/policy/place"
)

const (
	// Files up to maxSearchedFile are searched for secrets, up to maxSearched bytes in all. A larger one is hard to guess whole.
	maxSearchedFile = 64 << 10
	maxSearched     = 256 << 10
	// maxLoneWord is the longest file of one word that is taken for a password.
	maxLoneWord = 128
)

// read hashes a file in constant memory, and reports whether its hash could give a secret away.
func (l *looker) read(m member) (hash string, secret bool, err error) {
	file := m.open
	if file == nil {
		if file, err = openRegular(m.path); err != nil {
			return "", false, err
		}
		defer func() { _ = file.Close() }()
	}
	// Reading by offset leaves standard input where it is, and ends even if the file keeps growing.
	size := m.info.Size() - m.offset
	sum, small := sha256.New(), new(bytes.Buffer)
	to := io.Writer(sum)
	if size <= maxSearchedFile && l.bytesSearched+size <= maxSearched {
		to, l.bytesSearched = io.MultiWriter(sum, small), l.bytesSearched+size
	}
	if _, err := io.Copy(to, interruptible{l.ctx, io.NewSectionReader(file, m.offset, size)}); err != nil {
		return "", false, err
	}
	hash = fmt.Sprintf("%x", sum.Sum(nil))
	content := small.Bytes()
	// Whoever sees a masked copy knows all of the file but its secret, however large it is.
	if i := slices.IndexFunc(l.command.Attached, func(data []byte) bool { return int64(len(data)) == size && hashOf(data) == hash }); i >= 0 {
		content = l.command.Attached[i]
	}
	return hash, holdsSecret(m, content), nil
}

func holdsSecret(m member, content []byte) bool {
	isPrivate := func(path string) bool {
		return path != "" && facts.IsPrivate(place.File(place.Resolve("/", path), "", false))
	}
	switch {
	case isPrivate(m.path) || isPrivate(m.realPath):
		return true
	case len(content) == 0 || bytes.ContainsRune(content, 0):
		return false
	case !m.required && len(content) <= maxLoneWord && len(bytes.Fields(content)) == 1:
		return true
	}
	return mask.File(m.shown, string(content)) != string(content)
}

func hashOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// openRegular does not block, even if a pipe has just taken the file's place.
func openRegular(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(errors.New("it is not a plain file"), file.Close())
	}
	return file, nil
}

// isScript reports whether a path is a plain file whose first line is text, which is all that a shell asks of a script.
func isScript(path string) bool {
	if !isFile(path) {
		return false
	}
	file, err := openRegular(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start := make([]byte, 80)     // As far as bash looks.
	n, _ := file.ReadAt(start, 0) // A short file ends early.
	line, _, _ := bytes.Cut(start[:n], []byte("\n"))
	return bytes.HasPrefix(line, []byte("#!")) || !bytes.ContainsRune(line, 0)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && !isLive(path)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
