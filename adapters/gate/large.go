package gate

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/countersign-bot/countersign/adapters/gate/spool"
	"github.com/countersign-bot/countersign/adapters/intake"
	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/bodyscan"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	gib = 1 << 30
	// largeFootprint is about the memory that a large body takes, beside the start that capture has read.
	largeFootprint = 512 << 10
	// A gzip body may grow to anyGrowth bytes, and past that to mostGrowth times its size.
	anyGrowth, mostGrowth = 64 << 20, 200
)

var spoolLimits = spool.Limits{Request: 2 * gib, Agent: 4 * gib, Node: 8 * gib}

var (
	errOverLimit = tooLarge("The body is over 2 GiB, as sent or uncompressed, which is the most that the gate keeps while it is decided. " +
		"Split it, or have a rule allow it that names the host and needs no body. That streams all but gzip and JSON arrays.")
	errBomb      = tooLarge("The gzip body grows to over 64 MiB and 200 times its size. Send it plain.")
	errLargeCall = tooLarge("This may be an MCP tool call, and it is over 1 MiB, which is too large for the rules on tools. Pass large content by a link or a path.")
	errCrowded   = &refusal{Status: http.StatusTooManyRequests, Code: refuse.CodeRateLimited,
		Detail: "Too many large requests are under way, and the gate has no room for this one. Send it again shortly, and fewer at once."}
	errNoDisk = &refusal{Status: http.StatusInsufficientStorage, Code: refuse.CodeUnavailable,
		Detail: "The gate could not keep the body on disk while it is decided. Its operator has to make room in the server's folder for temporary files, or set TMPDIR to another."}
)

func tooLarge(detail string) *refusal {
	return &refusal{Status: http.StatusRequestEntityTooLarge, Code: refuse.CodeTooLarge, Detail: detail}
}

// largeBody is a body that is over action.MaxBytes, as sent or uncompressed.
type largeBody struct {
	// rest has yet to be streamed or kept. It starts with the buffered bytes that capture has read.
	rest     io.Reader
	buffered int
	// length is -1 for a chunked body.
	length int64
	kept   *spool.File

	// found is what the action says of it.
	found      action.LargeBody
	gzipDigest string
	// call is set if it is an MCP tool call, whose refusal is worded for the model.
	call *mcpMessage
	// stream is set while it goes upstream as it arrives.
	stream *stream
}

func newLargeBody(r *http.Request, start []byte) *largeBody {
	return &largeBody{rest: io.MultiReader(bytes.NewReader(start), r.Body), buffered: len(start), length: r.ContentLength}
}

// content is what goes upstream, and its length.
func (b *largeBody) content() (io.Reader, int64) {
	if b.stream != nil {
		return b.stream, b.length
	}
	return b.kept.Content()
}

// carryLarge streams a body that the rules allow unread. Any other is kept on disk and searched to its end, and then decided.
func (g *Gate) carryLarge(w http.ResponseWriter, r *http.Request, who caller, to origin, req request, ticket *intake.Ticket) error {
	b := req.large
	if err := ticket.AwaitWork(r.Context(), b.buffered+largeFootprint); err != nil {
		return err
	}
	if ticket.Yield() != nil {
		return errCrowded
	}
	began := false
	if !req.gzipped && !req.looksLikeMCP() {
		var err error
		if began, err = g.carryStream(w, r, who, to, req, ticket); !errors.Is(err, errHeldBack) {
			return err
		}
	}
	if err := g.search(r.Context(), who, req, ticket); err != nil {
		g.outcomes.refused(who, req.method, to, err)
		return err
	}
	// The key may have been revoked, or the policy changed, during a long upload.
	r = r.WithContext(g.engine.ForRequest(r.Context(), ""))
	who, err := g.identify(r, connectionOf(r))
	if err == nil {
		err = g.carry(w, r, who, req, ticket)
	}
	if why, ok := errors.AsType[*refusal](err); ok && began {
		reworded := *why
		reworded.Detail = strings.Replace(why.Detail, "Nothing was sent.", "Only its start was sent, and then broken off.", 1)
		return &reworded
	}
	return err
}

// search keeps the rest of a body, and fills in what was found in all of it.
func (g *Gate) search(ctx context.Context, who caller, req request, ticket *intake.Ticket) error {
	b, agent := req.large, who.actor.Name()
	streamed, size := b.kept.Content()
	if err := g.spool.Fits(agent, size, max(0, b.length-size)); err != nil {
		return g.notKept(err)
	}
	search := bodyscan.NewSearch(agent, req.action(g.digestKey), &g.searched)
	search.Fields.NamesCall = rpc.NamesCall
	content := io.MultiReader(streamed, io.TeeReader(b.rest, b.kept))
	if req.gzipped {
		content = newGunzipper(content)
	}
	if _, err := io.Copy(inTurns{ctx, ticket, search}, content); err != nil {
		return g.notKept(err)
	}
	b.found = *search.Result()
	if id, isCall := search.Fields.Call(); isCall {
		b.call = &mcpMessage{Message: rpc.Message{ID: id, Method: rpc.MethodCall}}
		return errLargeCall
	}
	if req.looksLikeMCP() && (req.unreadable() || !search.Fields.WellFormed()) {
		return errLargeCall
	}
	if req.gzipped {
		sent, _ := b.kept.Content()
		var err error
		b.gzipDigest, err = gzipDigestOf(g.digestKey, sent)
		return g.notKept(err)
	}
	return nil
}

// notKept words the failure of a body on its way to the disk.
func (g *Gate) notKept(err error) error {
	switch {
	case err == nil || isRefusal(err):
		return err
	case errors.Is(err, spool.ErrTooLarge):
		return errOverLimit
	case errors.Is(err, spool.ErrNoRoom):
		return errCrowded
	case errors.Is(err, os.ErrClosed): // Only a held push's body is closed by another request.
		return errPushSettled
	}
	g.log.Error("the gate could not keep a large body on disk, and refused it; make room, or set TMPDIR", "error", err)
	return errNoDisk
}

func isRefusal(err error) bool {
	_, own := errors.AsType[*refusal](err)
	_, engines := errors.AsType[*refuse.Error](err)
	return own || engines
}

// inTurns takes the node's turn to work for each write alone, so that a long search holds up no other request.
type inTurns struct {
	ctx    context.Context
	ticket *intake.Ticket
	search io.Writer
}

func (t inTurns) Write(p []byte) (int, error) {
	if err := t.ticket.AwaitWork(t.ctx, len(p)); err != nil {
		return 0, err
	}
	defer t.ticket.EndWork()
	return t.search.Write(p)
}
