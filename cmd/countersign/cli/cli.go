// Package cli holds the commands: their flags, what they print and their exit statuses.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/cmd/countersign/startup"
	"github.com/countersign-bot/countersign/review/visible"
)

// exitError is the status of every failure, so that none can be taken for an answer.
const exitError = 2

// exitStatus ends a command with a status, and no further message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

type commands struct {
	release string

	EnvFile string           `help:"Load COUNTERSIGN_ settings from this file. The environment wins over it." placeholder:"FILE"`
	Version kong.VersionFlag `help:"Print the version."`

	Demo demoCmd `cmd:"" help:"Try it: a throwaway server, and a sample agent that asks you things."`

	Serve   serveCmd   `cmd:"" group:"operator" help:"Run the server."`
	Doctor  doctorCmd  `cmd:"" group:"operator" help:"Check the settings, the database, single sign-on and chat, and say how to fix what is wrong."`
	Key     keyCmd     `cmd:"" group:"operator" help:"Manage agents' keys."`
	Person  personCmd  `cmd:"" group:"operator" help:"Manage the people who decide."`
	Model   modelCmd   `cmd:"" group:"operator" help:"Measure the model behind Auto Review."`
	Secret  secretCmd  `cmd:"" group:"operator" help:"Work with the installation's secret."`
	Audit   auditCmd   `cmd:"" group:"operator" help:"Verify or export the record."`
	Backup  backupCmd  `cmd:"" group:"operator" help:"Copy the whole database to a file, while it serves."`
	Restore restoreCmd `cmd:"" group:"operator" help:"Load a backup into an empty database of either kind."`

	Ask      askCmd      `cmd:"" group:"agent" help:"Ask a question, wait, and exit 0 only if it is approved."`
	Clarify  clarifyCmd  `cmd:"" group:"agent" help:"Ask for a typed answer or a filled-in form, and print it."`
	Plan     planCmd     `cmd:"" group:"agent" help:"Submit a plan, and wait for the decision."`
	Run      runCmd      `cmd:"" group:"agent" help:"Run a command once, if the rules or people allow it."`
	Get      getCmd      `cmd:"" group:"agent" help:"Print a review, or wait for its answer."`
	Withdraw withdrawCmd `cmd:"" group:"agent" help:"Take back an open review."`
	Notify   notifyCmd   `cmd:"" group:"agent" help:"Tell people something that needs no answer."`

	Inbox      inboxCmd      `cmd:"" group:"person" help:"List what waits for you."`
	Answer     answerCmd     `cmd:"" group:"person" help:"Answer a review."`
	Attachment attachmentCmd `cmd:"" group:"person" help:"Print or save a file that came with a review."`
	Message    messageCmd    `cmd:"" group:"person" help:"Write to an agent's running session."`
	Activity   activityCmd   `cmd:"" group:"person" help:"List what agents and people did, with a summary."`
	Budgets    budgetsCmd    `cmd:"" group:"person" help:"Show how much of each rule's limit is used."`
	Grant      grantCmd      `cmd:"" group:"person" help:"List and revoke grants."`
	Away       awayCmd       `cmd:"" group:"person" help:"Stop your pings until a date, and name a stand-in."`
	Pause      pauseCmd      `cmd:"" group:"person" help:"Stop an agent, or all of them, at once."`
	Resume     resumeCmd     `cmd:"" group:"person" help:"Lift a pause."`
	Policy     policyCmd     `cmd:"" group:"person" help:"Show, check, measure, apply and test the rules."`

	Hook hookCmd `cmd:"" group:"agent" help:"Put a coding agent's tool calls to the rules: ${hosts}."`
	Gate gateCmd `cmd:"" group:"agent" help:"Put an agent's HTTP and HTTPS requests to the rules."`
	MCP  mcpCmd  `cmd:"" name:"mcp" group:"agent" help:"Serve the MCP tools over stdio, or stand in front of another MCP server."`
}

var groups = []kong.Group{
	{Key: "operator", Title: "For the operator (straight on the database, with the server up or down):"},
	{Key: "agent", Title: "For agents (with COUNTERSIGN_KEY):"},
	{Key: "person", Title: "For people (with COUNTERSIGN_TOKEN):"},
}

// Execute runs the command that args name, and returns its exit status.
func Execute(args []string, version string) int {
	if hookArgs, ok := hookArguments(args); ok {
		return runHook(hookArgs)
	}
	startup.Done()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err := dispatch(ctx, args, version)
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "countersign:", visible.Text(err.Error()))
		return exitError
	}
	return 0
}

func dispatch(ctx context.Context, args []string, version string) error {
	cli := commands{release: version}
	cli.Person.Add.Accounts, cli.Person.Edit.Accounts = accountFlags(personAccountHelp), accountFlags(personAccountHelp)
	cli.Demo.Accounts = accountFlags(demoAccountHelp)
	parser, err := kong.New(&cli,
		kong.Name("countersign"),
		kong.Description("AI agents ask, people decide. Try it with `countersign demo`; run it with `countersign serve`."),
		kong.Vars{"hosts": strings.Join(hook.Hosts(), ", "), "version": "countersign " + version},
		// A --context or --comment may start with a dash, as lists and diffs do.
		kong.WithHyphenPrefixedParameters(true),
		kong.ExplicitGroups(groups),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	if err != nil {
		return err
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		return fmt.Errorf("%w (see --help)", err)
	}
	if err := server.LoadEnvironment(cli.EnvFile); err != nil {
		return err
	}
	return command.Run()
}
