package stories

import (
	"testing"

	"github.com/countersign-bot/countersign/review"
)

type story struct {
	name string
	tell func(*world)
	// setting changes the engine's defaults.
	setting func(*review.Config)
}

// tell tells every story over each transport, in a world of its own.
func tell(t *testing.T, transports ...transport) {
	t.Parallel()
	stories := []story{
		{name: "one click answers", tell: oneClickAnswers},
		{name: "each consequence stands with its button", tell: consequencesStandWithTheirButtons},
		{name: "sending back takes a comment", tell: sendingBackTakesAComment},
		{name: "any choice can carry a comment", tell: anyChoiceCanCarryAComment},
		{name: "a padded question can be sent back", tell: paddedQuestionCanBeSentBack},
		{name: "a late click shows the standing answer", tell: lateClickShowsTheStandingAnswer},
		{name: "simultaneous clicks give one answer", tell: simultaneousClicksGiveOneAnswer},
		{name: "a click decides only its own card", tell: clickDecidesOnlyItsOwnCard},
		{name: "buttons work after a restart", tell: buttonsWorkAfterARestart},
		{name: "a stranger learns how to be added", tell: strangerLearnsHowToBeAdded},
		{name: "a newcomer asks to join", tell: newcomerAsksToJoin},
		{name: "a declined newcomer is told", tell: declinedNewcomerIsTold},
		{name: "a group joins by itself", tell: groupJoinsByItself},
		{name: "open questions admit members only", tell: openQuestionsAdmitMembersOnly, setting: func(c *review.Config) { c.OpenQuestions = true }},
		{name: "the largest question arrives whole", tell: largestQuestionArrivesWhole},
		{name: "agent text stays text", tell: agentTextStaysText},
		{name: "a card closes wherever it is decided", tell: cardClosesWhereverItIsDecided},
		{name: "a clarification takes a typed answer", tell: clarificationTakesATypedAnswer},
		{name: "a plan is revised and approved", tell: planIsRevisedAndApproved},
		{name: "a card links to its artifact", tell: cardLinksToItsArtifact},
		{name: "an edited document is approved from its text", tell: editedDocumentIsApprovedFromItsText},
		{name: "an edit between two pages starts the text again", tell: editBetweenTwoPagesStartsTheTextAgain},
		{name: "a comment that comes too late is handed back", tell: lateCommentIsHandedBack},

		{name: "a refund waits for two of the team", tell: refundWaitsForTwoOfTheTeam},
		{name: "a cut command is approved in the full view", tell: cutCommandIsApprovedInTheFullView},
		{name: "a changed file makes its diff stale", tell: changedFileMakesItsDiffStale},
		{name: "a grant is shown, given and revoked", tell: grantIsShownGivenAndRevoked},
		{name: "approve-all covers what it listed", tell: approveAllCoversWhatItListed},
		{name: "a spent budget goes to people", tell: spentBudgetGoesToPeople},
		{name: "budgets are listed", tell: budgetsAreListed},
		{name: "an action is reminded of and expires", tell: actionIsRemindedOfAndExpires},
		{name: "a rule test says that nothing will run", tell: ruleTestSaysNothingWillRun},
		{name: "an admin change waits for a second admin", tell: adminChangeWaitsForASecondAdmin},

		{name: "escalations reply under the card", tell: escalationsReplyUnderTheCard},
		{name: "notifications and digests arrive", tell: notificationsAndDigestsArrive},
		{name: "the command lists my queue", tell: commandListsMyQueue},
		{name: "the command signs me in", tell: commandSignsMeIn},
		{name: "the command lists and revokes my keys", tell: commandListsAndRevokesMyKeys},
		{name: "my cards come by direct message", tell: myCardsComeByDirectMessage},

		{name: "an outage loses nothing", tell: outageLosesNothing},
		{name: "a rate limit is waited out", tell: rateLimitIsWaitedOut},
		{name: "a lost reply posts no second card", tell: lostReplyPostsNoSecondCard},
		{name: "a lasting failure is reported and is no answer", tell: lastingFailureIsReported},
		{name: "a deleted open card comes back", tell: deletedOpenCardComesBack},
	}
	stories = append(stories, correctingStories()...)
	stories = append(stories, grantStories()...)
	stories = append(stories, pauseStories()...)
	stories = append(stories, queueStories()...)
	stories = append(stories, privateStories()...)
	stories = append(stories, quietStories()...)
	stories = append(stories, reachStories()...)
	stories = append(stories, readingStories()...)
	for _, over := range transports {
		t.Run(over.name, func(t *testing.T) {
			t.Parallel()
			for _, s := range stories {
				t.Run(s.name, func(t *testing.T) {
					t.Parallel()
					var options []func(*review.Config)
					if s.setting != nil {
						options = append(options, s.setting)
					}
					s.tell(newWorld(t, over.start(t), options...))
				})
			}
		})
	}
}
