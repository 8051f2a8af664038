package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"mvdan.cc/sh/v3/syntax"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// If the command did not run, the exit status is one that programs rarely use themselves, as with timeout(1).
const (
	exitRunUndecided = 124
	exitRunError     = 125
	exitRunDenied    = 126
	exitRunNotFound  = 127
)

type runCmd struct {
	Explain      string        `placeholder:"TEXT" help:"Why the command is needed, shown as the agent's own account."`
	Need         []string      `sep:"none" placeholder:"NEED" help:"host or network:NAME, beyond what the command shows."`
	Timeout      time.Duration `placeholder:"D" help:"Stop waiting after this long. The review stays open: the same command joins it again."`
	Withdraw     bool          `help:"Withdraw the review if the wait is given up, by --timeout or a signal."`
	Editable     bool          `help:"Let approvers change the command. A changed one is run by bash, as they saw it."`
	Private      bool          `help:"Only its approvers and the agent's owner can see the command."`
	attachFlags  `embed:""`
	bindFlags    `embed:""`
	sessionFlags `embed:""`
	Workspace    string `group:"Session" type:"path" placeholder:"DIR" help:"The folder that the agent works in. By default, the current one."`
	Intent       string `group:"Session" placeholder:"TEXT" help:"What the user asked for. It counts for Auto Review only under a harness key."`
	Mode         string `group:"Session" placeholder:"MODE" help:"execute, or investigate to refuse whatever is not read-only."`

	Command rawArgs `arg:"" passthrough:"partial" help:"The program and its arguments, after --."`
}

// rawArgs keeps every byte of the arguments. kong's own decoder replaces what is not UTF-8, which would name other files.
type rawArgs []string

func (a *rawArgs) Decode(ctx *kong.DecodeContext) error {
	for !ctx.Scan.Peek().IsEOL() {
		*a = append(*a, ctx.Scan.Pop().String())
	}
	return nil
}

func (*runCmd) Help() string {
	return `Submits the command to the rules, waits for people if it is held, and runs it once if it is allowed. Input, output, signals and the exit status pass through. No shell is involved: for a pipeline, run sh -c '...'. What people write to the session is printed on standard error. Needs COUNTERSIGN_KEY.

    countersign run -- terraform apply
    countersign run --bind tfplan --attach plan.txt -- terraform apply tfplan

An approval holds only for what the command's files held when it was submitted. They are checked again just before it starts.

If the command did not run, the exit status is 124 (no decision yet), 125 (error), 126 (denied, expired, or a bound file changed) or 127 (no such program).`
}

func (c *runCmd) Run(ctx context.Context) error { return orNotRun(c.run(ctx)) }

// orNotRun passes a program's own exit status on, and turns any other failure into a status that says that it did not run.
func orNotRun(err error) error {
	if _, isStatus := errors.AsType[exitStatus](err); err == nil || isStatus {
		return err
	}
	remark("Nothing was run: %s", withFix(err))
	if _, missing := errors.AsType[*exec.Error](err); missing {
		return exitStatus(exitRunNotFound)
	}
	return exitStatus(exitRunError)
}

