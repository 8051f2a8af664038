package gate

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"mime"
	"net/http"
	"slices"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/visible"
)

// toolReply reads the reply to an allowed tool call as it passes. It learns how the call ended, and adds what people
// have to tell the model. It holds one JSON body or one line of an event stream, and passes on unread what is over 1 MiB.
type toolReply struct {
	call    *mcpMessage
	comment string
	// mail is nil unless messages wait for the session.
	mail *mail

	io.Closer
	isStream bool
	pieces   *bufio.Scanner
	// searched is how much of the next piece is known to have no line break, and unsent is what is left of the last one.
	searched int
	unsent   []byte

	answered, failed bool
	detail           string
}

// expectReply returns nil for anything but a tool call. Call done once the reply has ended.
func (g *Gate) expectReply(ctx context.Context, who caller, req request, v review.Verdict) (t *toolReply, done func()) {
	if req.mcp == nil || req.mcp.call == nil {
		return nil, func() {}
	}
	t = &toolReply{call: req.mcp, comment: (&client.Verdict{Decision: client.DecisionAllow, Comment: v.Comment}).CommentNote()}
	if !v.MessagesWait {
		return t, func() {}
	}
	// A client that has canceled a call ignores its result, so no message goes with that.
	ctx, cancel := context.WithCancelCause(ctx)
	forget := g.openCalls.add(callKeyOf(who, req, req.mcp.ID), cancel)
	t.mail = g.mailFor(ctx, who)
	return t, func() {
		forget()
		cancel(nil)
		t.mail.giveBackUnlessSent()
	}
}

func (t *toolReply) watch(reply *http.Response) {
	if t == nil || reply.StatusCode != http.StatusOK || reply.Header.Get("Content-Encoding") != "" {
		return
	}
	mediaType, _, _ := mime.ParseMediaType(reply.Header.Get("Content-Type")) // What has none passes unread.
	if t.isStream = mediaType == "text/event-stream"; !t.isStream && mediaType != "application/json" {
		return
	}
	t.Closer, t.pieces = reply.Body, bufio.NewScanner(reply.Body)
	t.pieces.Buffer(nil, action.MaxBytes+1)
	t.pieces.Split(t.split)
	if reply.Body = t; t.comment != "" || t.mail != nil {
		reply.ContentLength = -1
		reply.Header.Del("Content-Length")
	}
}

func (t *toolReply) split(data []byte, atEOF bool) (int, []byte, error) {
	end := len(data)
	if at := bytes.IndexAny(data[t.searched:], "\r\n"); t.isStream && !t.answered && at >= 0 {
		end = t.searched + at + 1
	} else if t.searched = end; end == 0 || !atEOF && !t.answered && end <= action.MaxBytes {
		return 0, nil, nil
	}
	t.searched = 0
	return end, data[:end], nil
}

func (t *toolReply) Read(p []byte) (int, error) {
	if len(t.unsent) == 0 {
		// The reader comes back for more only if it could write what it had.
		if t.mail != nil && t.answered {
			t.mail.sent = true
		}
		if !t.pieces.Scan() {
			if err := t.pieces.Err(); err != nil {
				return 0, err
			}
			return 0, io.EOF
		}
		t.unsent = t.read(t.pieces.Bytes())
	}
	n := copy(p, t.unsent)
	t.unsent = t.unsent[n:]
	return n, nil
}

// read returns a piece as the client gets it.
func (t *toolReply) read(piece []byte) []byte {
	message, isData := piece, true
	if t.isStream {
		message, isData = bytes.CutPrefix(piece, []byte("data:"))
	}
	if t.answered || !isData || !rpc.IsWhole(message) {
		return piece
	}
	reply := rpc.ObjectOf(message)
	if reply.Get("method") != nil || rpc.Key(reply.Get("id")) != rpc.Key(t.call.ID) {
		return piece
	}
	t.answered = true
	t.failed, t.detail = rpc.Outcome(reply)
	note := t.comment
	if t.call.Method != rpc.MethodCall {
		return piece
	} else if t.mail != nil && rpc.ModelReadsText(reply) {
		note = rpc.Paragraphs(note, t.mail.collect())
	}
	if note == "" {
		return piece
	}
	noted := rpc.AddNote(reply, visible.Text(note), false)
	switch {
	case noted == nil:
		return piece
	case t.isStream:
		return slices.Concat([]byte("data: "), noted, piece[len(bytes.TrimRight(piece, "\r\n")):])
	}
	return noted
}

// amend puts the tool's own word in the report of a reply that had one. A client may hang up as soon as it has that.
func (t *toolReply) amend(report review.CallReport) review.CallReport {
	if t == nil || !t.answered {
		return report
	}
	if report.Outcome, report.Detail = ledger.CallOK, "HTTP 200"; t.failed {
		report.Outcome = ledger.CallError
	}
	if t.detail != "" {
		report.Detail = t.detail
	}
	return report
}
