package pinboard_test

import (
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/cmd/countersign/cli"
	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/pinboard"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// An installation runs commands and a server in this process, on one data folder.
type installation struct {
	*testing.T
	board   *pinboard.Board
	browser *http.Client
	url     string
	token   string
}

// install makes the one change that a platform needs outside its folder.
func install(t *testing.T) *installation {
	in := &installation{T: t, board: pinboard.NewBoard(), browser: &http.Client{Jar: testkit.Must(cookiejar.New(nil))(t)}}
	shipped := server.Chats
	server.Chats = append(slices.Clone(shipped), pinboard.Adapter(in.board))
	t.Cleanup(func() { server.Chats = shipped })
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, server.EnvPrefix) {
			t.Setenv(name, "") // To have it restored.
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{"DATA_DIR": t.TempDir(), "LISTEN": "127.0.0.1:0", "LOG_LEVEL": "error"} {
		t.Setenv(server.EnvPrefix+name, value)
	}
	return in
}

func (in *installation) run(wantStatus int, args ...string) string {
	in.Helper()
	output := testkit.Must(os.Create(filepath.Join(in.TempDir(), "output")))(in)
	stdout, stderr := os.Stdout, os.Stderr
	os.Stdout, os.Stderr = output, output
	status := cli.Execute(args, "test")
	os.Stdout, os.Stderr = stdout, stderr
	_ = output.Close()
	printed := string(testkit.Must(os.ReadFile(output.Name()))(in))
	if status != wantStatus {
		in.Fatalf("%q exited with %d:\n%s", args, status, printed)
	}
	return printed
}

func (in *installation) serve() *server.Server {
	srv := testkit.Must(server.New(in.Context(), testkit.Must(server.LoadSettings())(in), "test"))(in)
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- srv.Run(ctx) }()
	in.Cleanup(func() {
		in.browser.CloseIdleConnections()
		if stop(); <-stopped != nil {
			in.Error("the server did not stop cleanly")
		}
	})
	in.url, in.token = srv.URLs().Base, testkit.Must(srv.Identity().IssueToken(in.Context(), identity.Operator(), "Ada"))(in)
	return srv
}

// send calls the API as Ada, or the page as whoever has signed in.
func (in *installation) send(method, path, body string) string {
	in.Helper()
	request := testkit.Must(http.NewRequestWithContext(in.Context(), method, in.url+path, strings.NewReader(body)))(in)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if strings.HasPrefix(path, "/api/") {
		request.Header.Set("Authorization", "Bearer "+in.token)
	}
	response := testkit.Must(in.browser.Do(request))(in)
	defer func() { _ = response.Body.Close() }()
	return string(testkit.Must(io.ReadAll(response.Body))(in))
}

