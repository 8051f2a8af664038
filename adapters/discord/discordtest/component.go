package discordtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
)

const (
	typeRow        = 1
	typeButton     = 2
	typeSelect     = 3
	typeInput      = 4
	typeSection    = 9
	typeText       = 10
	typeGallery    = 12
	typeFile       = 13
	typeSeparator  = 14
	typeContainer  = 17
	typeLabel      = 18
	typeRadios     = 21
	typeCheckboxes = 22

	styleLink = 5
)

type component struct {
	Type        int           `json:"type"`
	ID          uint32        `json:"id,omitempty"`
	Components  []component   `json:"components,omitempty"`
	Component   *component    `json:"component,omitempty"`
	Accessory   *component    `json:"accessory,omitempty"`
	Content     string        `json:"content,omitempty"`
	Label       string        `json:"label,omitempty"`
	Description string        `json:"description,omitempty"`
	CustomID    string        `json:"custom_id,omitempty"`
	URL         string        `json:"url,omitempty"`
	Style       int           `json:"style,omitempty"`
	Disabled    bool          `json:"disabled,omitempty"`
	Placeholder string        `json:"placeholder,omitempty"`
	Options     []option      `json:"options,omitempty"`
	Required    *bool         `json:"required,omitempty"`
	MinValues   *int          `json:"min_values,omitempty"`
	MaxValues   *int          `json:"max_values,omitempty"`
	MinLength   int           `json:"min_length,omitempty"`
	MaxLength   int           `json:"max_length,omitempty"`
	Value       string        `json:"value,omitempty"`
	AccentColor int           `json:"accent_color,omitempty"`
	Divider     *bool         `json:"divider,omitempty"`
	Spacing     int           `json:"spacing,omitempty"`
	File        *media        `json:"file,omitempty"`
	Items       []galleryItem `json:"items,omitempty"`
}

type option struct {
	Label       string `json:"label"`
	Value       string `json:"value"`
	Description string `json:"description,omitempty"`
	Default     bool   `json:"default,omitempty"`
}

func keysOf(componentType int) string {
	switch componentType {
	case typeRow:
		return "components"
	case typeButton:
		return "style label custom_id url disabled"
	case typeSelect:
		return "custom_id options placeholder disabled required min_values max_values"
	case typeRadios:
		return "custom_id options required"
	case typeCheckboxes:
		return "custom_id options required min_values max_values"
	case typeInput:
		return "custom_id style required min_length max_length value placeholder"
	case typeSection:
		return "components accessory"
	case typeText:
		return "content"
	case typeGallery:
		return "items"
	case typeFile:
		return "file"
	case typeSeparator:
		return "divider spacing"
	case typeContainer:
		return "components accent_color"
	case typeLabel:
		return "label description component"
	}
	return ""
}

func (c *component) UnmarshalJSON(data []byte) error {
	type plain component
	if err := json.Unmarshal(data, (*plain)(c)); err != nil {
		return err
	}
	if keysOf(c.Type) == "" {
		return fmt.Errorf("unknown component type %d", c.Type)
	}
	return onlyKeys(data, "type id "+keysOf(c.Type))
}

func (o *option) UnmarshalJSON(data []byte) error {
	type plain option
	return decodeExactly(data, (*plain)(o), "label value description default")
}

// decodeExactly refuses keys outside the list. Discord ignores them, which would hide a misspelling.
func decodeExactly[T any](data []byte, into *T, keys string) error {
	if err := json.Unmarshal(data, into); err != nil {
		return err
	}
	return onlyKeys(data, keys)
}

func onlyKeys(data []byte, keys string) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return err
	}
	for key := range members {
		if !slices.Contains(strings.Fields(keys), key) {
			return fmt.Errorf("unknown key %q", key)
		}
	}
	return nil
}

// walk visits the components and all that they hold, in reading order.
func walk(components []component, visit func(component)) {
	for _, c := range components {
		visit(c)
		walk(c.Components, visit)
		for _, child := range []*component{c.Accessory, c.Component} {
			if child != nil {
				walk([]component{*child}, visit)
			}
		}
	}
}

// length counts UTF-16 units, which is never less than what Discord counts.
func length(s string) int { return len(utf16.Encode([]rune(s))) }

