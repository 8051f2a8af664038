package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/hook/history"
	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/replay"
)

type policyReplayCmd struct {
	Paths []string `arg:"" optional:"" name:"path" help:"Transcripts, files of actions, folders of those, or - for standard input. By default, your own transcripts."`

	Policy    string `placeholder:"FILE" help:"The policy to measure. By default, the starter policy."`
	Agent     string `placeholder:"NAME" help:"The agent that the calls count for, where the policy names agents."`
	Sandboxed bool   `help:"Count shell calls as confined by the host's sandbox, as they are after 'hook install'."`
	Workspace string `placeholder:"DIR" type:"path" help:"The workspace of actions that name none. By default, their cwd, or else the current folder."`
	Top       int    `default:"10" placeholder:"N" help:"How many causes and rules to show (default: 10)."`
	JSON      bool   `help:"Print the report as JSON, with every cause."`
}

func (*policyReplayCmd) Help() string {
	return `Shows the share of calls that would ask, the causes, and safe rules that would remove the most. It needs no server or key, and runs, sends and writes nothing.

With no PATH it reads Claude Code's ~/.claude/projects and Codex's ~/.codex/sessions and archived_sessions, or where CLAUDE_CONFIG_DIR and CODEX_HOME have moved them. A file of actions has one on each line, as JSON.

    countersign policy replay
    countersign policy replay ~/.codex/sessions --policy policy.yaml --sandboxed`
}

// replayResult is what --json prints.
type replayResult struct {
	Files int `json:"files"`
	replay.Report
	LeftOut replay.Omissions `json:"left_out"`
}

func (c *policyReplayCmd) Run() error {
	signal.Reset() // There is nothing to clean up, so an interrupt may end it at once.
	if c.Top < 1 {
		return fmt.Errorf("--top is %d. Give 1 or more", c.Top)
	}
	rules, err := c.rules()
	if err != nil {
		return err
	}
	files, err := c.files()
	if err != nil {
		return err
	}
	var size int64
	for _, file := range files {
		size += file.Size
	}
	cwd, _ := os.Getwd() // With no workspace, nothing counts as inside it.
	bar, tally := newProgressBar(size), replay.New(rules, strings.TrimSpace(c.Agent))
	reader := history.Reader{Take: tally.Add, Progress: bar, Sandboxed: c.Sandboxed, Workspace: c.Workspace, Cwd: cwd}
	reader.ReadAll(files)
	result := replayResult{Files: len(files), Report: tally.Report(c.Top), LeftOut: reader.LeftOut}
	bar.clear()
	switch {
	case result.Calls == 0:
		fmt.Fprint(os.Stderr, leftOutText(result.LeftOut))
		return fmt.Errorf("there are no tool calls to judge in %s. Give transcripts of Claude Code or Codex, "+
			`or a file with one action on each line, such as {"kind": "shell", "command": "ls"}`, filesName(files))
	case c.JSON:
		return printJSON(&result)
	}
	return c.print(result)
}

func (c *policyReplayCmd) rules() (*policy.Policy, error) {
	if c.Policy == "" {
		return policy.Parse(policy.Starter(""), server.Platforms())
	}
	if c.Policy == history.Stdin && slices.Contains(c.Paths, history.Stdin) {
		return nil, errors.New("standard input can't be both the policy and the calls. Put one of them in a file")
	}
	_, parsed, err := loadPolicy(c.Policy)
	return parsed, err
}

func (c *policyReplayCmd) files() ([]history.File, error) {
	named, present := c.Paths, c.Paths
	if len(named) == 0 {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, fmt.Errorf("your transcripts can't be found: %w. Name their folder", err)
		}
		named = history.OwnFolders(os.Getenv, home)
		present = slices.DeleteFunc(slices.Clone(named), func(folder string) bool {
			_, err := os.Stat(folder)
			return errors.Is(err, fs.ErrNotExist)
		})
	}
	files, err := history.Find(present)
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("there are no .jsonl files in %s. Name a transcript, a file of actions, or a folder of those", strings.Join(named, ", "))
	}
	return files, err
}

func filesName(files []history.File) string {
	switch {
	case len(files) > 1:
		return plural.Count(len(files), "file")
	case files[0].Path == history.Stdin:
		return "standard input"
	}
	return files[0].Path
}
