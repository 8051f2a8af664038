package policy

import (
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/platform"
)

// Title is a rule's headline, with places for an action's values, as in "Deploy {action.input.version}".
type Title string

// TitlePart is a piece of a headline: the rule's own words, or a Value from the action.
type TitlePart struct {
	Text  string `json:"text"`
	Value bool   `json:"value,omitempty"`
}

// Fill puts in the values of a masked action. It is nil for an empty title, and where a value is missing.
func (t Title) Fill(_ action.Action) []TitlePart { return nil }

// AgentChannels are the channels that an agent has for its own cards and notifications.
func (p *Policy) AgentChannels(_ string) platform.IDs { return nil }
