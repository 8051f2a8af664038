package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/countersign-bot/countersign/adapters/gate"
	"github.com/countersign-bot/countersign/review"
)

func (s Settings) checkGate() error {
	if _, _, err := net.SplitHostPort(s.GateListen); s.GateListen != "" && err != nil {
		return fmt.Errorf("COUNTERSIGN_GATE_LISTEN is %q. Set it to HOST:PORT, such as 127.0.0.1:8485, or leave it out for no gate", s.GateListen)
	}
	if _, err := gate.ParseRanges(s.GateAllowPrivate); err != nil {
		return fmt.Errorf("COUNTERSIGN_GATE_ALLOW_PRIVATE: %w", err)
	}
	if time.Duration(s.GateWait) > review.MaxWait {
		return fmt.Errorf("COUNTERSIGN_GATE_WAIT is %s. Set it to %s at most", time.Duration(s.GateWait), review.MaxWait)
	}
	return nil
}

// openGate is a gate with the address that it has taken. It is nil on a node without one.
type openGate struct {
	*gate.Gate
	listener net.Listener
}

// wireGate limits requests that came through any node's gate to the agents' routes, and opens this node's gate if it has one.
func (srv *Server) wireGate(mux *http.ServeMux) error {
	srv.http.Handler = gate.AgentsOnly(srv.http.Handler)
	if srv.settings.GateListen == "" {
		return nil
	}
	private, err := gate.ParseRanges(srv.settings.GateAllowPrivate)
	if err != nil {
		return err
	}
	g, err := gate.New(gate.Config{
		Engine: srv.Engine, AllowPrivate: private, Wait: time.Duration(srv.settings.GateWait), Log: srv.log, Capacity: srv.capacity,
		Credentials: srv.settings.gateCredentials,
	})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", srv.settings.GateListen)
	if err != nil {
		return fmt.Errorf("COUNTERSIGN_GATE_LISTEN: %w. Stop what uses that address, or set another", err)
	}
	g.Mount(mux, listener.Addr())
	srv.gate = &openGate{g, listener}
	srv.log.Info("the gate is open", "address", listener.Addr().String())
	return nil
}

func (g *openGate) abandon() error {
	if g == nil {
		return nil
	}
	return g.listener.Close()
}

// drain starts to shut the gate down, beside the API. The function that it returns waits for that.
func (g *openGate) drain(ctx context.Context) func() error {
	if g == nil {
		return func() error { return nil }
	}
	done := make(chan error, 1)
	go func() { done <- g.Shutdown(ctx) }()
	return func() error { return <-done }
}
