package bot

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Argument is something that a subcommand takes. Subcommands that share a Name share its Description and Kind too,
// since a platform may have one field for them all.
type Argument struct {
	Name, Description string
	Kind              ArgumentKind
}

// ArgumentKind says how much of a line an argument takes.
type ArgumentKind int

// The kinds of argument.
const (
	// ArgumentWord is the next word.
	ArgumentWord ArgumentKind = iota
	// ArgumentText is the rest of the line.
	ArgumentText
	// ArgumentPerson is a registered person, mentioned or named anywhere in the line. A subcommand has at most one.
	ArgumentPerson
)

// Option is an argument that the user gave in a field of its own. The Value of a person is a Mention.
type Option struct{ Name, Value string }

// Mention stands for a user of the platform in a command.
func Mention(userID string) string { return "<@" + userID + ">" }

// An invocation is one run of a subcommand, with its arguments read.
type invocation struct {
	user   identity.ChatUser
	actor  identity.Actor
	roster identity.Roster
	// value is the one of Subcommand.Values that was given, if any.
	value string
	// text holds each word or text that was given, by its argument's name and with its case kept.
	text map[string]string
	// person is nil if none was given.
	person *identity.Person
}

func (in *invocation) read(sub Subcommand, words []string, options []Option) (err error) {
	in.text = map[string]string{}
	if len(words) == 1 && slices.Contains(sub.Values, strings.ToLower(words[0])) {
		in.value, words = strings.ToLower(words[0]), nil
	}
	for _, option := range options {
		at := slices.IndexFunc(sub.Arguments, func(a Argument) bool { return a.Name == option.Name })
		if at < 0 {
			return refuse.Invalid("Nothing was done, since %s takes no %s. Choose what to do as well. /%s help lists what each choice takes.", sub.Name, option.Name, CommandName)
		}
		if sub.Arguments[at].Kind == ArgumentPerson {
			words = append(words, option.Value)
		} else {
			in.text[option.Name] = strings.TrimSpace(option.Value)
		}
	}
	if words, err = in.takePerson(words); err != nil {
		return err
	}
	for _, argument := range sub.Arguments {
		switch {
		case len(words) == 0:
		case argument.Kind == ArgumentWord:
			in.text[argument.Name], words = words[0], words[1:]
		case argument.Kind == ArgumentText:
			in.text[argument.Name], words = strings.Join(words, " "), nil
		}
	}
	if len(words) > 0 {
		return refuse.Invalid("Nothing was done, since %q has no place in this command. Use %s.", clip.Line(strings.Join(words, " "), 70), sub.usage())
	}
	return nil
}

// takePerson finds the first person in words, if the subcommand takes one, and returns the other words.
func (in *invocation) takePerson(words []string) ([]string, error) {
	if in.roster == nil {
		return words, nil
	}
	for i, word := range words {
		taken := 0
		for _, p := range in.roster {
			if n := in.spells(p, words[i:]); n > taken {
				in.person, taken = p, n
			}
		}
		switch {
		case taken > 0:
			return slices.Delete(words, i, i+taken), nil
		case strings.HasPrefix(word, "<@"):
			return nil, refuse.With(refuse.CodeNotFound, "Nothing was done, since the person whom you mentioned is not registered with Countersign. Name someone who is.")
		case strings.HasPrefix(word, "@"):
			return nil, refuse.With(refuse.CodeNotFound, "Nothing was done, since nobody in Countersign is named %q. Give their name as the People page shows it.", clip.Line(word[1:], 70))
		}
	}
	return words, nil
}

// spells counts the first words that mention or name a person. A name may have several.
func (in *invocation) spells(p *identity.Person, words []string) int {
	if id := p.ChatID(in.user.Platform); id != "" && words[0] == Mention(id) {
		return 1
	}
	name := strings.Fields(p.Name)
	if len(name) <= len(words) && strings.EqualFold(strings.TrimPrefix(strings.Join(words[:len(name)], " "), "@"), strings.Join(name, " ")) {
		return len(name)
	}
	return 0
}
