package bot_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func (r *rig) undecided(id string) {
	r.Helper()
	if got := r.get(id); !got.Open() || len(got.Votes) > 0 {
		r.Fatalf("the review is %s with the votes %+v", got.Status, got.Votes)
	}
}

func TestNoControlApprovesACutActionWithoutTheFullView(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.kit.UsePolicy("default: ask\n")
		r.run(r.bot, nil)
		id := r.submit("mkdir"+strings.Repeat(" folder", 300), "s1").ReviewID
		for _, verb := range []string{"c", "m", "g", "G", "a", "A"} {
			for _, seen := range []string{"", "0123456789abcdef0123"} {
				control := fmt.Sprintf("%s:%s:1:0:%s", verb, id, seen)
				r.bot.Click(r.Context(), chatUser(adaID), control)
				r.bot.Submit(r.Context(), chatUser(adaID), bot.Submission{Control: control, Option: "0", Comment: "Fine."})
				r.undecided(id)
			}
		}
		page := r.press(r.latest(), "Full view").Card
		for controls(page)["Next page"] != "" {
			page = r.press(page, "Next page").Card
		}
		r.press(r.press(page, "Approve for a while").Card, "For 15 minutes")
		if got := r.get(id); got.Outcome() != review.Approved || got.Held.GrantID == "" {
			r.Errorf("through the full view: %+v", got)
		}
	})
}

func TestCutActionCanBeDeniedFromItsCard(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.run(r.bot, nil)
		id := r.submit("terraform apply"+strings.Repeat("\n", 100)+"shutdown now", "s1").ReviewID
		r.says(r.latest(), "This card leaves out 83 characters")
		r.press(r.latest(), "Deny")
		if got := r.get(id).Outcome(); got != review.Denied {
			r.Errorf("got %q, want denied", got)
		}
	})
}

func TestBadControlsDecideNothing(t *testing.T) {
	inBubble(t, func(r *rig) {
		id := r.ask(question("Go?")).ID
		for _, control := range []string{"", "c", "c:ID:1:2:", "c:ID:1:-1:", "c:ID:0:0:", "c:ID:7:0:", "z:ID:1:0:", "G:ID:1:0:", "G:ID:1:9:", "r:ID:1:0:", "A:ID:1:0:x", "c:rev_none:1:0:", "q:bad:1:0:", "n:ID:1:0:"} {
			control = strings.ReplaceAll(control, "ID", id)
			click := r.bot.Click(r.Context(), chatUser(adaID), control)
			submit := r.bot.Submit(r.Context(), chatUser(adaID), bot.Submission{Control: control, Comment: "Fine."})
			if click.Card == nil || submit.Card == nil || click.Done || submit.Done {
				r.Errorf("%q got %+v and %+v, want a reply that says why not", control, click, submit)
			}
			r.undecided(id)
		}
	})
}

func TestMenuRefusesSendingBackWithoutAComment(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.run(r.bot, nil)
		id := r.ask(review.Request{Question: "Go?", Choices: []string{"yes", "revise"}}).ID
		form := r.press(r.latest(), "Answer with a comment").Form
		reply := r.bot.Submit(r.Context(), chatUser(adaID), bot.Submission{Control: form.Control, Option: form.Options[1].Value})
		if want := `The "revise" answer requires a comment — say why, so the agent can act on it`; reply.CommentProblem != want {
			r.Errorf("got %q, want %q", reply.CommentProblem, want)
		}
		r.says(r.bot.Submit(r.Context(), chatUser(adaID), bot.Submission{Control: form.Control}).Card, "No answer was picked")
		r.undecided(id)
	})
}

func TestFailingDatabaseIsNoAnswerAndKeepsTheFormOpen(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.run(r.bot, nil)
		id := r.ask(question("Go?")).ID
		control := controls(r.latest())["yes"]
		gone, cancel := context.WithCancel(r.Context())
		cancel()
		r.says(r.bot.Click(gone, chatUser(adaID), control).Card, "can't complete this right now")
		if r.bot.Submit(gone, chatUser(adaID), bot.Submission{Control: control, Comment: "Typed."}).CommentProblem == "" {
			r.Error("the form closes, and its comment is lost")
		}
		r.undecided(id)
	})
}

func TestWebOnlyRuleOffersNoApprovalInChat(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.kit.UsePolicy("default: ask\nrules:\n  - {name: deploys, match: {kind: shell}, effect: ask, web_only: true}\n")
		r.run(r.bot, nil)
		id := r.submit("mkdir out", "s1").ReviewID
		card := r.latest()
		r.says(card, "only on the signed-in web page")
		for label := range controls(card) {
			if strings.HasPrefix(label, "Approve") {
				r.Errorf("the card offers %q", label)
			}
		}
		r.says(r.bot.Click(r.Context(), chatUser(adaID), "c:"+id+":1:0:").Card, "signed-in web page")
		r.undecided(id)
	})
}

