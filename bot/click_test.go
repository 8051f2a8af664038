package bot_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/bottest"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func undecided(r *bottest.Rig, id string) {
	r.Helper()
	if got := r.Get(id); !got.Open() || len(got.Votes) > 0 {
		r.Fatalf("the review is %s with the votes %+v", got.Status, got.Votes)
	}
}

func TestNoControlApprovesACutActionWithoutTheFullView(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Kit.UsePolicy("default: ask\n")
		r.Run(r.Bot, nil)
		id := r.Submit("mkdir"+strings.Repeat(" folder", 300), "s1").ReviewID
		for _, verb := range []string{"c", "m", "g", "G", "o", "O", "a", "A"} {
			for _, seen := range []string{"", "0123456789abcdef0123"} {
				control := fmt.Sprintf("%s:%s:1:0:%s", verb, id, seen)
				r.Bot.Click(r.Context(), bottest.ChatUser(bottest.AdaID), control)
				r.Bot.Submit(r.Context(), bottest.ChatUser(bottest.AdaID), bot.Submission{Control: control, Values: map[string][]string{card.FieldChoice: {"0"}, card.FieldComment: {"Fine."}}})
				undecided(r, id)
			}
		}
		page := r.Press(r.Latest(), "Full view").Card
		for bottest.Controls(page)["Next page"] != "" {
			page = r.Press(page, "Next page").Card
		}
		r.Press(r.Press(page, "Approve for a while").Card, "For 15 minutes")
		if got := r.Get(id); got.Outcome() != review.Approved || got.Held.GrantID == "" {
			r.Errorf("through the full view: %+v", got)
		}
	})
}

func TestCutActionCanBeDeniedFromItsCard(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Run(r.Bot, nil)
		id := r.Submit("terraform apply"+strings.Repeat("\n", 100)+"shutdown now", "s1").ReviewID
		r.Says(r.Latest(), "This card leaves out 83 characters")
		r.Press(r.Latest(), "Deny")
		if got := r.Get(id).Outcome(); got != review.Denied {
			r.Errorf("got %q, want denied", got)
		}
	})
}

func TestBadControlsDecideNothing(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		id := r.Ask(bottest.Question("Go?")).ID
		for _, control := range []string{"", "c", "c:ID:1:2:", "c:ID:1:-1:", "c:ID:0:0:", "c:ID:7:0:", "z:ID:1:0:", "G:ID:1:0:", "G:ID:1:9:", "r:ID:1:0:", "A:ID:1:0:x", "c:rev_none:1:0:", "q:bad:1:0:", "n:ID:1:0:"} {
			control = strings.ReplaceAll(control, "ID", id)
			click := r.Bot.Click(r.Context(), bottest.ChatUser(bottest.AdaID), control)
			submit := r.Bot.Submit(r.Context(), bottest.ChatUser(bottest.AdaID), bot.Submission{Control: control, Values: map[string][]string{card.FieldComment: {"Fine."}}})
			if click.Card == nil || submit.Card == nil || click.Done || submit.Done {
				r.Errorf("%q got %+v and %+v, want a reply that says why not", control, click, submit)
			}
			undecided(r, id)
		}
	})
}

func TestMenuRefusesSendingBackWithoutAComment(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Run(r.Bot, nil)
		id := r.Ask(review.Request{Question: "Go?", Choices: []string{"yes", "revise"}}).ID
		form := r.Press(r.Latest(), "Answer with a comment").Form
		reply := r.Bot.Submit(r.Context(), bottest.ChatUser(bottest.AdaID), bot.Submission{Control: form.Control, Values: map[string][]string{card.FieldChoice: {form.Fields[0].Options[1].Value}}})
		if want := `The "revise" answer requires a comment — say why, so the agent can act on it`; reply.Problems[card.FieldComment] != want {
			r.Errorf("got %q, want %q", reply.Problems[card.FieldComment], want)
		}
		r.Says(r.Bot.Submit(r.Context(), bottest.ChatUser(bottest.AdaID), bot.Submission{Control: form.Control}).Card, "No answer was picked")
		undecided(r, id)
	})
}

func TestFailingDatabaseIsNoAnswerAndKeepsTheFormOpen(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Run(r.Bot, nil)
		id := r.Ask(bottest.Question("Go?")).ID
		control := bottest.Controls(r.Latest())["yes"]
		gone, cancel := context.WithCancel(r.Context())
		cancel()
		r.Says(r.Bot.Click(gone, bottest.ChatUser(bottest.AdaID), control).Card, "can't complete this right now")
		if r.Bot.Submit(gone, bottest.ChatUser(bottest.AdaID), bot.Submission{Control: control, Values: map[string][]string{card.FieldComment: {"Typed."}}}).Problems[card.FieldComment] == "" {
			r.Error("the form closes, and its comment is lost")
		}
		undecided(r, id)
	})
}

func TestWebOnlyRuleOffersNoApprovalInChat(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Kit.UsePolicy("default: ask\nrules:\n  - {name: deploys, match: {kind: shell}, effect: ask, web_only: true}\n")
		r.Run(r.Bot, nil)
		id := r.Submit("mkdir out", "s1").ReviewID
		card := r.Latest()
		r.Says(card, "only on the signed-in web page")
		for label := range bottest.Controls(card) {
			if strings.HasPrefix(label, "Approve") {
				r.Errorf("the card offers %q", label)
			}
		}
		r.Says(r.Bot.Click(r.Context(), bottest.ChatUser(bottest.AdaID), "c:"+id+":1:0:").Card, "signed-in web page")
		undecided(r, id)
	})
}