func (in *installation) says(text string, wants ...string) {
	in.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			in.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func (in *installation) policyFile(teams string) string {
	name := filepath.Join(in.TempDir(), "policy.yaml")
	if err := os.WriteFile(name, []byte("default: ask\nteams:\n  sre: "+teams), 0o600); err != nil {
		in.Fatal(err)
	}
	return name
}

func TestTheCommandsKnowAPlatformThatIsSwitchedOff(t *testing.T) {
	in := install(t)
	in.run(0, "person", "add", "Ada", "--pinboard", "~ada", "--slack", "u0ada", "--discord", "2")
	in.run(0, "person", "edit", "Ada", "--slack=")
	in.says(strings.Join(strings.Fields(in.run(0, "person", "list")), " "), "SLACK DISCORD PINBOARD EMAIL DM SIGN-ON UNCONFIRMED Ada - - - 2 ~ada")
	in.says(in.run(2, "person", "add", "Ben", "--pinboard", "ben"), `"ben" is no Pin Board pinner ID. It starts with a tilde.`)
	in.says(in.run(2, "person", "add", "Ben", "--pinboard", "~ada"), "Ada already has the Pin Board ID ~ada")

	in.run(0, "policy", "check", in.policyFile("{pinboard_wall: /sre, pinboard_circle: +sre, discord_role: 7}"))
	in.says(in.run(2, "policy", "check", in.policyFile("{pinboard_wall: sre}")), "Start it with a slash.")
	in.says(in.run(2, "policy", "check", in.policyFile("{pinboard_circel: +sre}")), `unknown key "pinboard_circel"`, "pinboard_circle")
}

func TestTheServerFollowsTheListOfPlatforms(t *testing.T) {
	in := install(t)
	t.Setenv("COUNTERSIGN_PINBOARD_WALL", "/reviews")
	in.run(0, "person", "add", "Ada", "--admin", "--discord", "2")
	srv := in.serve()
	teams := testkit.Must(os.ReadFile(in.policyFile("{pinboard_wall: /sre, pinboard_circle: +sre, discord_role: 7}")))(t)
	testkit.Must(srv.ApplyPolicy(t.Context(), identity.Operator(), teams))(t)

	in.says(in.send("GET", "/api/capabilities", ""), `"pinboard":true`, `"slack":false`)
	in.says(in.send("GET", "/api/openapi.json", ""), `"pinboard_id"`)
	in.says(in.send("PATCH", "/api/v1/people/Ada", `{"pinboard_id": "~ada", "discord_id": null}`), `"pinboard_id":"~ada"`, `"discord_id":"2"`)
	in.says(in.send("PATCH", "/api/v1/people/Ada", `{"pinbord_id": "~ada"}`), "Unknown field", "pinboard_id")
	in.says(in.send("POST", "/api/v1/people", `{"name": "Ben", "pinboard_id": 5}`), "must be a string")

	key := testkit.Must(srv.CreateKey(t.Context(), identity.Operator(), identity.KeySpec{Agent: "hermes"}))(t)
	hermes := testkit.Must(srv.Identity().Authenticate(t.Context(), key.Secret))(t)
	asked := testkit.Must(srv.Ask(t.Context(), hermes, review.Request{Question: "Go?", Team: "sre"}))(t)
	ada := identity.ChatUser{Platform: pinboard.Name, ID: "~ada", FullMember: true, Groups: []string{"+sre"}}
	if reply := in.board.Conversation().Click(t.Context(), ada, "c:"+asked.ID+":1:0:"); !reply.Done {
		t.Fatalf("a member of the team's circle got %+v", reply.Card)
	}

	held := testkit.Must(srv.Submit(t.Context(), hermes, review.ActionRequest{Action: action.Action{Kind: action.Shell, Command: "make all", Cwd: "/srv"}, Editable: []string{"command"}}))(t)
	form := in.board.Conversation().Click(t.Context(), ada, "e:"+held.ReviewID+":1:0:").Form
	difference := in.board.Conversation().Submit(t.Context(), ada, bot.Submission{Control: form.Control, Values: map[string][]string{form.Fields[0].ID: {"make docs"}}}).Card
	if len(difference.Buttons) == 0 || !in.board.Conversation().Click(t.Context(), ada, difference.Buttons[0].Control).Done {
		t.Fatalf("the server did not keep the edit between its steps: %+v", difference)
	}

	link := testkit.Must(srv.Identity().IssueLink(t.Context(), identity.Operator(), "Ada"))(t)
	in.says(in.send("GET", "/signin", ""), "In Slack or Discord or Pin Board")
	in.send("POST", strings.TrimPrefix(link, in.url), "")
	in.says(in.send("GET", "/reviews/"+asked.ID, ""), "Decided in Pin Board")
	in.says(in.send("GET", "/settings/people", ""), "Pin Board pinner ID", `name="pinboard" value="~ada"`, "Pin Board wall /sre", "Pin Board circle", "Discord role 7")
	in.send("POST", "/settings/people/edit", "name=Ada&was-pinboard=~ada&pinboard=~lovelace")
	in.says(in.send("GET", "/account", ""), "<dt>Pin Board</dt><dd>~lovelace</dd>", "<dt>Discord</dt><dd>2</dd>")

	var examined []string
	for _, check := range server.Examine(t.Context()) {
		if examined = append(examined, check.Name); !check.OK() {
			t.Errorf("doctor found %+v", check)
		}
	}
	in.says(strings.Join(examined, "\n"), "Pin Board wall /reviews", "Pin Board wall /sre")
}
