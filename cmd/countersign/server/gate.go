package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/countersign-bot/countersign/adapters/gate"
	"github.com/countersign-bot/countersign/bot"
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

// examineCredentials reads each of the gate's credentials, as a start does.
func (s Settings) examineCredentials() (checks []bot.Check) {
	for _, c := range s.gateCredentials {
		_, err := c.Value()
		check := outcomeOf("The gate's credential "+c.Name+", for "+c.Origins(), err)
		switch info, _ := os.Stat(c.File); {
		case err != nil:
		case s.GateListen == "":
			check.Problem, check.Fix, check.Warning = "This node has no gate, so it is not used.", "Set COUNTERSIGN_GATE_LISTEN.", true
		case info != nil && info.Mode().Perm()&0o004 != 0 && runtime.GOOS != "windows":
			check.Problem, check.Fix, check.Warning = "Every account on this machine can read its file.", "Run chmod 600 on it.", true
		}
		checks = append(checks, check)
	}
	return checks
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
