package wrap

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// maxOpenCalls bounds the tool calls that are held or running at once.
const maxOpenCalls = 1000

// server takes the client's messages. An approved one is a call that has spent an approval.
type server interface {
	Send(line []byte, approved bool)
	Close()
}

type relay struct {
	api      *client.Client
	options  Options
	toClient *lineWriter
	server   server
	// address and headers are what actions say of the way to a remote server.
	address            string
	headers            map[string]string
	judging, reporting sync.WaitGroup
	warnPlainKey       sync.Once

	mu sync.Mutex
	// name is the server's, and readOnly holds the tools for which it claims that.
	name     string
	readOnly map[string]bool
	// takesNote holds the listed tools whose structured results have room for a note.
	takesNote map[string]bool
	// untold is what waits for the next reply that a model reads.
	untold []string
	// calls are the open tool calls, and asked the methods of other open requests, by the key of their ID.
	calls map[string]*openCall
	asked map[string]string
	// over is set once the server has exited.
	over bool
}

func newRelay(api *client.Client, o Options, name string, to server) *relay {
	return &relay{
		api: api, options: o, name: name,
		toClient: &lineWriter{to: o.Stdout}, server: to,
		readOnly: map[string]bool{}, takesNote: map[string]bool{}, calls: map[string]*openCall{}, asked: map[string]string{},
	}
}

// run returns once hearServer has, and every call is on record.
func (r *relay) run(ctx context.Context, hearServer func(context.Context)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go r.readClient(ctx)
	hearServer(ctx)
	r.mu.Lock()
	r.over = true
	r.mu.Unlock()
	cancel()
	r.judging.Wait()
	r.abandonRunning(ctx)
	r.reporting.Wait()
	r.reportUntold()
}

func (r *relay) readClient(ctx context.Context) {
	connected, disconnect := context.WithCancel(ctx)
	for input := bufio.NewReaderSize(r.options.Stdin, 64<<10); ; {
		line, err := readLine(input)
		if errors.Is(err, errLongLine) {
			send(r.toClient, rpc.Refused(nil, err))
			continue
		}
		if err != nil {
			break
		}
		if len(bytes.TrimSpace(line)) > 0 {
			r.fromClient(ctx, connected, line)
		}
	}
	// Calls that the rules allow still go through; nobody is left to wait for those that are held.
	disconnect()
	r.judging.Wait()
	r.server.Close()
}

func (r *relay) fromClient(ctx, connected context.Context, line []byte) {
	// JSON takes a carriage return for a space, but some servers end a line at it, and would find a
	// second message inside this one.
	if body := jsontext.Value(bytes.TrimRight(line, "\r\n")); bytes.ContainsRune(body, '\r') && body.IsValid() {
		line = bytes.ReplaceAll(body, []byte("\r"), []byte(" "))
	}
	if jsontext.Value(line).Kind() == '[' {
		r.batch(line)
		return
	}
	m, err := rpc.Parse(line)
	switch {
	case err != nil:
	case m.Judged():
		err = r.hold(ctx, connected, m, line)
	case m.Method == rpc.MethodCancel && r.cancel(ctx, m):
	default:
		if err = r.expect(m); err == nil {
			r.server.Send(line, false)
		}
	}
	if err != nil {
		send(r.toClient, rpc.Refused(m.ID, err))
	}
}

// batch passes a list of messages on only if none is a tool call, since it can't be held in part.
func (r *relay) batch(line []byte) {
	messages, err := rpc.ParseBatch(line)
	if err == nil && r.address != "" {
		err = errRemoteBatch
	}
	if err == nil {
		r.server.Send(line, false)
	} else if refusals := rpc.RefusedBatch(messages, err); refusals != nil {
		send(r.toClient, refusals)
	} else {
		send(r.toClient, rpc.Refused(nil, err))
	}
}

var errReusedID = errors.New("its id belongs to a request that is still open")

// expect notes a request, so that its reply is not taken for the outcome of a tool call.
func (r *relay) expect(m rpc.Message) error {
	if m.ID == nil || m.Method == "" {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls[rpc.Key(m.ID)] != nil {
		return errReusedID
	}
	r.asked[rpc.Key(m.ID)] = m.Method
	return nil
}

// serverMessage is what we look at in a message from the server.
type serverMessage struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Result jsontext.Value `json:"result"`
}

func (r *relay) fromServer(ctx context.Context, line []byte) {
	var m serverMessage
	if rpc.Loose(line, &m) == nil {
		switch call, answers := r.note(m); {
		case answers == rpc.MethodList:
			line = r.withRoomForNotes(line)
		case call != nil:
			// The outcome is recorded first: a client may end us as soon as it has its reply.
			r.reporting.Go(func() {
				outcome, detail := outcomeOf(line)
				r.report(ctx, call, outcome, detail)
				r.toClient.write(r.finish(call, line))
			})
			return
		}
	}
	r.toClient.write(line)
}

// note learns what it can from a message. It returns the tool call that it ends, or the method of the other request that it answers.
func (r *relay) note(m serverMessage) (ends *openCall, answers string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if m.Method == "notifications/tools/list_changed" {
		clear(r.readOnly)
	}
	if m.Method != "" || m.ID == nil {
		return nil, ""
	}
	id := rpc.Key(m.ID)
	if call := r.calls[id]; call != nil && call.running && !call.answered {
		call.answered = true
		return call, ""
	}
	switch answers = r.asked[id]; answers {
	case "initialize", "server/discover", rpc.MethodList:
		r.learn(m.Result)
	}
	delete(r.asked, id)
	return nil, answers
}

func (r *relay) learn(result jsontext.Value) {
	type serverInfo struct {
		Name string `json:"name"`
	}
	var told struct {
		Info serverInfo `json:"serverInfo"`
		Meta struct {
			Info serverInfo `json:"io.modelcontextprotocol/serverInfo"`
		} `json:"_meta"`
		Tools []struct {
			Name        string `json:"name"`
			Annotations struct {
				ReadOnly bool `json:"readOnlyHint"`
			} `json:"annotations"`
		} `json:"tools"`
	}
	if rpc.Loose(result, &told) != nil {
		return
	}
	r.name = cmp.Or(r.options.Name, told.Info.Name, told.Meta.Info.Name, r.name)
	for _, tool := range told.Tools {
		r.readOnly[tool.Name] = tool.Annotations.ReadOnly
	}
}
