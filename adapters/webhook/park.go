package webhook

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign-bot/countersign/adapters/intake"
)

// maxUnparked is how many waits stay with net/http. Its buffers and stack cost each some 60 KB
// of resident memory, so the rest are parked: taken out of it, at the price of their keep-alive.
const maxUnparked = 256

type parking struct {
	unparked atomic.Int64
	parked   sync.WaitGroup
}

// parkable is the writer of a request that may wait. Once the request is parked, it drops what huma writes.
type parkable struct {
	http.ResponseWriter
	parked bool
}

func (p *parkable) Unwrap() http.ResponseWriter { return p.ResponseWriter }

func (p *parkable) WriteHeader(status int) {
	if !p.parked {
		p.ResponseWriter.WriteHeader(status)
	}
}

func (p *parkable) Write(body []byte) (int, error) {
	if p.parked {
		return len(body), nil
	}
	return p.ResponseWriter.Write(body)
}

// serveOrPark runs serve at once, or in the background with an empty reply that nobody will see.
func serveOrPark[Reply any](ctx context.Context, a *API, x *exchange, serve func(context.Context) (*Reply, error)) (*Reply, error) {
	w, waits := x.w.(*parkable)
	if !waits {
		return serve(ctx)
	}
	defer a.unparked.Add(-1)
	if a.unparked.Add(1) <= maxUnparked {
		return serve(ctx)
	}
	// Counted first, since a shutdown no longer waits for a connection that has been taken over.
	a.parked.Add(1)
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		a.parked.Done()
		return serve(ctx) // A call in process has no connection.
	}
	w.parked, x.parked = true, true
	ticket := x.ticket
	reply := &parkedReply{conn: conn, header: w.Header().Clone(), status: http.StatusOK}
	ctx, hungUp := context.WithCancel(context.Background())
	r := (&http.Request{Pattern: x.r.Pattern}).WithContext(ctx)
	go func() {
		defer hungUp()
		for unasked := make([]byte, 16); err == nil; {
			_, err = conn.Read(unasked)
		}
	}()
	go func() {
		defer a.parked.Done()
		defer ticket.Close()
		defer reply.send()
		defer a.recoverPanic(reply, r)
		result, err := serve(ctx)
		if err == nil {
			reply.header.Set("Content-Type", "application/json")
			err = Encode(reply, result)
		}
		if err != nil {
			a.explain(r, err).write(reply)
		}
	}()
	return new(Reply), nil
}

// parkedReply is the http.ResponseWriter of a parked wait.
type parkedReply struct {
	bytes.Buffer
	conn   net.Conn
	header http.Header
	status int
}

func (p *parkedReply) Header() http.Header { return p.header }

func (p *parkedReply) WriteHeader(status int) { p.status = status }

// send ignores errors, which only a caller who has left can cause.
func (p *parkedReply) send() {
	p.header.Set("Date", time.Now().UTC().Format(http.TimeFormat))
	response := http.Response{
		StatusCode: p.status, ProtoMajor: 1, ProtoMinor: 1, Header: p.header, Close: true,
		ContentLength: int64(p.Len()), Body: io.NopCloser(&p.Buffer),
	}
	var whole bytes.Buffer
	_ = response.Write(&whole)
	_ = p.conn.SetWriteDeadline(time.Now().Add(intake.TransferTime))
	_, _ = whole.WriteTo(p.conn)
	_ = p.conn.Close()
}

// Drain waits for the replies to parked waits, which http.Server.Shutdown does not know of. Call it after that.
func (a *API) Drain(ctx context.Context) {
	ctx, drained := context.WithCancel(ctx)
	go func() {
		a.parked.Wait()
		drained()
	}()
	<-ctx.Done()
}
