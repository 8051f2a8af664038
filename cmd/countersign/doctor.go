package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/visible"
)

type doctorCmd struct{}

func (doctorCmd) Help() string {
	return "It exits with 1 if it finds a problem. Warnings alone leave it at 0."
}

func (doctorCmd) Run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	failed := false
	for _, check := range examine(ctx) {
		mark := "ok  "
		if !check.OK() && check.Warning {
			mark = "warn"
		} else if !check.OK() {
			mark, failed = "FAIL", true
		}
		fmt.Println(mark, visible.Line(check.Name))
		for _, line := range []string{check.Problem, check.Fix} {
			if line != "" {
				fmt.Println("    ", visible.Line(line))
			}
		}
	}
	if failed {
		return exitStatus(1)
	}
	return nil
}

// outcomeOf makes a check of a step whose error names its own fix.
func outcomeOf(name string, err error) bot.Check {
	if err != nil {
		return bot.Check{Name: name, Problem: err.Error()}
	}
	return bot.Check{Name: name}
}

func examine(ctx context.Context) []bot.Check {
	quiet := slog.New(slog.DiscardHandler)
	s, err := loadSettings()
	if err != nil {
		return []bot.Check{outcomeOf("Settings", err)}
	}
	_, err = s.serverConfig(quiet)
	checks := []bot.Check{outcomeOf("Settings", err)}
	for _, name := range unknownSettings() {
		checks = append(checks, bot.Check{Name: name, Problem: "This is no setting, and is ignored.", Fix: "Check its spelling against config.example.env.", Warning: true})
	}
	inst, err := s.open(ctx, s.engineConfig(quiet))
	if checks = append(checks, outcomeOf("Database: "+s.databaseName(), err)); err != nil {
		return checks
	}
	defer func() { _ = inst.db.Close() }()
	if info, err := os.Stat(s.DataDir); s.DatabaseURL == "" && err == nil && info.Mode().Perm()&0o022 != 0 {
		checks = append(checks, bot.Check{Name: "Data folder", Problem: "Other users can write to it.", Fix: "Run chmod 700 on it.", Warning: true})
	}
	return slices.Concat(checks, []bot.Check{examinePeople(ctx, inst)}, examineChat(ctx, s, inst), examineDeliveries(ctx, inst))
}

func examinePeople(ctx context.Context, inst *installation) bot.Check {
	people, err := inst.People(ctx, review.Operator())
	if err == nil && !slices.ContainsFunc(people, func(p *review.Person) bool { return !p.Placeholder }) {
		return bot.Check{Name: "People", Problem: "Nobody is registered yet.", Fix: "Run `countersign person add NAME --admin`, with --slack ID, --discord ID or --email E.", Warning: true}
	}
	return outcomeOf(fmt.Sprintf("People: %d registered", len(people)), err)
}

func examineChat(ctx context.Context, s settings, inst *installation) []bot.Check {
	teams, err := inst.Teams(ctx)
	checks := []bot.Check{outcomeOf("Policy", err)}
	if len(s.platforms()) == 0 {
		return append(checks, bot.Check{Name: "Chat: none set up, so people answer on the web page or the command line"})
	}
	for _, p := range s.platforms() {
		surface, err := p.connect(nil, slog.New(slog.DiscardHandler))
		if err != nil {
			checks = append(checks, outcomeOf(string(p.name), err))
			continue
		}
		var channels []string
		for _, team := range teams {
			if channel := p.teamChannel(team); channel != "" && !slices.Contains(channels, channel) {
				channels = append(channels, channel)
			}
		}
		checks = append(checks, surface.Doctor(ctx, channels)...)
	}
	return checks
}

// examineDeliveries reports each distinct failure once.
func examineDeliveries(ctx context.Context, inst *installation) []bot.Check {
	failing, err := inst.FailingDeliveries(ctx, review.Operator())
	if len(failing) == 0 {
		return []bot.Check{outcomeOf("Deliveries", err)}
	}
	var checks []bot.Check
	for _, d := range failing {
		check := bot.Check{Name: "Deliveries to " + d.Route.Surface, Problem: d.Error, Fix: "They are tried again by themselves; the web page's settings can resend them at once.", Warning: !d.Lasting}
		if !slices.Contains(checks, check) {
			checks = append(checks, check)
		}
	}
	return checks
}
