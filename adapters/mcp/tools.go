package mcp

import "github.com/countersign-bot/countersign/adapters/webhook/client"

// The features that hold tools.
const (
	featureReviews = "reviews"
	featureNotify  = "notify"
)

func tools(o Options) []tool {
	choices := []string{"kind", "choices", "choice_notes", "choice_outcomes", "choice_previews"}
	return []tool{
		{
			name: "request_review", title: "Ask people to decide", feature: featureReviews, hidden: []string{"plan", "revises", "form"},
			required: []string{"question"}, implementation: structured(o.ask("")),
			description: "Ask people to choose, when a decision is not yours to make or is hard to undo. They see only what you send, " +
				"perhaps on a phone: make the question stand alone, and say in choice_notes what each choice leads to. " +
				"Put long evidence, such as a log or a plan's output, in attachments, as text. " +
				"If the review comes back open, don't ask again and don't go ahead: do other work, and call get_review with its id.",
		},
		{
			name: "get_review", title: "Read or wait for a review", feature: featureReviews, readOnly: true,
			implementation: structured(getReview),
			description: `Read a review, and with "wait": "50s" wait for its answer. It returns as soon as the review closes. ` +
				"If it is still open, call again for as long as you need the answer: nothing is lost between calls. " +
				`Only outcome "approved" is a yes. Always read answer_comment. An expired review is not a refusal: nobody decided.`,
		},
		{
			name: "withdraw_review", title: "Take a review back", feature: featureReviews,
			implementation: structured(withdrawReview),
			description: "Take back an open review that you no longer need, so that nobody spends time on it. " +
				"NOT_OPEN means that it closed first: read it with get_review.",
		},
		{
			name: "notify", title: "Tell people something", feature: featureNotify,
			implementation: structured(o.tell((*client.Client).Notify)),
			description: "Tell people something that they would want to know now, and that needs no answer: a long job has ended, or has hit trouble. " +
				"It is no way to ask, and no approval. You may send 10 a minute; keep routine progress for create_digest.",
		},
		{
			name: "create_digest", title: "Sum up a session", feature: featureNotify,
			implementation: structured(o.tell((*client.Client).Digest)),
			description:    "Send one summary at the end of a session: what you did, what is left, and what needs a person.",
		},
		{
			name: "put_artifact", title: "Register a note or document",
			implementation: structured(putArtifact),
			description: "Register a note or document that you wrote, or edit it by using the same type and id. To have it reviewed, " +
				"call request_review with linked_type and linked_id. An edit after approval takes the approval away.",
		},
		{
			name: "submit_plan", title: "Submit a plan", feature: featureReviews, hidden: append([]string{"form"}, choices...), required: []string{"plan"},
			implementation: structured(o.ask(client.KindPlan)),
			description: `Have people review work before you start it: for large or risky work, or after a refusal that says "submit a plan first". ` +
				"While it is open, only read, and wait with get_review. After feedback, submit a new plan with revises set to this one's id. " +
				"After a rejection, stop. An approved plan counts for its own session, and each action still meets the rules.",
		},
		{
			name: "ask_clarification", title: "Ask for a typed answer", feature: featureReviews, hidden: append([]string{"plan", "revises"}, choices...),
			required: []string{"question"}, implementation: structured(o.ask(client.KindClarification)),
			description: "Ask an open question, when you lack a fact that only a person has. The answer is typed, comes in answer_comment, " +
				"and approves nothing. For several facts, or for numbers, dates or picks from a list, send a form: the values come in answer_values. " +
				`A form looks like {"type": "object", "properties": {"replicas": {"type": "integer", "title": "Replicas", "minimum": 1}, ` +
				`"region": {"type": "string", "enum": ["eu", "us"]}}, "required": ["region"]}. Never ask for a secret: it would be masked. ` +
				"If the review comes back open, wait with get_review. For one choice among options, use request_review.",
		},
		{
			name: "request_action", title: "Ask leave to act", feature: featureReviews,
			hidden: []string{"sandboxed", "shared_call_id", "shared_key", "action.credentials", "action.websocket", "action.large_body"},
			action: "action", implementation: structured(o.requestAction),
			description: "Ask leave for a shell command, HTTP request, tool call or edit, exactly as you would run it. This does not run it. " +
				`On "allow", run it once, unchanged. On "deny", read the code and the reason, and don't try to get the same effect another way. On the code PAUSED, stop all work and tell the user. ` +
				`On "pending", people have been asked: send the very same action again, with a wait, until it is decided. A changed action is a new request. ` +
				`To let people correct a value instead of refusing, name its field in editable, on every try. ` +
				`Do that only if you make the call yourself, since an allow may then come with an edited "action", which you must run in place of yours.`,
		},
		{
			name: "permission_prompt", title: "Permission prompt for Claude Code", feature: featureReviews,
			// Claude Code writes these arguments, and a later version may add some.
			takesUnknown: true, action: "input", implementation: o.permissionPrompt(),
			description: "For Claude Code's --permission-prompt-tool, which calls it by itself. It blocks until the call is decided. " +
				"As a model, use request_action instead.",
		},
	}
}
