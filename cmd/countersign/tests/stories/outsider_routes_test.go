package stories

// A change is how an outsider calls a route that is no GET. In its body, REVIEW, NOTIFICATION and DELIVERY stand for
// a private record's ID, and POLICY for a changed policy.
type change struct{ route, body string }

// apiChanges has every route of the API that is no GET, in the order of the walk. What ends other work comes last.
var apiChanges = []change{
	{"POST /reviews/{id}/answer", `{"choice": "approve"}`},
	{"POST /reviews/{id}/answer", `{"choice": "no"}`},
	{"POST /reviews/{id}/preview-edit", `{"edits": {"about": "x"}}`},
	{"POST /reviews/{id}/approve-all", `{"reviews": [{"id": "REVIEW", "version": 1}]}`},
	{"POST /reviews/{id}/withdraw", ``},
	{"POST /reviews/{id}/stop-waiting", `{}`},
	{"POST /reviews/{id}/host-answer", `{"session": {"id": "shared"}, "choice": "approve"}`},
	{"POST /reviews", `{"kind": "plan", "plan": {"steps": ["Look"]}, "revises": "REVIEW"}`},
	{"POST /actions", `{"action": {"kind": "tool", "tool": "look_up"}, "attachments_of": "REVIEW"}`},
	{"POST /actions/give-back", ``},
	{"POST /actions/changed-files", `{"session": {"id": "shared"}, "call_id": "call-1", "paths": ["tfplan"]}`},
	{"POST /calls", `{"action": {"kind": "tool", "tool": "look_up"}, "outcome": "ok"}`},
	{"POST /grants/{id}/revoke", ``},
	{"POST /sessions/{id}/messages", `{"text": "Hello"}`},
	{"POST /sessions/{id}/messages/collect", ``},
	{"POST /notifications", `{"title": "Hello"}`},
	{"POST /notifications/{id}/read", ``},
	{"POST /digests", `{"title": "Hello"}`},
	{"PUT /me/away", `{"until": "2027-01-05"}`},
	{"DELETE /me/away", ``},
	{"POST /policy/rules/{name}/test", ``},
	{"POST /policy/dry-run", `{"source": POLICY}`},
	{"POST /pause", `{"reason": "A drill"}`},
	{"POST /resume", `{}`},
	{"POST /people", `{"name": "Nina"}`},
	{"POST /people/batch", `{"people": [{"name": "Noor"}]}`},
	{"POST /people/{name}/confirm", ``},
	{"POST /keys", `{"name": "apollo", "owner": "Olga"}`},
	{"PUT /policy", `{"source": POLICY}`},
	{"POST /sessions/{id}/end", ``},
	{"DELETE /sessions/{id}", ``},
	{"POST /people/{name}/dry-run", `{"teams": []}`},
	{"PATCH /people/{name}", `{"teams": []}`},
	{"DELETE /people/{name}", ``},
	{"PUT /keys/{name}/owner", `{"owner": "Abe"}`},
	{"DELETE /keys/{name}", ``},
}

// pageChanges is the same for the page's forms. They come first, and so change nothing that the API's would find changed.
var pageChanges = []change{
	{"POST /reviews/{id}", "version=1&choice=0"},
	{"POST /reviews/{id}", "version=1&all=1&seen=REVIEW+1"},
	{"POST /reviews/{id}/edit", "version=1&confirm=1"},
	{"POST /reviews/{id}/message", "message=Hello"},
	{"POST /reviews/{id}/withdraw", ""},
	{"POST /sessions/{id...}", "message=Hello"},
	{"POST /grants/{id}/revoke", ""},
	{"POST /notifications/read", "newest=NOTIFICATION"},
	{"POST /notifications/read", "one=NOTIFICATION"},
	{"POST /settings/changes/{id}/withdraw", ""},
	{"POST /insights", "rule=raises"},
	{"POST /settings/surfaces/resend", "id=DELIVERY"},
	{"POST /settings/policy", "source=POLICY"},
	{"POST /settings/policy/test", "rule=files"},
	{"POST /pauses", "agent=hermes&reason=A+drill"},
	{"POST /pauses/resume", "agent=hermes"},
}

