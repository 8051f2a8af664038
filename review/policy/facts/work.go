package facts

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/place"
)

// WorkKind is a kind of thing that a wide grant can name. Its values are stored.
type WorkKind string

// The kinds of work, by what their name holds.
const (
	RunsProgram WorkKind = "program" // a program, with its subcommand if that matters
	RunsCode    WorkKind = "code"    // a language
	RunsRemote  WorkKind = "ssh"     // a host, with the user and the port if they are named
	Requests    WorkKind = "host"    // a host
	CallsServer WorkKind = "server"  // an MCP server
	CallsTool   WorkKind = "tool"    // a tool that belongs to no server
	EditsFolder WorkKind = "folder"  // a resolved folder
	EditsFile   WorkKind = "file"    // a resolved file
)

const (
	maxWorkName = 160
	// maxWorkNeeds is far more than a person reads, and keeps the work of comparing needs small.
	maxWorkNeeds = 50
)

// Work is one thing that a part does, named as widely as a grant may name it.
type Work struct {
	Kind WorkKind
	Name string
	// With is what a command is started with that changes its effect: sudo, and variables with their values.
	// For a request, it names the credentials that the gate puts in.
	With string
	// Needs are the derived needs that its kind and name do not imply.
	Needs []string
}

// Work returns all that a part does, or nil if some of that has no name wider than its very words.
// It leaves out the steps within the part that settled accepts, such as the reads in the script of sh -c.
func (f *Facts) Work(p *Part, settled func(*Part) bool) []Work {
	if len(p.Needs) > maxWorkNeeds {
		return nil
	}
	return f.work(p, p.Needs, "", func(step *Part) bool {
		alone := *step
		alone.Carried, alone.carrier, alone.Needs = false, nil, slices.Concat(step.Needs, step.ownNeeds)
		return settled(&alone)
	})
}

// work is Work for a part that may be carried: needs are its carrier's, and with is what that starts it with.
func (f *Facts) work(p *Part, needs []string, with string, settled func(*Part) bool) []Work {
	switch {
	case p.Vague || p.Unreadable:
	case p.Edits || p.Kind == string(action.Edit):
		if with == "" {
			return f.editWork(p.Paths)
		}
	case p.call != nil:
		return p.call.work(needs, with, settled)
	case p.Fetch:
		return p.requestWork(needs)
	case p.Tool != nil:
		return f.toolWork(p)
	}
	return nil
}

// namedWork returns one work, or none if its name is not fit to be shown.
func namedWork(kind WorkKind, name string, needs []string) []Work {
	if !IsPlainName(strings.ReplaceAll(name, " ", "_")) {
		return nil
	}
	return []Work{{Kind: kind, Name: name, Needs: needs}}
}

// IsPlainName reports whether a word of an agent's is short, and can't pass for anything but a name.
func IsPlainName(word string) bool {
	return word != "" && len(word) <= maxWorkName && !strings.ContainsFunc(word, func(r rune) bool {
		return !isAlphanumeric(r) && !unicode.Is(unicode.Latin, r) && !strings.ContainsRune("-_./:@+=~", r)
	})
}

// everyWork joins the work of several items. It returns nil if one of them has none.
func everyWork[T any](items []T, workOf func(T) []Work) []Work {
	var works []Work
	for _, item := range items {
		more := workOf(item)
		if more == nil {
			return nil
		}
		works = append(works, more...)
	}
	return works
}

func (p *Part) requestWork(needs []string) []Work {
	others := slices.DeleteFunc(slices.Clone(needs), func(need string) bool {
		return slices.Contains(p.Hosts, strings.TrimPrefix(need, needNetwork)) && need != needHost
	})
	works := everyWork(p.Hosts, func(host string) []Work { return namedWork(Requests, host, others) })
	for i := range works {
		works[i].With = strings.Join(p.Credentials, " and ")
	}
	return works
}

func (f *Facts) toolWork(p *Part) []Work {
	server, name := splitToolName(f.action)
	switch {
	case strings.Contains(server+name, " "):
		return nil
	case server != "":
		// In mcp__a__b__c, the server may be a__b.
		if end := strings.LastIndex(name, "__"); end >= 0 && f.action.Server == "" {
			server += "__" + name[:end]
		}
		return namedWork(CallsServer, f.atServer(server), p.Needs)
	case p.carried != nil: // To name a tool that runs commands would grant every command.
		return nil
	}
	return namedWork(CallsTool, name, p.Needs)
}

func (f *Facts) editWork(files []place.Path) []Work {
	return everyWork(files, func(file place.Path) []Work {
		if !file.IsFile() || file.Ambiguous || file.Glob || file.Deep || !path.IsAbs(file.Text) {
			return nil
		}
		// A file that makes other programs run code later is never one among many.
		if folder := f.folderOf(file); folder != "" && !IsStartup(file) {
			return namedWork(EditsFolder, folder, nil)
		}
		return namedWork(EditsFile, file.Text, nil)
	})
}

// folderOf returns the checkout that a file lies in, or else its own folder. It returns "" where that
// would be a home folder, the root or the like.
func (f *Facts) folderOf(file place.Path) string {
	checkout := file.Checkout()
	if file.Inside {
		checkout = f.Workspace
	}
	for _, folder := range []string{checkout, path.Dir(file.Text)} {
		if folder != "" && !place.IsTopFolder(folder) {
			return folder
		}
	}
	return ""
}
