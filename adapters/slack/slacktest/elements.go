package slacktest

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const maxInputLength = 3000

// control checks what may stand in an actions block, or beside a section.
func (c *checker) control(at string, n *node) {
	if !c.is(at, n, "button", "overflow", "static_select") {
		return
	}
	c.within(at+"/action_id", len(n.ActionID), 0, 255)
	if n.Type != "button" {
		c.options(at, n)
		return
	}
	c.text(at+"/text", n.Text, 75)
	c.within(at+"/value", len(n.Value), 0, 2000)
	c.within(at+"/url", len(n.URL), 0, 3000)
	c.within(at+"/accessibility_label", len(n.AccessibilityLabel), 0, 75)
	if !slices.Contains([]string{"", `"primary"`, `"danger"`}, string(n.Style)) {
		c.fail(at+"/style", "must be primary or danger")
	}
	if n.URL != "" && !strings.Contains(n.URL, "://") {
		c.fail(at+"/url", "invalid url")
	}
}

func (c *checker) input(at string, n *node) {
	if !c.is(at, n, "plain_text_input", "number_input", "datepicker", "radio_buttons", "static_select", "checkboxes", "multi_static_select") {
		return
	}
	c.within(at+"/action_id", len(n.ActionID), 0, 255)
	c.within(at+"/max_length", n.MaxLength, 0, maxInputLength)
	if n.Type == "number_input" && n.Decimal == nil {
		c.fail(at, "missing required field: is_decimal_allowed")
		return
	}
	c.options(at, n)
	if initial := n.InitialValue + n.InitialDate; initial != "" && !n.takes(initial) {
		c.fail(at, "the initial value does not fit the input")
	}
}

func (c *checker) options(at string, n *node) {
	c.optionalText(at+"/placeholder", n.Placeholder, 150)
	most, picks := map[string]int{"overflow": 5, "radio_buttons": 10, "checkboxes": 10, "static_select": 100, "multi_static_select": 100}[n.Type]
	if !picks {
		return
	}
	values := map[string]bool{}
	c.each(at+"/options", n.Options, 1, most, func(at string, option *node) {
		if !c.is(at, option, "") {
			return
		}
		c.text(at+"/text", option.Text, 75)
		c.optionalText(at+"/description", option.Description, 75)
		c.within(at+"/value", len(option.Value), 1, 75)
		if values[option.Value] {
			c.fail(at+"/value", "must be unique")
		}
		values[option.Value] = true
	})
	if slices.Contains(n.keys, "initial_options") {
		c.within(at+"/initial_options", len(n.InitialOptions), 1, most)
	}
	for _, picked := range n.initialOptions() {
		if picked == nil || !slices.ContainsFunc(n.Options, func(o *node) bool { return o != nil && o.Value == picked.Value && o.words() == picked.words() }) {
			c.fail(at+"/initial_option", "must be one of the options")
		}
	}
}

func (n *node) initialOptions() []*node {
	if n.InitialOption != nil {
		return []*node{n.InitialOption}
	}
	return n.InitialOptions
}

func (n *node) picksSeveral() bool { return n.Type == "checkboxes" || n.Type == "multi_static_select" }

// takes reports whether an input can hold a text, or has an option with that label.
func (n *node) takes(text string) bool {
	switch n.Type {
	case "plain_text_input":
		length := utf8.RuneCountInString(text)
		return length <= maxInputLength && (n.MaxLength == 0 || length <= n.MaxLength) && (n.Multiline || !strings.Contains(text, "\n"))
	case "number_input":
		matches, _ := regexp.MatchString(`^-?\d+(\.\d+)?$`, text)
		return matches && (*n.Decimal || !strings.Contains(text, "."))
	case "datepicker":
		_, err := time.Parse(time.DateOnly, text)
		return err == nil
	}
	return slices.ContainsFunc(n.Options, func(option *node) bool { return option.words() == text })
}
