package bot

import (
	"context"
	"strings"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

const (
	homeWaiting = 6
	homeRecent  = card.MaxItems - homeWaiting
)

// Command handles the slash command, given the text after its name.
func (b *Bot) Command(ctx context.Context, user identity.ChatUser, text string) Reply {
	reply, err := b.command(ctx, user, strings.Join(strings.Fields(strings.ToLower(text)), " "), "")
	return b.orRefusal(reply, err)
}

func (b *Bot) command(ctx context.Context, user identity.ChatUser, text, cursor string) (Reply, error) {
	if text == "help" {
		return help("What Countersign can do here"), nil
	}
	actor, err := b.engine.Identify(ctx, user, "")
	if err != nil {
		return Reply{}, err
	}
	switch text {
	case "", "queue":
		return b.queue(ctx, actor, cursor)
	case "grants":
		return b.grants(ctx, actor, 0, "")
	case "login":
		return b.login(ctx, actor)
	case "dm":
		return directMessages(actor.Person.DirectMessages), nil
	case "dm on", "dm off":
		on := text == "dm on"
		return directMessages(on), b.engine.Identity().SetDirectMessages(ctx, actor, on)
	}
	return help("That is no command of Countersign. These are:"), nil
}

func help(title string) Reply {
	var usages []card.Usage
	for _, sub := range Subcommands() {
		command := strings.TrimSpace("/" + CommandName + " " + sub.Name + " " + strings.Join(sub.Values, "|"))
		usages = append(usages, card.Usage{Command: command, Description: sub.Description})
	}
	return Reply{Card: card.Help(title, usages)}
}

func (b *Bot) login(ctx context.Context, actor identity.Actor) (Reply, error) {
	address, err := b.engine.Identity().IssueLink(ctx, actor, actor.Person.Name)
	if err != nil {
		return Reply{}, err
	}
	return Reply{Card: card.SignIn(address, b.engine.Now().Add(identity.LinkTTL))}, nil
}

func directMessages(on bool) Reply {
	return Reply{Card: card.DirectMessages(on, "/"+CommandName+" dm")}
}

// queue lists what waits for a person, newest first. It starts again if nothing is left past the cursor.
func (b *Bot) queue(ctx context.Context, actor identity.Actor, cursor string) (Reply, error) {
	filter := review.Filter{ForMe: true, Paging: review.Paging{Cursor: cursor, Limit: card.PageItems}}
	page, err := b.engine.List(ctx, actor, filter)
	if err != nil || len(page.Items) > 0 || cursor == "" {
		return Reply{Card: card.Queue(page.Items, page.Next)}, err
	}
	filter.Cursor = ""
	page, err = b.engine.List(ctx, actor, filter)
	return Reply{Card: card.QueueFromStart(page.Items, page.Next)}, err
}

// Home is the user's queue, and then the latest answers.
func (b *Bot) Home(ctx context.Context, user identity.ChatUser) card.Card {
	home, err := b.home(ctx, user)
	return *b.orRefusal(Reply{Card: home}, err).Card
}

func (b *Bot) home(ctx context.Context, user identity.ChatUser) (*card.Card, error) {
	actor, err := b.engine.Identify(ctx, user, "")
	if err != nil {
		return nil, err
	}
	waiting, err := b.engine.List(ctx, actor, review.Filter{ForMe: true, Paging: review.Paging{Limit: homeWaiting}})
	if err != nil {
		return nil, err
	}
	closed, err := b.engine.List(ctx, actor, review.Filter{Closed: true, Paging: review.Paging{Limit: homeRecent}})
	return card.Home(waiting.Items, waiting.Next, closed.Items), err
}
