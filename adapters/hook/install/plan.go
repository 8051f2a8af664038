package install

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/hook"
)

// plan is an install or an uninstall, worked out in full before any file is written.
type plan struct {
	host                       host
	path, keyFile, receiptPath string
	earlier                    receipt

	// edited and editedConfig start as the files without any earlier install. Only Codex has a config.
	settings, config file
	edited           *settings
	editedConfig     *tomlFile
	before           []byte

	server      server
	confinement confinement
	// obstacle is why there is no sandbox, and exposure how the server's data could be had without one.
	obstacle error
	exposure string
	notes    []string
	command  string
}

func (o Options) load(h host) (*plan, error) {
	p := &plan{host: h}
	p.path, p.keyFile = o.files(h)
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
	p.before = p.edited.bytes()
	if h.name != hook.Codex {
		return p, nil
	}
	if p.config, err = readFile(codexConfigPath(p.path)); err != nil {
		return nil, err
	}
	if p.editedConfig, err = parseTOML(p.config.data); err != nil {
		return nil, p.config.unchanged(err)
	}
	p.editedConfig.restore(codexProfile()...)
	return p, nil
}

// confine adds the sandbox. It fails where one is needed, and there is none.
func (p *plan) confine(ctx context.Context, o Options) (err error) {
	p.confinement = o.confinement(p.host, p.path, slices.Concat(p.earlier.Closed, o.foundHere(p.server.files)))
	p.exposure = o.exposure(p.confinement, p.server)
	if o.NoSandbox {
		p.obstacle = errors.New("--no-sandbox was given")
		return nil
	}
	p.obstacle = o.obstacle(ctx, p.host, p.confinement)
	if err := p.edited.reopened(p.confinement.dataPaths, o.Home, filepath.Dir(p.path)); err != nil && p.obstacle == nil {
		return p.settings.unchanged(err)
	}
	switch {
	case p.obstacle != nil && p.exposure != "":
		return unsafeSetUp(p.host, p.exposure, p.obstacle)
	case p.obstacle != nil:
	case p.host.name == hook.Codex:
		if p.notes, err = p.editedConfig.confineCodex(p.confinement); err != nil {
			return p.config.unchanged(err)
		}
	default:
		if p.notes, err = p.edited.confineClaude(p.confinement); err != nil {
			return p.settings.unchanged(err)
		}
	}
	return nil //nolint:nilerr // Where nothing is exposed, an obstacle is only reported.
}

func (p *plan) addHook(o Options) (err error) {
	h, sandboxed := p.host, p.obstacle == nil
	words := append([]string{o.Executable, "hook", h.name, "--url", o.URL, "--key-file", p.keyFile, "--wait", o.Wait.String()}, h.flags...)
	if sandboxed {
		words = append(words, "--passes", filepath.Join(filepath.Dir(p.keyFile), "passes"))
		for _, path := range p.confinement.dataPaths {
			words = append(words, "--closed", path)
		}
	}
	if p.command, err = quote(words...); err != nil {
		return err
	}
	if h.name == hook.ClaudeCode {
		err = add(p.edited, "permissions.deny", denyRules(p.keyFile)...)
	}
	if err == nil {
		err = p.edited.addHooks(h, p.command, o.Wait, sandboxed)
	}
	if err != nil {
		return p.settings.unchanged(err)
	}
	return nil
}

// install writes the hook's own settings last, so that a host never runs it without the rest.
func (p *plan) install(o Options, key string) error {
	after := p.edited.bytes()
	record, err := json.Marshal(receipt{Before: p.before, Installed: digest(after), Changes: p.edited.changes, Closed: p.confinement.dataPaths})
	if err == nil && p.earlier.Installed == "" {
		err = errors.Join(p.settings.keepCopy(), p.config.keepCopy())
	}
	if err == nil {
		err = errors.Join(replaceFile(p.keyFile, []byte(key+"\n"), 0o600), replaceFile(p.receiptPath, record, 0o600))
	}
	if err == nil && p.obstacle == nil && p.confinement.goCache != "" {
		err = os.MkdirAll(p.confinement.goCache, 0o700) // A sandbox opens only what exists.
	}
	if err == nil && p.host.name == hook.Gemini && o.forUser() {
		err = writeExtension(p.host, p.path, p.command, o.Wait)
	}
	if err != nil {
		return err
	}
	return p.write()
}

func (p *plan) write() error {
	if p.editedConfig != nil {
		if err := p.config.write(p.editedConfig.bytes()); err != nil {
			return err
		}
	}
	return p.settings.write(p.edited.bytes())
}
