package discord

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/delivery"
)

func (r *rig) forAda(m *delivery.Message) *delivery.Message {
	m.Card.Mentions = []card.Mention{{ID: r.ada.ID}}
	return m
}

func TestAPhoneIsToldWhatACardIsAbout(t *testing.T) {
	r := newRig(t)
	m := r.forAda(r.delivery(everyday()))
	m.Card.Summary = "# **Deploy** [it](https://example.com) @everyone"
	shown := r.show(m)
	same(t, "messages", len(shown), 1)
	same(t, "push", shown[0].Push, m.Card.Summary+" @ada")
	same(t, "buttons", shown[0].Labels(), []string{"yes", "no"})
	same(t, "pinged", shown[0].Pinged, []string{r.ada.ID})
	same(t, "highlighted", shown[0].Mentions, []string{r.ada.ID})

	direct := r.delivery(everyday())
	direct.Route.User = r.ada.ID
	r.show(direct)
	same(t, "push of a direct message", r.fake.Messages(r.ada.DirectChannel)[0].Push, direct.Card.Summary)
	same(t, "edits of a card that makes no phone buzz", newest(r.show(r.delivery(everyday()))).Edits, 0)
}

func TestAnAnnouncementBecomesItsCardWhateverComesBetween(t *testing.T) {
	t.Parallel()
	inject := func(kind discordtest.FaultKind, route string) func(*rig, *delivery.Message) {
		return func(r *rig, _ *delivery.Message) {
			r.fake.Inject(discordtest.Fault{Kind: kind, Route: route, Times: 1})
		}
	}
	crashAt := func(step int) func(*rig, *delivery.Message) {
		return func(_ *rig, m *delivery.Message) {
			save, saves := m.Save, 0
			m.Save = func(ctx context.Context, state json.RawMessage) error {
				if saves++; saves == step {
					return errors.New("killed")
				}
				return save(ctx, state)
			}
		}
	}
	for name, cause := range map[string]func(*rig, *delivery.Message){
		"the post's answer is lost": inject(discordtest.StoreThenFail, discordtest.RoutePost),
		"a crash after the post":    crashAt(1),
		"a crash before the edit":   crashAt(2),
		"the edit fails":            inject(discordtest.Outage, "PATCH"),
		"the edit's answer is lost": inject(discordtest.StoreThenFail, "PATCH"),
		"a crash after the edit":    crashAt(3),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			head, inside := r.session()
			m := attach(r.forAda(inside(everyday())))
			cause(r, m)
			same(t, "no files", r.showFails(m).NoFiles, false)
			if between := newest(r.channel()); len(between.Labels()) > 0 {
				same(t, "files beside the buttons", len(between.Files), 2)
			}
			r.fake.Advance(time.Hour)
			m.UnsureSince = time.Now()
			shown := r.show(m)
			same(t, "messages", len(shown), 2)
			same(t, "card", append(shown[1].Labels(), shown[1].Thread), []string{"yes", "no", head})
			same(t, "files", shownFiles(shown), bothFiles())
		})
	}
}

func TestAnAnnouncementWhoseFilesAreRefusedBecomesACardWithoutThem(t *testing.T) {
	r := newRig(t)
	r.fake.Deny(discordtest.ChannelID, discordtest.AttachFiles)
	m := attach(r.forAda(r.delivery(everyday())))
	same(t, "no files", r.showFails(m).NoFiles, true)
	same(t, "buttons", r.channel()[0].Labels(), nil)
	m.Card.Attachments = nil
	shown := r.show(m)
	same(t, "one card", len(shown) == 1 && len(shown[0].Labels()) == 2, true)
}

func TestAnAnnouncementOfWhatHasClosedIsPutRight(t *testing.T) {
	r := newRig(t)
	m := r.forAda(r.delivery(everyday()))
	r.fake.Inject(discordtest.Fault{Kind: discordtest.Outage, Route: "PATCH", Times: 1})
	same(t, "waits", r.showFails(m).Lasting || !strings.Contains(allText(r.channel()), "Deploy?"), false)
	saved := false
	m.Card, m.OnlyIfPosted, m.Save = decided(), true, func(context.Context, json.RawMessage) error { saved = true; return nil }
	same(t, "text", allText(r.show(m)), "ada approved")
	same(t, "told the worker that it is posted", saved, true)
}
