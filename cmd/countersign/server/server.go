// Package server reads the settings, opens the installation and wires the adapters into a node.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/adapters/callback"
	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/intake"
	"github.com/countersign-bot/countersign/adapters/mcp"
	"github.com/countersign-bot/countersign/adapters/web"
	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/pairing"
	"github.com/countersign-bot/countersign/review/unsent"
)

// drainTime is how long requests under way get to finish at a shutdown. Waits end at once.
const drainTime = 10 * time.Second

// Server is one node, wired and listening.
type Server struct {
	*Installation
	settings Settings
	version  string
	log      *slog.Logger
	listener net.Listener
	http     *http.Server
	api      *webhook.API
	gate     *openGate
	capacity *intake.Capacity
	pairings *pairing.Desk

	bot       *bot.Bot
	surfaces  []bot.Surface
	callbacks delivery.Callbacks
	mounted   webhook.Mounted
}

// New checks the settings, takes the address and opens the database. Call Run next.
func New(ctx context.Context, s Settings, version string) (*Server, error) {
	log := s.logger()
	config, err := s.serverConfig(log)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.Listen)
	if err != nil {
		return nil, fmt.Errorf("COUNTERSIGN_LISTEN: %w. Stop what uses that address, or set another", err)
	}
	if _, port, _ := net.SplitHostPort(s.Listen); port == "0" {
		s.Listen = listener.Addr().String()
	}
	measures := newMetrics(s.MetricsToken)
	config.PublicURL, config.OnClosed = s.publicURL(), measures.closed
	inst, err := s.open(ctx, config)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	srv := &Server{
		Installation: inst, settings: s, version: version, log: log, listener: listener, capacity: intake.NewCapacity(),
		bot: bot.New(inst.Engine, bot.Config{
			Unsent: unsent.New(inst.db.Unsent(), inst.Now), Feed: inst.Feed, Log: log, SweepInterval: time.Duration(s.SweepInterval), Observe: measures.attempted,
		}),
		pairings: pairing.New(inst.db.Pairings(), inst.Engine),
		mounted:  webhook.Mounted{AutoReview: config.Assessor != nil, MCP: mcp.Tools(s.Disable)},
	}
	if err := srv.wire(measures); err != nil {
		return nil, errors.Join(err, srv.abandon())
	}
	return srv, nil
}

// abandon releases a server that will not run.
func (srv *Server) abandon() error {
	return errors.Join(srv.listener.Close(), srv.gate.abandon(), srv.db.Close())
}

func (srv *Server) wire(measures *metrics) error {
	mux := http.NewServeMux()
	// net/http lifts the read deadline once the body has ended. A route that waits or streams sets a later write deadline itself.
	srv.http = &http.Server{
		ReadTimeout: intake.TransferTime, WriteTimeout: 2 * intake.TransferTime,
		Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(srv.log.Handler(), slog.LevelWarn),
	}
	files := client.ServerFiles{DataDir: srv.settings.DataDir, EnvFile: srv.settings.secretsFile, CredentialFiles: client.ListOf(srv.settings.credentialFiles())}
	api := webhook.New(webhook.Config{Engine: srv.Engine, Feed: srv.Feed, Version: srv.version, Log: srv.log, Mounted: srv.mountedNow, Files: files, Pairings: srv.pairings, Capacity: srv.capacity})
	srv.api = api
	api.Mount(mux)
	mux.Handle("/mcp", mcp.Handler(api, mcp.Options{
		Version: srv.version, Prompt: hook.Prompt, Stopping: srv.Ending(), Capacity: srv.capacity, PublicURL: srv.URLs().Base,
	}))
	mux.Handle("GET /metrics", measures.handler(srv.Installation))
	for _, p := range srv.settings.chats {
		surface, err := p.connect(srv.bot, srv.log)
		if err != nil {
			return err
		}
		srv.surfaces = append(srv.surfaces, surface)
		if endpoint, ok := surface.(bot.Endpoint); ok && endpoint.Pattern() != "" {
			mux.Handle(endpoint.Pattern(), intake.Chat(endpoint))
		}
	}
	hosts, err := callback.ParseHosts(srv.settings.CallbackHosts)
	if err != nil {
		return err
	}
	srv.callbacks = callback.New(hosts, srv.Ledger().CallbackKey(), func(r *review.Review) ([]byte, error) { return webhook.EncodeReview(srv.Engine, r) })
	if err := srv.wireGate(mux); err != nil {
		return err
	}
	return srv.mountWeb(mux)
}

func (srv *Server) mountWeb(mux *http.ServeMux) error {
	pages, err := web.New(web.Options{Engine: srv.Engine, Feed: srv.Feed, Log: srv.log, Health: srv.health, OIDC: srv.settings.oidc(), Pairings: srv.pairings})
	if err != nil {
		return err
	}
	mux.Handle("/", intake.Forms(pages))
	return nil
}

// mountedNow counts a chat platform only while it is attached.
func (srv *Server) mountedNow() webhook.Mounted {
	mounted := srv.mounted
	mounted.Surfaces = map[string]bool{"web": srv.Enabled(review.FeatureWeb), "gate": srv.gate != nil, review.SurfaceCallback: len(srv.settings.CallbackHosts) > 0}
	for _, surface := range srv.surfaces {
		mounted.Surfaces[string(surface.Name())] = surface.Health().OK()
	}
	return mounted
}

func (srv *Server) health() []bot.Check {
	checks := make([]bot.Check, len(srv.surfaces))
	for i, surface := range srv.surfaces {
		checks[i] = surface.Health()
	}
	return checks
}

// Run serves until ctx ends. It then ends the waits, lets requests and deliveries under way finish, and closes the database.
func (srv *Server) Run(ctx context.Context) error {
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	workers.Go(func() { srv.Engine.Run(working) })
	workers.Go(func() { srv.prune(working) })
	workers.Go(func() { srv.bot.Run(working, srv.callbacks, srv.surfaces...) })
	failed := make(chan error, 2)
	workers.Go(func() { failed <- srv.http.Serve(srv.listener) })
	if srv.gate != nil {
		workers.Go(func() { failed <- srv.gate.Serve(srv.gate.listener) })
	}

	var err error
	select {
	case err = <-failed:
	case <-srv.Outdated():
		err = errors.New("the secret was rotated, so this node has stopped. Start it again, with the new COUNTERSIGN_SECRET if that is set")
	case <-ctx.Done():
	}
	srv.log.Info("shutting down")
	srv.EndWaits()
	draining, cancel := context.WithTimeout(working, drainTime)
	defer cancel()
	gateDrained := srv.gate.drain(draining)
	if srv.http.Shutdown(draining) != nil {
		err = errors.Join(err, srv.http.Close())
	}
	srv.api.Drain(draining)
	err = errors.Join(err, gateDrained())
	stopWork()
	workers.Wait()
	return errors.Join(err, srv.db.Close())
}
