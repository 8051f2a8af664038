package server

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review/identity"
)

// outcomeOf turns a step's error, which already names the fix, into a check.
func outcomeOf(name string, err error) bot.Check {
	if err != nil {
		return bot.Check{Name: name, Problem: err.Error()}
	}
	return bot.Check{Name: name}
}

// Examine checks the settings in the environment, the database, single sign-on and chat.
func Examine(ctx context.Context) []bot.Check {
	quiet := slog.New(slog.DiscardHandler)
	s, err := LoadSettings()
	if err != nil {
		return []bot.Check{outcomeOf("Settings", err)}
	}
	_, err = s.serverConfig(quiet)
	checks := append([]bot.Check{outcomeOf("Settings", err)}, s.examineCredentials()...)
	for _, name := range unknownSettings() {
		checks = append(checks, bot.Check{Name: name, Problem: "This is no setting, and is ignored.", Fix: "Check its spelling against config.example.env.", Warning: true})
	}
	inst, err := s.open(ctx, s.engineConfig(quiet))
	if checks = append(checks, outcomeOf("Database: "+s.DatabaseName(), err)); err != nil {
		return checks
	}
	defer func() { _ = inst.Close() }()
	if info, err := os.Stat(s.DataDir); s.DatabaseURL == "" && err == nil && info.Mode().Perm()&0o022 != 0 {
		checks = append(checks, bot.Check{Name: "Data folder", Problem: "Other users can write to it.", Fix: "Run chmod 700 on it.", Warning: true})
	}
	// Leave out a chat problem that the check of the settings has reported already.
	chat := slices.DeleteFunc(examineChat(ctx, s, inst), func(c bot.Check) bool { return !c.OK() && c.Problem == checks[0].Problem })
	return slices.Concat(checks, []bot.Check{examinePeople(ctx, inst)}, examineStaffing(ctx, inst), s.oidc().Doctor(ctx, inst.URLs().Base), chat, examineDeliveries(ctx, inst))
}

func examinePeople(ctx context.Context, inst *Installation) bot.Check {
	people, err := inst.Identity().People(ctx, identity.Operator())
	if err == nil && !slices.ContainsFunc(people, func(p *identity.Person) bool { return !p.Placeholder }) {
		var flags []string
		for _, p := range Platforms() {
			flags = append(flags, "--"+p.Name+" ID")
		}
		fix := "Run `countersign person add NAME --admin`, with " + strings.Join(flags, ", ") + " or --email E."
		return bot.Check{Name: "People", Problem: "Nobody is registered yet.", Fix: fix, Warning: true}
	}
	return outcomeOf(fmt.Sprintf("People: %d registered", len(people)), err)
}

// examineStaffing reports the rules that count on more people than are registered.
func examineStaffing(ctx context.Context, inst *Installation) (checks []bot.Check) {
	gaps, _ := inst.Rulebook().Gaps(ctx, identity.Operator()) // People or a policy that can't be read have their own checks.
	for _, gap := range gaps {
		checks = append(checks, bot.Check{Name: "Approvers of the rule " + gap.Rule, Problem: "It " + gap.Cause + ".", Fix: gap.Fix, Warning: true})
	}
	return checks
}

func examineChat(ctx context.Context, s Settings, inst *Installation) []bot.Check {
	_, err := inst.Rulebook().Teams(ctx)
	checks := []bot.Check{outcomeOf("Policy", err)}
	if len(s.chats) == 0 {
		return append(checks, bot.Check{Name: "Chat: none set up, so people answer on the web page or the command line"})
	}
	for _, p := range s.chats {
		surface, err := p.connect(nil, slog.New(slog.DiscardHandler))
		if err != nil {
			checks = append(checks, outcomeOf("Settings", err))
			continue
		}
		// A policy that can't be read is reported above.
		channels, _ := inst.Rulebook().Channels(ctx, identity.Via(p.Name))
		checks = append(checks, surface.Doctor(ctx, channels)...)
	}
	return checks
}

// examineDeliveries reports each distinct failure once.
func examineDeliveries(ctx context.Context, inst *Installation) []bot.Check {
	failing, err := inst.Feed.FailingDeliveries(ctx, identity.Operator())
	if len(failing) == 0 {
		return []bot.Check{outcomeOf("Deliveries", err)}
	}
	var checks []bot.Check
	for _, d := range failing {
		check := bot.Check{Name: "Deliveries to " + d.Route.Surface, Problem: d.Error, Fix: "They are tried again by themselves; the web page's Settings can resend them at once.", Warning: !d.Lasting}
		if !slices.Contains(checks, check) {
			checks = append(checks, check)
		}
	}
	return checks
}
