package bot

import (
	"cmp"
	"context"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/sheet"
)

const (
	homeWaiting = 6
	homeRecent  = MaxItems - homeWaiting
	maxEntry    = 100
)

// Command handles the slash command, given the text after its name.
func (b *Bot) Command(ctx context.Context, user review.ChatUser, text string) Reply {
	reply, err := b.command(ctx, user, strings.Join(strings.Fields(strings.ToLower(text)), " "), "")
	return b.orRefusal(reply, err)
}

func (b *Bot) command(ctx context.Context, user review.ChatUser, text, cursor string) (Reply, error) {
	if text == "help" {
		return help("What Countersign can do here"), nil
	}
	actor, err := b.engine.Identify(ctx, user, "")
	if err != nil {
		return Reply{}, err
	}
	switch text {
	case "", "queue":
		card, err := b.queue(ctx, actor, review.Paging{Cursor: cursor, Limit: pageItems})
		return Reply{Card: &card}, err
	case "login":
		return b.login(ctx, actor)
	case "dm":
		return directMessages(actor.Person.DirectMessages), nil
	case "dm on", "dm off":
		on := text == "dm on"
		return directMessages(on), b.engine.SetDirectMessages(ctx, actor, on)
	}
	return help("That is no command of Countersign. These are:"), nil
}

func help(title string) Reply {
	var blocks []Block
	for _, sub := range Subcommands() {
		usage := strings.TrimSpace("/" + CommandName + " " + sub.Name + " " + strings.Join(sub.Values, "|"))
		blocks = append(blocks, paragraph(literal(usage, maxName), words(" · %s", sub.Description)))
	}
	return say(Neutral, title, blocks...)
}

func (b *Bot) login(ctx context.Context, actor review.Actor) (Reply, error) {
	address, err := b.engine.IssueLink(ctx, actor, actor.Person.Name)
	if err != nil {
		return Reply{}, err
	}
	return say(Neutral, "Your sign-in link",
		paragraph(cmp.Or(link("Sign in to Countersign", address), literal(address, maxURL))),
		smallPrint(words("It works once, until "), when(b.engine.Now().Add(review.LinkTTL)), words(". Whoever has it can sign in as you.")),
		smallPrint(words("It is not enough to approve under a "), literal("web_only", maxName), words(" rule. That takes single sign-on, or a link from the operator.")),
	), nil
}

func directMessages(on bool) Reply {
	title, other := "New cards of your own agents go to the channel.", "on"
	if on {
		title, other = "New cards of your own agents come by direct message.", "off"
	}
	return say(Neutral, title, smallPrint(words("Cards for a team always go to its channel. To switch: "), literal("/"+CommandName+" dm "+other, maxName)))
}

// queue lists what waits for a person, newest first.
func (b *Bot) queue(ctx context.Context, actor review.Actor, paging review.Paging) (Card, error) {
	page, err := b.engine.List(ctx, actor, review.Filter{ForMe: true, Paging: paging})
	if err != nil {
		return Card{}, err
	}
	if len(page.Items) == 0 && paging.Cursor != "" {
		card, err := b.queue(ctx, actor, review.Paging{Limit: paging.Limit})
		if len(card.Items) > 0 {
			card.Blocks = []Block{smallPrint(words("Nothing older is left. This is the list from the newest."))}
		}
		return card, err
	}
	if len(page.Items) == 0 {
		return *say(Good, "Nothing waits for you.").Card, nil
	}
	card := *say(Waiting, "Waiting for you").Card
	for _, r := range page.Items {
		card.Items = append(card.Items, entry(r))
	}
	if page.Next != "" {
		card.Buttons = []Button{control{verb: verbQueue, id: page.Next, version: 1}.button("Show older ones")}
	}
	return card, nil
}

func entry(r *review.Review) Item {
	item := Item{Label: line(untrusted(summary(r.Question), maxEntry)), Button: controlOf(verbView, r).button("Open")}
	if r.Open() {
		who := headline(r)
		if r.Held != nil && r.Session.Device != "" {
			who = append(who, words(" on "), name(r.Session.Device))
		}
		item.Note, item.Button.Style = dotted(who, line(when(r.CreatedAt))), Primary
		return item
	}
	item.Label, item.Button.Label = dotted(line(bold(words("%s", sheet.State(r)))), item.Label), "View"
	if item.Note = line(name(sheet.Deciders(r))); r.Answer != nil && r.Kind == review.KindQuestion {
		item.Note = dotted(item.Note, line(untrusted(r.Answer.Choice, MaxButtonLabel)))
	}
	item.Note = dotted(item.Note, line(when(r.ClosedAt)))
	return item
}

// Home is the user's queue, and then the latest answers.
func (b *Bot) Home(ctx context.Context, user review.ChatUser) Card {
	card, err := b.home(ctx, user)
	return *b.orRefusal(Reply{Card: &card}, err).Card
}

func (b *Bot) home(ctx context.Context, user review.ChatUser) (Card, error) {
	actor, err := b.engine.Identify(ctx, user, "")
	if err != nil {
		return Card{}, err
	}
	card, err := b.queue(ctx, actor, review.Paging{Limit: homeWaiting})
	if err != nil {
		return Card{}, err
	}
	recent, err := b.engine.List(ctx, actor, review.Filter{Closed: true, Paging: review.Paging{Limit: homeRecent}})
	for _, r := range recent.Items {
		card.Items = append(card.Items, entry(r))
	}
	if len(recent.Items) > 0 {
		card.Blocks = []Block{smallPrint(words("The latest answers stand at the end of the list."))}
	}
	return card, err
}
