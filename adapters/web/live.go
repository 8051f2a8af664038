package web

import (
	"io"
	"net/http"
	"time"
)

const (
	// heartbeat keeps proxies from closing a quiet stream, and finds browsers that have gone.
	heartbeat = 25 * time.Second
	// changeGap lets a burst of changes reach a browser as one.
	changeGap = 250 * time.Millisecond
	// changed carries nothing: a page reads itself again, under its own session.
	changed = "data: changed\n\n"
)

// streamChanges tells a page when to look again, until the session or the server ends.
func streamChanges(v *visit) error {
	changes, stop := v.engine.Subscribe()
	defer stop()
	v.w.Header().Set("Content-Type", "text/event-stream")
	v.w.Header().Set("X-Accel-Buffering", "no")
	_ = http.NewResponseController(v.w).SetReadDeadline(time.Time{})
	// The first event covers whatever happened between drawing the page and connecting.
	for message := "retry: 2000\n" + changed; v.send(message) && v.pause(changeGap); {
		select {
		case <-changes:
			message = changed
		case <-time.After(heartbeat):
			message = ": still here\n\n"
		case <-v.engine.Ending():
			return nil
		case <-v.ctx.Done():
			return nil
		}
		if !v.stillSignedIn() {
			break
		}
	}
	return nil
}

func (v *visit) stillSignedIn() bool {
	_, err := v.engine.Identity().AuthenticateSession(v.ctx, v.jar.get(v.r, sessionCookie))
	return err == nil
}

func (v *visit) send(message string) bool {
	controller := http.NewResponseController(v.w)
	_ = controller.SetWriteDeadline(time.Now().Add(2 * heartbeat))
	_, err := io.WriteString(v.w, message)
	return err == nil && controller.Flush() == nil
}

func (v *visit) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-v.ctx.Done():
		return false
	}
}
