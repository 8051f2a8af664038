package install

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/hook/settings"
)

// plan is an install or an uninstall, worked out in full before any file is written.
type plan struct {
	host                       *hook.Host
	path, keyFile, receiptPath string
	// forUser says that path is the user's own settings.
	forUser bool
	earlier receipt

	// edited and editedConfig start as the files without any earlier install. Not every host has a config.
	settings, config file
	edited           *settings.JSON
	editedConfig     *settings.TOML
	before           []byte

	// pairingSecret is set once a sign-in has begun.
	key, pairingSecret string

	server      server
	confinement hook.Confinement
	// obstacle is why there is no sandbox, and exposure how the server's data could be had without one.
	obstacle error
	exposure string
	notes    []string
	command  string
}

func (o Options) load(h *hook.Host) (*plan, error) {
	p := &plan{host: h}
	p.path, p.keyFile = o.files(h)
	p.forUser = p.path == o.userSettings(h)
	p.receiptPath = o.stemFor(p.path) + ".receipt"
	var err error
	if p.earlier, err = readReceipt(p.receiptPath); err != nil {
		return nil, err
	}
	if p.settings, err = readFile(p.path); err != nil {
		return nil, err
	}
	if p.edited, err = p.earlier.without(h, p.settings.data); err != nil {
		return nil, p.settings.unchanged(err)
	}
	p.before = p.edited.Bytes()
	if p.configPath() == "" {
		return p, nil
	}
	if p.config, err = readFile(p.configPath()); err != nil {
		return nil, err
	}
	if p.editedConfig, err = settings.ParseTOML(p.config.data); err != nil {
		return nil, p.config.unchanged(err)
	}
	p.editedConfig.Restore(h.Setup.Sandbox.ConfigTable...)
	return p, nil
}

// configPath is empty unless the host's sandbox is set in a file of its own.
func (p *plan) configPath() string {
	if sandbox := p.host.Setup.Sandbox; sandbox != nil && sandbox.Config != "" {
		return filepath.Join(filepath.Dir(p.path), sandbox.Config)
	}
	return ""
}

// sandboxFile is the file in which the host's sandbox is set.
func (p *plan) sandboxFile() file {
	if p.editedConfig != nil {
		return p.config
	}
	return p.settings
}

// switchedOff names the setting that keeps the host from running hooks, if there is one.
func (p *plan) switchedOff() string {
	if p.host.Setup.SwitchedOff == nil {
		return ""
	}
	return p.host.Setup.SwitchedOff(p.edited)
}

// carryOut gets the key, works out the rest of the install, and writes it.
func (p *plan) carryOut(ctx context.Context, o Options, out io.Writer) error {
	if err := p.findKey(ctx, o, out); err != nil {
		return err
	}
	if err := p.confine(ctx, o); err != nil {
		return err
	}
	if err := p.addHook(o); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return errors.New("the install was stopped, and nothing was changed")
	}
	return p.install(o)
}

// confine adds the sandbox. It fails where one is needed, and there is none.
func (p *plan) confine(ctx context.Context, o Options) (err error) {
	p.confinement = o.confinement(p, slices.Concat(p.earlier.Closed, o.foundHere(p.server.files)))
	p.exposure = o.exposure(p.confinement, p.server)
	if o.NoSandbox {
		p.obstacle = errors.New("--no-sandbox was given")
		return nil
	}
	p.obstacle = o.obstacle(ctx, p.host, p.confinement)
	switch {
	case p.obstacle != nil && p.exposure != "":
		return unsafeSetUp(p.host, p.exposure, p.obstacle)
	case p.obstacle == nil:
		if p.notes, err = p.host.Setup.Sandbox.Confine(p.edited, p.editedConfig, p.confinement); err != nil {
			return p.sandboxFile().unchanged(err)
		}
	}
	return nil // Where nothing is exposed, an obstacle is only reported.
}

func (p *plan) addHook(o Options) (err error) {
	h, sandboxed := p.host, p.obstacle == nil
	words := append([]string{o.Executable, "hook", h.Name, "--url", o.URL, "--key-file", p.keyFile, "--wait", o.Wait.String()}, h.Setup.Flags...)
	if sandboxed {
		words = append(words, "--passes", filepath.Join(filepath.Dir(p.keyFile), "passes"))
		for _, path := range p.confinement.DataPaths {
			words = append(words, "--closed", path)
		}
	}
	if p.command, err = quote(words...); err != nil {
		return err
	}
	if h.Setup.GuardKey != nil {
		err = h.Setup.GuardKey(p.edited, p.keyFile)
	}
	if err == nil {
		err = addHooks(p.edited, h, p.command, o.URL, o.Wait)
	}
	if err != nil {
		return p.settings.unchanged(err)
	}
	return nil
}

// install writes the hook's own settings last, so that a host never runs it without the rest.
func (p *plan) install(o Options) error {
	after := p.edited.Bytes()
	record, err := json.Marshal(receipt{URL: o.URL, Before: p.before, Installed: digest(after), Changes: p.edited.Changes(), Closed: p.confinement.DataPaths})
	if err == nil && p.earlier.Installed == "" {
		err = errors.Join(p.settings.keepCopy(), p.config.keepCopy())
	}
	if err == nil {
		err = errors.Join(replaceFile(p.keyFile, []byte(p.key+"\n"), 0o600), replaceFile(p.receiptPath, record, 0o600))
	}
	if err == nil && p.obstacle == nil && p.confinement.GoCache != "" {
		err = os.MkdirAll(p.confinement.GoCache, 0o700) // A sandbox opens only what exists.
	}
	if err == nil {
		err = p.writeExtension(o)
	}
	if err != nil {
		return err
	}
	return p.write()
}

func (p *plan) write() error {
	if p.editedConfig != nil {
		if err := p.config.write(p.editedConfig.Bytes()); err != nil {
			return err
		}
	}
	return p.settings.write(p.edited.Bytes())
}
