package install

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/hook/settings"
	"mvdan.cc/sh/v3/syntax"
)

const (
	// headroom is how much longer than the hook the host waits.
	headroom      = time.Minute
	noticeTimeout = 15 * time.Second
)

// gateCommand extends the command so that it blocks the call if the hook is missing or killed. Some hosts do that themselves.
func gateCommand(h *hook.Host, command string) string {
	if h.Setup.FailsClosed {
		return command
	}
	return command + " || { echo 'Countersign blocked this call: its hook did not finish.' >&2; exit 2; }"
}

// addHooks registers the command for each event that the hook needs.
func addHooks(s *settings.JSON, h *hook.Host, command, url string, wait time.Duration) error {
	events := slices.Concat(h.Setup.Gates, h.Setup.Notices)
	if h.Setup.PromptEvent != "" {
		events = append(events, h.Setup.PromptEvent)
	}
	for _, event := range events {
		r := hook.Registration{Event: event, Command: command, Timeout: noticeTimeout}
		if slices.Contains(h.Setup.Gates, event) {
			r.Gate, r.Command, r.Timeout = true, gateCommand(h, command), wait+headroom
		}
		if event == h.Setup.Gates[0] {
			r.Status = "Countersign: calls that wait are at " + url
		}
		if err := h.Setup.Register(s, r); err != nil {
			return err
		}
	}
	return nil
}

// removeHooks recognises our hooks by their command, so it works even if the install's receipt is lost.
func removeHooks(s *settings.JSON, h *hook.Host) {
	s.RemoveHooks(func(command string) bool {
		return strings.Contains(command, "countersign") && strings.Contains(command+" ", " hook "+h.Name+" ")
	})
}

func quote(words ...string) (string, error) {
	quoted := make([]string, len(words))
	for i, word := range words {
		var err error
		if quoted[i], err = syntax.Quote(word, syntax.LangPOSIX); err != nil {
			return "", fmt.Errorf("%q can't be written in a shell command: %w", word, err)
		}
	}
	return strings.Join(quoted, " "), nil
}