func TestApproveAllRefusesAListThatChanged(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Kit.UsePolicy("default: ask\n")
		r.Run(r.Bot, nil)
		first := r.Submit("mkdir one", "s1").ReviewID
		card := r.Latest()
		second := r.Submit("mkdir two", "s1").ReviewID
		bottest.Elapse(time.Second)
		list := r.Press(card, "Approve all for this turn").Card
		r.Answer(second, review.ChoiceDeny)
		unseen := r.Submit("mkdir three", "s1").ReviewID
		r.Says(r.Press(list, "Approve 2 actions").Card, "The list changed", "mkdir three")
		undecided(r, first)
		undecided(r, unseen)
	})
}

// model approves the making of one folder, and hands over all else.
type model struct{}

func (model) Assess(_ context.Context, c review.Case) (review.Assessment, error) {
	if c.Action.Command == "mkdir asked" {
		return review.Assessment{Approve: true, Explanation: "The user asked for this folder."}, nil
	}
	return review.Assessment{Explanation: "This goes beyond the request."}, nil
}

func TestCardsTellAutomaticFromManualApproval(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Kit.UsePolicy("default: ask\npermission: auto_review\n")
		r.Hermes = r.Kit.Key(identity.KeySpec{Agent: "hermes", Harness: true})
		r.Run(r.Bot, nil)
		r.Submit("mkdir asked", "s1")
		automatic := r.Latest()
		r.Says(automatic, "Approved automatically by Auto Review", "The user asked for this folder.")
		if offered := bottest.Controls(automatic); len(automatic.Mentions) > 0 || len(offered) != 1 || offered["Full view"] == "" {
			r.Errorf("an automatic approval mentions %v and offers %v", automatic.Mentions, bottest.Controls(automatic))
		}
		r.Submit("mkdir other", "s1")
		r.Says(r.Latest(), "Returned to manual review\nThis goes beyond the request.")
		r.Press(r.Latest(), "Approve")
		r.Says(r.Latest(), "Approved by Ada")
	}, func(c *review.Config) { c.Assessor = model{} })
}

func TestHomeShowsTheQueueAndRecentAnswers(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Answer(r.Ask(bottest.Question("Done?")).ID, "no")
		r.Ask(bottest.Question("Pending?"))
		home := r.Bot.Home(r.Context(), bottest.ChatUser(bottest.AdaID))
		r.Says(&home, "Waiting for you", "Pending?\nhermes asks", "Answered · Done?\nAda · no")
		home = r.Bot.Home(r.Context(), bottest.ChatUser("U0STRANGER"))
		if r.Says(&home, "U0STRANGER"); len(home.Items) > 0 {
			r.Errorf("a stranger sees %v", home.Items)
		}
	})
}

func TestCommandIsForgivingAndExplainsItself(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		for _, step := range [][2]string{
			{"dm", "go to the channel"}, {"  DM \u00a0 On ", "by direct message"}, {"dm", "by direct message"},
			{"dm maybe", "/countersign dm on|off"}, {"help", "/countersign login"}, {"Queue", "Nothing waits"},
		} {
			r.Says(r.Bot.Command(r.Context(), bottest.ChatUser(bottest.AdaID), step[0]).Card, step[1])
		}
	})
}

func TestNoLinksWhereTheWebIsWithheld(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Run(r.Bot, nil)
		r.Ask(bottest.Question("Go?"))
		if footer := r.Latest().Footer; len(footer) > 0 {
			r.Errorf("the card links to %+v", footer)
		}
		r.Says(r.Bot.Command(r.Context(), bottest.ChatUser(bottest.AdaID), "login").Card, "COUNTERSIGN_DISABLE")
	}, func(c *review.Config) { c.Disabled = []review.Feature{review.FeatureWeb} })
}

func TestOwnerlessQuestionMentionsTheOnlyPersonWhoCanAnswer(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		r.Run(r.Bot, nil)
		shared := r.Kit.Agent("shared", "")
		for _, want := range []int{1, 0} {
			testkit.Must(r.Kit.Ask(r.Context(), shared.Actor, bottest.Question("Go?")))(r)
			if got := r.Latest().Mentions; len(got) != want {
				r.Errorf("got the mentions %v, want %d", got, want)
			}
			r.Kit.Person(identity.Person{Name: fmt.Sprint("Ben", want), Accounts: platform.IDs{bottest.Name: fmt.Sprint("U0000BEN", want)}})
		}
	})
}

func TestALongCommentThatWasNotSentComesAsAFile(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		id, comment := r.Ask(bottest.Question("Go?")).ID, strings.Repeat("?", review.MaxComment)
		r.Answer(id, "no")
		c := r.Bot.Submit(r.Context(), bottest.ChatUser(bottest.AdaID), bot.Submission{Control: "c:" + id + ":1:0:", Values: map[string][]string{card.FieldComment: {comment}}}).Card
		if c.File == nil || c.File.Text != comment || c.Weight() > card.MaxPrivateWeight {
			r.Errorf("got %+v", c)
		}
	})
}

func TestAnEmptiedOlderPageLeadsToTheRest(t *testing.T) {
	bottest.InBubble(t, func(r *bottest.Rig) {
		oldest := r.Ask(bottest.Question("The oldest?")).ID
		for range 5 {
			r.Kit.Clock.Advance(time.Second)
			r.Ask(bottest.Question("Newer?"))
		}
		queue := r.Bot.Command(r.Context(), bottest.ChatUser(bottest.AdaID), "").Card
		r.Answer(oldest, "no")
		r.Says(r.Press(queue, "Show older ones").Card, "Nothing older is left", "Newer?")
	})
}
