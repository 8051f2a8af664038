package bot

import (
	"context"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review/identity"
)

// CommandName is the slash command, without its slash.
const CommandName = "countersign"

// Subcommand is a word that may follow the slash command.
type Subcommand struct {
	Name, Description string
	// Values, if there are any, are the words of which one may follow Name.
	Values []string
	// Arguments are what else may follow, in this order. Each may be left out.
	Arguments []Argument

	// forAnyone lets those run it who are not registered. It then gets no actor, and takes no person as an argument.
	forAnyone bool
	run       func(*Bot, context.Context, invocation) (Reply, error)
}

// Subcommands is for a platform that has commands registered. The first is what no word at all means.
func Subcommands() []Subcommand {
	return []Subcommand{
		{Name: "queue", Description: "List what waits for you", run: (*Bot).queueCommand},
		{Name: "grants", Description: "List the live grants, and revoke any", run: (*Bot).grantsCommand},
		{Name: "budgets", Description: "Show how much of each budget is used", Arguments: []Argument{agentArgument}, run: (*Bot).budgetsCommand},
		{Name: "keys", Description: "List your own agents' keys, and revoke any", run: (*Bot).keysCommand},
		{Name: "pause", Description: "Stop an agent, or all of them, at once", Arguments: []Argument{agentArgument, reasonArgument}, run: (*Bot).pause},
		{Name: "resume", Description: "Lift a pause", Arguments: []Argument{agentArgument, reasonArgument}, run: (*Bot).resume},
		{Name: "login", Description: "Get a one-time link that signs you in to the web inbox", run: (*Bot).login},
		{Name: "dm", Description: "Take your own agents' cards by direct message", Values: []string{"on", "off"}, run: (*Bot).directMessages},
		{Name: "join", Description: "Ask the admins to register you", forAnyone: true, run: (*Bot).join},
		awaySubcommand(),
		{Name: "help", Description: "Show what Countersign can do here", forAnyone: true, run: (*Bot).helpCommand},
	}
}

// Command handles the slash command, given the text after its name.
func (b *Bot) Command(ctx context.Context, user identity.ChatUser, text string, options ...Option) Reply {
	reply, err := b.command(ctx, user, text, options)
	return b.orRefusal(reply, err)
}

func (b *Bot) command(ctx context.Context, user identity.ChatUser, text string, options []Option) (reply Reply, err error) {
	words, subcommands := strings.Fields(strings.TrimPrefix(text, "\ufeff")), Subcommands()
	if len(words) == 0 {
		words = []string{subcommands[0].Name}
	}
	at := slices.IndexFunc(subcommands, func(sub Subcommand) bool { return strings.EqualFold(sub.Name, words[0]) })
	in := invocation{user: user}
	if at < 0 || !subcommands[at].forAnyone {
		if in.actor, err = b.engine.Identify(ctx, user, ""); err != nil {
			return Reply{}, err
		}
	}
	if at < 0 {
		return help("That is no command of Countersign. These are:"), nil
	}
	sub := subcommands[at]
	if slices.ContainsFunc(sub.Arguments, func(a Argument) bool { return a.Kind == ArgumentPerson }) {
		if in.roster, err = b.engine.Identity().People(ctx, in.actor); err != nil {
			return Reply{}, err
		}
	}
	if err := in.read(sub, words[1:], options); err != nil {
		return Reply{}, err
	}
	return sub.run(b, ctx, in)
}

// usage is the subcommand as people type it.
func (sub Subcommand) usage() string {
	parts := []string{"/" + CommandName, sub.Name}
	for _, argument := range sub.Arguments {
		parts = append(parts, "["+argument.Name+"]")
	}
	if len(sub.Arguments) > 0 && len(sub.Values) > 0 {
		parts = append(parts, "or", sub.Name)
	}
	return strings.TrimSpace(strings.Join(parts, " ") + " " + strings.Join(sub.Values, "|"))
}

func (*Bot) helpCommand(context.Context, invocation) (Reply, error) {
	return help("What Countersign can do here"), nil
}

func help(title string) Reply {
	var usages []card.Usage
	for _, sub := range Subcommands() {
		usages = append(usages, card.Usage{Command: sub.usage(), Description: sub.Description})
	}
	return Reply{Card: card.Help(title, usages)}
}

func (b *Bot) queueCommand(ctx context.Context, in invocation) (Reply, error) {
	return b.queue(ctx, in.actor, "")
}

func (b *Bot) grantsCommand(ctx context.Context, in invocation) (Reply, error) {
	return b.grants(ctx, in.actor, 0, "")
}

func (b *Bot) login(ctx context.Context, in invocation) (Reply, error) {
	address, err := b.engine.Identity().IssueLink(ctx, in.actor, in.actor.Person.Name)
	if err != nil {
		return Reply{}, err
	}
	return Reply{Card: card.SignIn(address, b.engine.Now().Add(identity.LinkTTL))}, nil
}

func (b *Bot) directMessages(ctx context.Context, in invocation) (reply Reply, err error) {
	on := in.actor.Person.DirectMessages
	if in.value != "" {
		on = in.value == "on"
		err = b.engine.Identity().SetDirectMessages(ctx, in.actor, on)
	}
	return Reply{Card: card.DirectMessages(on, "/"+CommandName+" dm")}, err
}