func within(field string, n, least, most int) error {
	if n < least || n > most {
		return fmt.Errorf("%s must be between %d and %d, not %d", field, least, most, n)
	}
	return nil
}

func filled(field, s string, most int) error {
	if strings.TrimSpace(s) == "" {
		return fmt.Errorf("%s is required", field)
	}
	return within(field+" length", length(s), 1, most)
}

func onlyTypes(where string, components []component, types ...int) error {
	for _, c := range components {
		if !slices.Contains(types, c.Type) {
			return fmt.Errorf("component type %d is not allowed in %s", c.Type, where)
		}
	}
	return nil
}

// checkTree applies the rules that hold for a message and for a modal alike.
func checkTree(components []component) error {
	var problems []error
	count := 0
	customIDs, ids := map[string]bool{}, map[uint32]bool{}
	walk(components, func(c component) {
		count++
		if c.CustomID != "" && customIDs[c.CustomID] {
			problems = append(problems, fmt.Errorf("COMPONENT_CUSTOM_ID_DUPLICATED: %q", c.CustomID))
		}
		if c.ID != 0 && ids[c.ID] || c.ID >= 1<<31 {
			problems = append(problems, fmt.Errorf("component id %d is repeated or too large", c.ID))
		}
		customIDs[c.CustomID], ids[c.ID] = true, true
		problems = append(problems, c.check())
	})
	return errors.Join(append(problems, within("number of components", count, 0, 40))...)
}

// checkText bounds the text of a whole message. Labels are counted, in case Discord does.
func checkText(components []component) error {
	text := 0
	walk(components, func(c component) {
		text += length(c.Content) + length(c.Label)
		for _, o := range c.Options {
			text += length(o.Label)
		}
	})
	if text > 4000 {
		return fmt.Errorf("COMPONENT_DISPLAYABLE_TEXT_SIZE_EXCEEDED: %d", text)
	}
	return nil
}

func (c component) check() error {
	switch c.Type {
	case typeRow:
		if len(c.Components) == 1 && c.Components[0].Type == typeSelect {
			return nil
		}
		return errors.Join(within("buttons in a row", len(c.Components), 1, 5), onlyTypes("this row", c.Components, typeButton))
	case typeButton:
		return c.checkButton()
	case typeSelect, typeRadios, typeCheckboxes:
		return c.checkOptions()
	case typeInput:
		return c.checkInput()
	case typeSection:
		if c.Accessory == nil || c.Accessory.Type != typeButton {
			return errors.New("a section needs an accessory")
		}
		return errors.Join(within("texts in a section", len(c.Components), 1, 3), onlyTypes("a section", c.Components, typeText))
	case typeText:
		return filled("text display content", c.Content, 4000)
	case typeGallery:
		return c.checkGallery()
	case typeFile:
		if c.File == nil || !strings.HasPrefix(c.File.URL, "attachment://") {
			return errors.New("a file component must name attachment://<filename>")
		}
	case typeSeparator:
		return within("spacing", c.Spacing, 0, 2)
	case typeContainer:
		return errors.Join(within("components in a container", len(c.Components), 1, 40), within("accent_color", c.AccentColor, 0, 0xFFFFFF),
			onlyTypes("a container", c.Components, typeRow, typeText, typeSection, typeSeparator, typeGallery, typeFile))
	case typeLabel:
		if c.Component == nil {
			return errors.New("a label needs a component")
		}
		return errors.Join(filled("label", c.Label, 45), within("description length", length(c.Description), 0, 100),
			onlyTypes("a label", []component{*c.Component}, typeInput, typeSelect, typeRadios, typeCheckboxes))
	}
	return nil
}

func (c component) checkButton() error {
	problem := errors.Join(filled("button label", c.Label, 80), within("button style", c.Style, 1, styleLink))
	if c.Style != styleLink {
		return errors.Join(problem, filled("custom_id", c.CustomID, 100), within("url length", length(c.URL), 0, 0))
	}
	if !strings.HasPrefix(c.URL, "https://") && !strings.HasPrefix(c.URL, "http://") {
		problem = errors.Join(problem, fmt.Errorf("URL_TYPE_INVALID_SCHEME: %q", c.URL))
	}
	return errors.Join(problem, filled("url", c.URL, 512), within("a link button's custom_id length", length(c.CustomID), 0, 0))
}
