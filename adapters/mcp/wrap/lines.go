package wrap

import (
	"bufio"
	"errors"
	"io"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxLineBytes bounds a message from the client.
const maxLineBytes = 32 << 20

var errLongLine = errors.New("it is over 32 MiB")

// readLine returns a line with its end. It skips one that is too long, and then returns errLongLine.
func readLine(r *bufio.Reader) ([]byte, error) {
	var line []byte
	for size := 0; ; {
		part, err := r.ReadSlice('\n')
		if size += len(part); size <= maxLineBytes {
			line = append(line, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case size > maxLineBytes:
			return nil, errLongLine
		case size > 0:
			return line, nil
		default:
			return nil, err
		}
	}
}

// lineWriter keeps the messages of several goroutines apart. It reports no errors: a peer that
// has gone shows as the end of its own output.
type lineWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *lineWriter) write(line []byte) {
	if len(line) == 0 || line[len(line)-1] != '\n' {
		line = append(line, '\n')
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	_, _ = w.to.Write(line)
}

func send[T any](w *lineWriter, message T) {
	if line, err := json.Marshal(message, jsontext.AllowInvalidUTF8(true)); err == nil {
		w.write(line)
	}
}
