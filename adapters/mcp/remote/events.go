package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strconv"
	"time"
)

const byteOrderMark = "\uFEFF"

var errLargeEvent = errors.New("an event is too large")

// event is a server-sent event that has data.
type event struct {
	name string
	data []byte
}

// position is where a stream is resumed, and after how long.
type position struct {
	lastID string
	retry  time.Duration
}

// readEvents reads text/event-stream until it ends or each returns false. An unfinished last event is dropped, and leaves lastID as it was.
func readEvents(from io.Reader, at *position, each func(event) bool) error {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, maxMessageBytes+len("data: \r\n"))
	lines.Split(new(lineSplitter).split)
	var e event
	for id, first := at.lastID, true; lines.Scan(); first = false {
		line := lines.Bytes()
		if first {
			line = bytes.TrimPrefix(line, []byte(byteOrderMark))
		}
		if len(line) == 0 {
			at.lastID = id
			if len(e.data) > 1 && !each(event{cmp.Or(e.name, "message"), e.data[:len(e.data)-1]}) {
				return nil
			}
			e = event{}
			continue
		}
		name, value, _ := bytes.Cut(line, []byte(":"))
		switch value = bytes.TrimPrefix(value, []byte(" ")); string(name) {
		case "event":
			e.name = string(value)
		case "id":
			id = string(value)
		case "retry":
			if millis, err := strconv.ParseUint(string(value), 10, 32); err == nil {
				at.retry = time.Duration(millis) * time.Millisecond
			}
		case "data":
			if len(e.data)+len(value) > maxMessageBytes {
				return errLargeEvent
			}
			e.data = append(append(e.data, value...), '\n')
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errLargeEvent
	}
	return lines.Err()
}

// lineSplitter ends a line at CR, LF or both. It looks at each byte once, however small the pieces that a long line comes in.
type lineSplitter struct {
	searched int
	afterCR  bool
}

func (l *lineSplitter) split(data []byte, _ bool) (advance int, line []byte, err error) {
	start := 0
	if l.afterCR && len(data) > 0 && data[0] == '\n' {
		start = 1
	}
	from := max(start, l.searched)
	length := bytes.IndexAny(data[from:], "\r\n")
	if length < 0 {
		l.searched = len(data)
		return 0, nil, nil
	}
	end := from + length
	l.searched, l.afterCR = 0, data[end] == '\r'
	return end + 1, data[start:end], nil
}