// notWalked are the routes that the walk leaves out, each with the reason.
var notWalked = map[string]string{
	"PUT /artifacts/{type}/{id}": "all agents share the IDs, so it tells that one is taken, as the threat model says",
	"PUT /sessions/{id}":         "an agent writes its own",

	"PUT /me":                          "the person's own name",
	"POST /invitations":                "joining",
	"DELETE /invitations/{name}":       "joining",
	"GET /invitation/{token}":          "joining",
	"POST /invitation/{token}":         "joining",
	"POST /join":                       "joining",
	"POST /welcome":                    "joining",
	"POST /settings/people/invite":     "joining",
	"POST /settings/people/uninvite":   "joining",
	"POST /settings/people/import":     "as POST /people/batch",
	"POST /settings/people/confirm":    "as POST /people/{name}/confirm",
	"POST /settings/people/disconnect": "credentials alone",
	"POST /account/away":               "as PUT /me/away",
	"POST /account/back":               "as DELETE /me/away",
	"POST /connect":                    "the person's own keys",
	"POST /account/keys":               "the person's own keys",
	"POST /account/keys/revoke":        "the person's own keys",
	"POST /account/link":               "the person's own credentials",
	"GET /events":                      "hearsNothing walks it",
	"GET /assets/{name}":               "the same for all",
	"GET /signin/{token}":              "signing in",
	"POST /signin/{token}":             "signing in",
	"GET /oidc/start":                  "signing in",
	"GET /oidc/callback":               "signing in",
	"POST /oidc/callback":              "signing in",
	"POST /signout":                    "signing out",
	"POST /account/token":              "the person's own credentials",
	"POST /account/revoke":             "the person's own credentials",
	"POST /account/direct-messages":    "the person's own setting",
	"POST /settings/people/signout":    "credentials alone",
	"POST /settings/keys":              "as POST /keys",
	"POST /settings/keys/owner":        "as PUT /keys/{name}/owner",
	"POST /settings/keys/revoke":       "as DELETE /keys/{name}",
	"POST /settings/people":            "as POST /people",
	"POST /settings/people/edit":       "as PATCH /people/{name}",
	"POST /settings/people/remove":     "as DELETE /people/{name}",
}

// queries are tried on a list, beside none.
var queries = map[string][]string{
	"GET /reviews": {
		"limit=2", "status=open", "status=closed", "for_me=true", "text=zanzi", "kind=plan", "rule=raises", "outcome=denied",
		"agent=hermes&session=quiet", "linked_type=note&linked_id=handbook",
	},
	"GET /reviews/{id}":  {"wait=1ms"},
	"GET /activity":      {"limit=3", "agent=hermes", "kind=answer", "kind=tool_call", "kind=admin", "session=shared", "session=quiet", "review_id=REVIEW"},
	"GET /notifications": {"limit=1"},
	"GET /artifacts":     {"limit=1"},
	"GET /grants":        {"agent=hermes&session=shared", "session=quiet", "q=zanzi"},
	"GET /queue":         {"after=REVIEW"},
	"GET /queue/next":    {"after=REVIEW", "text=zanzi"},
	"GET /decided":       {"q=zanzi"},
	"GET /{$}":           {"tab=everyone", "tab=everyone&q=zanzi"},
}

// commands has arguments for each of the command line's commands for people.
var commands = map[string][][]string{
	"inbox":      {{}, {"--all"}},
	"answer":     {{"REVIEW", "approve"}},
	"attachment": {{"REVIEW", "0"}},
	"message":    {{"quiet", "Hello"}},
	"activity":   {{}, {"--review", "REVIEW"}},
	"grant":      {{"list"}},
	"policy":     {{"show"}},
	"budgets":    {{}},
	"away":       {{}},
	"pause":      {{"hermes"}},
	"resume":     {{"hermes"}},
	"get":        {{"REVIEW"}},
}

// toolCalls has arguments for each MCP tool that takes an ID. The others only send an agent's own work.
var toolCalls = map[string]string{
	"get_review":      `{"id": "REVIEW"}`,
	"withdraw_review": `{"id": "REVIEW"}`,
	"submit_plan":     `{"plan": {"steps": ["Look"]}, "revises": "REVIEW"}`,
	"request_action":  `{"action": {"kind": "tool", "tool": "look_up"}, "attachments_of": "REVIEW"}`,

	"request_review": "", "ask_clarification": "", "notify": "", "create_digest": "", "put_artifact": "", "permission_prompt": "",
}
