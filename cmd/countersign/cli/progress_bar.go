package cli

import (
	"fmt"
	"os"
	"strings"
	"time"
)

const (
	barWidth    = 30
	redrawAfter = 100 * time.Millisecond
)

// progressBar counts the bytes that are written to it. It shows on standard error, if that is a terminal.
type progressBar struct {
	total, done int64
	shown       bool
	drawn       time.Time
}

func newProgressBar(total int64) *progressBar {
	return &progressBar{total: total, shown: isTerminal(os.Stderr)}
}

func (b *progressBar) Write(data []byte) (int, error) {
	b.done += int64(len(data))
	if !b.shown || time.Since(b.drawn) < redrawAfter && b.done != b.total {
		return len(data), nil
	}
	b.drawn = time.Now()
	line := fmt.Sprintf("%.1f MB", float64(b.done)/1e6)
	// A pipe has no size, and a transcript may still grow.
	if b.total > 0 {
		share := min(1, float64(b.done)/float64(b.total))
		line = fmt.Sprintf("[%-*s] %3.0f%%  %s", barWidth, strings.Repeat("=", int(share*barWidth)), 100*share, line)
	}
	fmt.Fprint(os.Stderr, "\rReplaying "+line)
	return len(data), nil
}

func (b *progressBar) clear() {
	if b.shown {
		fmt.Fprint(os.Stderr, "\r"+strings.Repeat(" ", 2*barWidth)+"\r")
	}
}
