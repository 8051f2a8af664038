package bot

import (
	"context"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/pause"
	"github.com/countersign-bot/countersign/review/refuse"
)

var (
	agentArgument  = Argument{Name: "agent", Description: "An agent's name. Leave it out to mean all agents"}
	reasonArgument = Argument{Name: "reason", Description: "Why you pause or resume", Kind: ArgumentText}
)

func (b *Bot) pause(ctx context.Context, in invocation) (Reply, error) {
	return b.changePause(ctx, in, "pause", b.engine.Pause)
}

func (b *Bot) resume(ctx context.Context, in invocation) (Reply, error) {
	return b.changePause(ctx, in, "resume", b.engine.Resume)
}

func (b *Bot) changePause(ctx context.Context, in invocation, verb string, change func(context.Context, identity.Actor, string, string) (pause.Change, error)) (Reply, error) {
	agents, err := b.engine.Identity().Agents(ctx, in.actor)
	if err != nil {
		return Reply{}, err
	}
	agent, reason := in.text[agentArgument.Name], in.text[reasonArgument.Name]
	if bare := bareName(agent); meansAll(bare) {
		agent = ""
	} else if slices.Contains(agents, bare) {
		agent = bare
	}
	changed, err := change(ctx, in.actor, agent, reason)
	if err == nil {
		return Reply{Card: card.PauseChange(changed)}, nil
	}
	reply := b.orRefusal(Reply{}, err)
	if refuse.CodeOf(err) == refuse.CodeNotFound {
		reply.Card.AddUsage(card.Usage{Command: "/" + CommandName + " " + verb + " all REASON", Description: "The first word names the agent. This means all of them, with a reason"})
	}
	if reason != "" {
		reply.Card.HandBack(reason)
	}
	return reply, nil
}

// bareName drops what people set a name off with in a message.
func bareName(word string) string { return strings.ToLower(strings.Trim(word, "@`\"'“”:,")) }

func meansAll(agent string) bool { return agent == pause.EveryAgent || agent == "*" }

// withPauses heads a list with the pauses that hold, unless reading the list failed.
func (b *Bot) withPauses(ctx context.Context, actor identity.Actor, list *card.Card, err error) (Reply, error) {
	if err != nil {
		return Reply{}, err
	}
	pauses, err := b.engine.Pauses(ctx, actor)
	list.ShowPauses(pauses)
	return Reply{Card: list}, err
}