func TestApproveAllRefusesAListThatChanged(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.kit.UsePolicy("default: ask\n")
		r.run(r.bot, nil)
		first := r.submit("mkdir one", "s1").ReviewID
		card := r.latest()
		second := r.submit("mkdir two", "s1").ReviewID
		elapse(time.Second)
		list := r.press(card, "Approve all for this turn").Card
		r.answer(second, review.ChoiceDeny)
		unseen := r.submit("mkdir three", "s1").ReviewID
		r.says(r.press(list, "Approve 2 actions").Card, "The list changed", "mkdir three")
		r.undecided(first)
		r.undecided(unseen)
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
	inBubble(t, func(r *rig) {
		r.kit.UsePolicy("default: ask\npermission: auto_review\n")
		r.hermes = r.kit.Key(review.KeySpec{Agent: "hermes", Harness: true})
		r.run(r.bot, nil)
		r.submit("mkdir asked", "s1")
		automatic := r.latest()
		r.says(automatic, "Approved automatically by Auto Review", "The user asked for this folder.")
		if len(automatic.Mentions) > 0 || len(controls(automatic)) > 0 {
			r.Errorf("an automatic approval mentions %v and offers %v", automatic.Mentions, controls(automatic))
		}
		r.submit("mkdir other", "s1")
		r.says(r.latest(), "Returned to manual review\nThis goes beyond the request.")
		r.press(r.latest(), "Approve")
		r.says(r.latest(), "Approved by Ada")
	}, func(c *review.Config) { c.Assessor = model{} })
}

func TestHomeShowsTheQueueAndRecentAnswers(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.answer(r.ask(question("Done?")).ID, "no")
		r.ask(question("Pending?"))
		home := r.bot.Home(r.Context(), chatUser(adaID))
		r.says(&home, "Waiting for you", "Pending?\nhermes asks", "Answered · Done?\nAda · no")
		home = r.bot.Home(r.Context(), chatUser("U0STRANGER"))
		if r.says(&home, "--slack U0STRANGER"); len(home.Items) > 0 {
			r.Errorf("a stranger sees %v", home.Items)
		}
	})
}

func TestCommandIsForgivingAndExplainsItself(t *testing.T) {
	inBubble(t, func(r *rig) {
		for _, step := range [][2]string{
			{"dm", "go to the channel"}, {"  DM \u00a0 On ", "by direct message"}, {"dm", "by direct message"},
			{"dm maybe", "/countersign dm on|off"}, {"help", "/countersign login"}, {"Queue", "Nothing waits"},
		} {
			r.says(r.bot.Command(r.Context(), chatUser(adaID), step[0]).Card, step[1])
		}
	})
}

func TestNoLinksWhereTheWebIsWithheld(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.run(r.bot, nil)
		r.ask(question("Go?"))
		if footer := r.latest().Footer; len(footer) > 0 {
			r.Errorf("the card links to %+v", footer)
		}
		r.says(r.bot.Command(r.Context(), chatUser(adaID), "login").Card, "COUNTERSIGN_DISABLE")
	}, func(c *review.Config) { c.Disabled = []review.Feature{review.FeatureWeb} })
}

func TestOwnerlessQuestionMentionsTheOnlyPersonWhoCanAnswer(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.run(r.bot, nil)
		shared := r.kit.Agent("shared", "")
		for _, want := range []int{1, 0} {
			testkit.Must(r.kit.Ask(r.Context(), shared.Actor, question("Go?")))(r)
			if got := r.latest().Mentions; len(got) != want {
				r.Errorf("got the mentions %v, want %d", got, want)
			}
			r.kit.Person(review.Person{Name: fmt.Sprint("Ben", want), SlackID: fmt.Sprint("U0000BEN", want)})
		}
	})
}

func TestALongCommentThatWasNotSentComesAsAFile(t *testing.T) {
	inBubble(t, func(r *rig) {
		id, comment := r.ask(question("Go?")).ID, strings.Repeat("?", review.MaxComment)
		r.answer(id, "no")
		card := r.bot.Submit(r.Context(), chatUser(adaID), bot.Submission{Control: "c:" + id + ":1:0:", Comment: comment}).Card
		if card.File == nil || card.File.Text != comment || card.Weight() > bot.MaxPrivateWeight {
			r.Errorf("got %+v", card)
		}
	})
}

func TestAnEmptiedOlderPageLeadsToTheRest(t *testing.T) {
	inBubble(t, func(r *rig) {
		oldest := r.ask(question("The oldest?")).ID
		for range 5 {
			r.kit.Clock.Advance(time.Second)
			r.ask(question("Newer?"))
		}
		queue := r.bot.Command(r.Context(), chatUser(adaID), "").Card
		r.answer(oldest, "no")
		r.says(r.press(queue, "Show older ones").Card, "Nothing older is left", "Newer?")
	})
}