func (c *runCmd) run(ctx context.Context) error {
	if c.Command[0] == "--" {
		c.Command = c.Command[1:]
	}
	if len(c.Command) == 0 {
		return errors.New("give the command after --, as in `countersign run -- make deploy`")
	}
	api, apiErr := carrierClient()
	request, requestErr := c.request()
	// Nobody is asked about a program that is not there.
	program, programErr := exec.LookPath(c.Command[0])
	bash, bashErr := c.shellForEdits()
	if err := cmp.Or(checkTimeout(c.Timeout), apiErr, requestErr, programErr, bashErr); err != nil {
		return err
	}
	me, err := api.Me(ctx)
	if err != nil {
		return err
	}
	verdict, files, err := c.authorizeFiles(ctx, api, &request)
	if err != nil {
		return err
	}
	child := &exec.Cmd{Path: program, Args: c.Command, Env: commandEnvironment(me.Harness), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	if verdict.Action != nil {
		request.Action = *verdict.Action
		// With --norc and -p, bash takes no start-up file, function or option from the environment. Nobody was shown those.
		child.Path, child.Args = bash, []string{"bash", "--norc", "-p", "-c", "--", verdict.Action.Command}
	}
	if err := checkFiles(ctx, files, verdict); err != nil {
		remarkLines(client.MessagesNote(api.GiveBackButMessages(ctx, verdict, request.Session)))
		return refusal(ctx, api, request, err)
	}
	result := supervise(ctx, child)
	if me.Harness {
		reportRun(ctx, api, request, result)
	}
	return result
}

// shellForEdits finds what runs an edited command. That is a line of text, which people and the rules have read as bash would.
func (c *runCmd) shellForEdits() (string, error) {
	if !c.Editable {
		return "", nil
	}
	bash, err := exec.LookPath("bash")
	if err != nil {
		return "", fmt.Errorf("--editable needs bash, to run a command that people have changed: %w", err)
	}
	return bash, nil
}

// carrierClient is agentClient with a state folder, so that a rerun can collect an approval whose reply this run lost.
func carrierClient() (*client.Client, error) {
	api, err := agentClient()
	if cache, cacheErr := os.UserCacheDir(); err == nil && cacheErr == nil {
		api.StateDir = filepath.Join(cache, "countersign")
	}
	return api, err
}

// commandEnvironment gives the command our key, so that it can ask too. A harness key is withheld, since it can vouch for outcomes.
func commandEnvironment(harness bool) []string {
	var env []string
	if key := os.Getenv(keyVariable); harness {
		env = childEnvironment("", key)
	} else {
		env = append(childEnvironment(key, ""), keyVariable+"="+key)
	}
	if address := os.Getenv(urlVariable); address != "" {
		env = append(env, urlVariable+"="+address)
	}
	return env
}

func (c *runCmd) request() (client.ActionRequest, error) {
	line, lineErr := commandLine(c.Command)
	cwd, cwdErr := os.Getwd()
	device, deviceErr := os.Hostname()
	session := c.info()
	session.Device, session.Workspace, session.StartedAs = device, cmp.Or(c.Workspace, cwd), "countersign run"
	session.Intent, session.Mode = c.Intent, c.Mode
	// A container's user often has no name.
	if account, err := user.Current(); err == nil {
		session.OSUser = account.Username
	}
	files, filesErr := c.attachments()
	request := client.ActionRequest{
		Action:  client.Action{Kind: client.ActionShell, Command: line, Cwd: cwd, Explanation: c.Explain, Needs: c.Need},
		Session: session, CallID: rand.Text(), Attachments: files, Private: c.Private,
	}
	if c.Editable {
		request.Editable = []string{"command"}
	}
	return request, cmp.Or(lineErr, cwdErr, deviceErr, filesErr)
}

// commandLine writes arguments so that a shell, and so the rules, would read back exactly these.
func commandLine(args []string) (string, error) {
	words := make([]string, len(args))
	for i, arg := range args {
		// Past the program's name, "=" and keywords are plain text and read better unquoted.
		if i > 0 && arg != "" && strings.Trim(arg, plainCharacters) == "" {
			words[i] = arg
			continue
		}
		var err error
		if words[i], err = syntax.Quote(arg, syntax.LangBash); err != nil {
			return "", fmt.Errorf("argument %d can't be shown for approval: %w", i, err)
		}
	}
	return strings.Join(words, " "), nil
}

const plainCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%"

func reportRun(ctx context.Context, api *client.Client, request client.ActionRequest, result error) {
	report := client.CallReport{Session: request.Session, Action: request.Action, CallID: request.CallID, Outcome: client.CallOK}
	if result != nil {
		report.Outcome, report.Detail = client.CallError, result.Error()
	}
	reporting, cancel := context.WithTimeout(context.WithoutCancel(ctx), graceTime)
	defer cancel()
	if err := api.ReportCall(reporting, report); err != nil {
		remark("The command's outcome is not on record: %s", err)
	}
}
