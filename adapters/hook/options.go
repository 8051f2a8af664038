package hook

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

type options struct {
	url, keyFile, envFile   string
	wait                    time.Duration
	mode, device, workspace string
	ownServer, stateDir     string
	passes                  string
	closed                  Closed
	splitMCP, terminal      bool
}

func (o *options) flags(wait time.Duration) *flag.FlagSet {
	set := flag.NewFlagSet("hook", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.StringVar(&o.url, "url", "", "The server's `URL`, instead of COUNTERSIGN_URL.")
	set.StringVar(&o.keyFile, "key-file", "", "A `file` that holds the harness key, instead of COUNTERSIGN_KEY.")
	set.StringVar(&o.envFile, "env-file", "", "A `file` of COUNTERSIGN_ variables.")
	set.DurationVar(&o.wait, "wait", wait, "How long to wait for people. Keep it at least 5s under the host's time-out.")
	set.StringVar(&o.mode, "mode", "", "The session's `mode`: execute or investigate.")
	set.StringVar(&o.device, "device", "", "This machine's `name`, instead of its host name.")
	set.StringVar(&o.workspace, "workspace", "", "The workspace's `folder`, instead of the host's project. For Codex, that is where the hook starts.")
	set.StringVar(&o.ownServer, "mcp-server", ownServer, "The `name` under which the host knows Countersign's MCP server.")
	set.StringVar(&o.stateDir, "state-dir", "", "The `folder` for notes between two starts of the hook.")
	set.StringVar(&o.passes, "passes", "", "With the host's sandbox on: a `folder` that it closes, for notes on the calls that may leave it.")
	set.Func("closed", "With the host's sandbox on: a `path` that no project's settings may open. Repeat it for each.", func(path string) error {
		o.closed = append(o.closed, path)
		return nil
	})
	set.BoolVar(&o.terminal, "terminal", false, "Bring waiting calls to the terminal. On Claude Code, register PermissionRequest and PostToolBatch too.")
	set.BoolVar(&o.splitMCP, "split-mcp", false, "Cursor: leave MCP calls to beforeMCPExecution, which names their server.")
	return set
}

// Flags describes the hook's flags for its help text.
func Flags() string {
	var text strings.Builder
	new(options).flags(0).VisitAll(func(f *flag.Flag) {
		value, usage := flag.UnquoteUsage(f)
		fmt.Fprintf(&text, "  %-22s %s\n", "--"+f.Name+" "+strings.ToUpper(value), usage)
	})
	return text.String()
}

// splitHost finds the host's name wherever it stands, so that even a garbled command line is
// answered in the right dialect.
func splitHost(args []string) (*Host, []string) {
	for i, arg := range args {
		if h := HostNamed(arg); h != nil {
			return h, slices.Delete(slices.Clone(args), i, i+1)
		}
	}
	return nil, nil
}

// parseOptions returns a usable wait even with an error.
func parseOptions(h *Host, args []string) (options, error) {
	var o options
	set := o.flags(h.defaultWait)
	err := set.Parse(args)
	switch {
	case err != nil:
	case set.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q", set.Arg(0))
	case o.wait <= 0:
		err = errors.New("--wait must be more than 0")
	case o.mode != "" && o.mode != client.ModeExecute && o.mode != client.ModeInvestigate:
		err = errors.New("--mode must be execute or investigate")
	}
	if err != nil {
		return options{wait: h.defaultWait}, fmt.Errorf("the hook's command line is wrong: %w. See `countersign hook --help`", err)
	}
	return o, nil
}

func (o options) key(getenv func(string) string) (string, error) {
	key := getenv("COUNTERSIGN_KEY")
	if o.keyFile != "" {
		data, err := os.ReadFile(o.keyFile)
		if err != nil {
			return "", fmt.Errorf("--key-file: %w", err)
		}
		key = strings.TrimPrefix(string(data), byteOrderMark)
	}
	if strings.TrimSpace(key) == "" {
		return "", errors.New("the hook has no key. Make one with `countersign key create NAME --harness`, then run `countersign hook install`")
	}
	return key, nil
}

const byteOrderMark = "\uFEFF"
