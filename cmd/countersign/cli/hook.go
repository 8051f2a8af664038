package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/hook/install"
	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/storage"
)

// hookArguments returns the arguments without the word "hook", and whether a host has started us. They bypass
// the usual parser, which is slow to build and answers a mistake with an exit status that some hosts take for a yes.
func hookArguments(args []string) ([]string, bool) {
	for i := 0; i < len(args); i++ {
		switch {
		case args[i] == "hook":
			rest := args[i+1:]
			forPeople := len(rest) > 0 && slices.Contains([]string{"install", "uninstall", "--help", "-h"}, rest[0])
			return slices.Concat(args[:i], rest), !forPeople
		case args[i] == "--env-file":
			i++
		case !strings.HasPrefix(args[i], "-"):
			return nil, false
		}
	}
	return nil, false
}

func runHook(args []string) int {
	// A terminal means that a person ran this by hand. Show help instead of waiting for an event that won't come.
	if atTerminal() {
		fmt.Fprintf(os.Stderr, "%s\nTo set it up, run `countersign hook install HOST`.\n", hookCmd{}.Help())
		return exitError
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return hook.Run(ctx, hook.Process{
		Args: args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv, Getwd: os.Getwd, LoadEnv: server.LoadEnvironment,
		OpenTerminal: func() (io.WriteCloser, error) { return os.OpenFile("/dev/tty", os.O_WRONLY, 0) },
	})
}

type hookCmd struct {
	Install   hookInstallCmd   `cmd:"" help:"Add the hook to a host's settings, switch on the host's sandbox, and test the hook. Without COUNTERSIGN_KEY, you get a key by a sign-in in the browser."`
	Uninstall hookUninstallCmd `cmd:"" help:"Take the hook out of a host's settings, and restore those of its sandbox."`
}

// Help describes the form that hosts run, which the parser never sees.
func (hookCmd) Help() string {
	return "A host runs `countersign hook " + strings.Join(hook.Hosts(), "|") + "`, with an event on standard input and these flags:\n\n" + hook.Flags()
}

type hookTarget struct {
	Host     string `arg:"" enum:"${hosts}, claude" help:"One of ${hosts}."`
	Settings string `type:"path" placeholder:"FILE" help:"The settings file to change, such as a project's. By default, the user's own."`
}

func (t hookTarget) options() (install.Options, error) {
	if t.Host == "claude" {
		t.Host = hook.ClaudeCode
	}
	executable, executableErr := os.Executable()
	home, homeErr := os.UserHomeDir()
	config, configErr := os.UserConfigDir()
	return install.Options{
		Host: t.Host, Settings: t.Settings, Executable: executable, Home: home, ConfigDir: config, Getenv: os.Getenv,
		URL: os.Getenv(urlVariable), Key: os.Getenv(keyVariable),
	}, errors.Join(executableErr, homeErr, configErr)
}

type hookInstallCmd struct {
	hookTarget
	URL       string        `name:"url" placeholder:"ADDRESS" help:"The server's address. By default COUNTERSIGN_URL, or that of the last install."`
	Agent     string        `placeholder:"NAME" help:"The agent's name to offer at the sign-in. By default, it is made of your name, the host's and this machine's."`
	Wait      time.Duration `default:"12h" help:"How long the hook waits for people. The host's time-out is set a minute longer."`
	NoSandbox bool          `help:"Leave the host's sandbox alone, and go on even if the agent could then read the data folder and approve itself."`
}

func (c *hookInstallCmd) Run(ctx context.Context, cli *commands) error {
	options, err := c.options()
	if err != nil {
		return err
	}
	options.URL, options.SignIn = cmp.Or(strings.TrimSpace(c.URL), options.URL), c.signIn(ctx)
	options.Wait, options.NoSandbox = c.Wait, c.NoSandbox
	options.Workspace, _ = os.Getwd() // Without it, only the user's settings are looked at.
	options.DataFiles = []string{server.SecretFile, storage.FileName}
	options.SecretVariables = slices.DeleteFunc(server.SettingNames(), func(name string) bool { return !server.NamesSecret(name) })
	var dataErr, envErr, cacheErr error
	options.DataDir, dataErr = absoluteIfSet(os.Getenv(server.EnvPrefix + "DATA_DIR"))
	options.EnvFile, envErr = absoluteIfSet(cli.EnvFile)
	options.CacheDir, cacheErr = os.UserCacheDir()
	if err := errors.Join(dataErr, envErr, cacheErr); err != nil {
		return err
	}
	return install.Install(ctx, options, os.Stdout)
}

func absoluteIfSet(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	return filepath.Abs(path)
}

type hookUninstallCmd struct{ hookTarget }

func (c *hookUninstallCmd) Run() error {
	options, err := c.options()
	if err != nil {
		return err
	}
	return install.Uninstall(options, os.Stdout)
}
