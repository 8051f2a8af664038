package discordtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
)

type wireUser struct {
	ID       string `json:"id"`
	Username string `json:"username"`
	Bot      bool   `json:"bot,omitempty"`
}

type wireMember struct {
	User    wireUser `json:"user"`
	Roles   []string `json:"roles"`
	Flags   int      `json:"flags"`
	Pending bool     `json:"pending"`
}

type wireRole struct {
	ID          string     `json:"id"`
	Name        string     `json:"name"`
	Permissions Permission `json:"permissions,string"`
	Mentionable bool       `json:"mentionable"`
}

type wireOverwrite struct {
	ID    string     `json:"id"`
	Type  int        `json:"type"`
	Allow Permission `json:"allow,string"`
	Deny  Permission `json:"deny,string"`
}

type wireChannel struct {
	ID         string          `json:"id"`
	Type       int             `json:"type"`
	GuildID    string          `json:"guild_id,omitempty"`
	Name       string          `json:"name,omitempty"`
	ParentID   string          `json:"parent_id,omitempty"`
	Overwrites []wireOverwrite `json:"permission_overwrites,omitempty"`
}

func botUser() wireUser { return wireUser{ID: BotID, Username: "Countersign", Bot: true} }

func (s *Server) getBot(request) reply { return ok(botUser()) }

func (s *Server) getApplication(request) reply {
	return ok(struct {
		ID        string `json:"id"`
		Name      string `json:"name"`
		VerifyKey string `json:"verify_key"`
		Endpoint  string `json:"interactions_endpoint_url,omitempty"`
	}{AppID, "Countersign", s.PublicKey(), s.endpoint})
}

func (s *Server) getGuild(request) reply {
	roles := []wireRole{{ID: GuildID, Name: "@everyone"}, {ID: botRoleID, Name: "Countersign", Permissions: s.granted}}
	for id, r := range s.roles {
		roles = append(roles, wireRole{ID: id, Name: r.name, Mentionable: r.mentionable})
	}
	return ok(struct {
		ID      string     `json:"id"`
		Name    string     `json:"name"`
		OwnerID string     `json:"owner_id"`
		Roles   []wireRole `json:"roles"`
	}{GuildID, "Example", ownerID, roles})
}

func (s *Server) getMember(r request) reply {
	if r.PathValue("user") == BotID {
		return ok(wireMember{User: botUser(), Roles: []string{botRoleID}})
	}
	u := s.users[r.PathValue("user")]
	if u == nil || u.profile.Guild != GuildID {
		return refuse(http.StatusNotFound, 10007, "Unknown Member")
	}
	return ok(u.member())
}

func (s *Server) getChannel(_ request, c *channel) reply {
	if c.recipient != nil {
		return ok(wireChannel{ID: c.id, Type: 1})
	}
	if c.parent != nil {
		return ok(wireChannel{ID: c.id, Type: 11, GuildID: GuildID, ParentID: c.parent.id})
	}
	return ok(wireChannel{ID: c.id, GuildID: GuildID, Name: "approvals", Overwrites: []wireOverwrite{{ID: botRoleID, Deny: c.denied}}})
}

func (s *Server) openDirect(r request) reply {
	var wanted struct {
		Recipient string `json:"recipient_id"`
	}
	if err := decodeExactly(r.json, &wanted, "recipient_id"); err != nil {
		return s.invalid("open a direct message", err)
	}
	u := s.users[wanted.Recipient]
	if u == nil {
		return refuse(http.StatusBadRequest, 50033, "Invalid Recipient(s)")
	}
	return ok(wireChannel{ID: u.DirectChannel, Type: 1})
}

type command struct {
	Name        string    `json:"name"`
	Description string    `json:"description"`
	Type        int       `json:"type,omitempty"`
	Required    bool      `json:"required,omitempty"`
	Options     []command `json:"options,omitempty"`
	Choices     []choice  `json:"choices,omitempty"`
}

type choice struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

const (
	optionSubcommand = 1
	optionString     = 3
	optionUser       = 6
)

func (c *command) UnmarshalJSON(data []byte) error {
	type plain command
	if err := decodeExactly(data, (*plain)(c), "name description type required options choices"); err != nil {
		return err
	}
	if !regexp.MustCompile(`^[-_\p{Ll}\p{N}]{1,32}$`).MatchString(c.Name) {
		return fmt.Errorf("command name %q is invalid", c.Name)
	}
	for i, o := range c.Options {
		if slices.ContainsFunc(c.Options[:i], func(earlier command) bool { return earlier.Name == o.Name || o.Required && !earlier.Required }) {
			return fmt.Errorf("option %q is there twice, or is required after an optional one", o.Name)
		}
	}
	for _, choice := range c.Choices {
		if err := errors.Join(filled("choice name", choice.Name, 100), filled("choice value", choice.Value, 100)); err != nil {
			return err
		}
	}
	return errors.Join(filled("command description", c.Description, 100), within("options", len(c.Options), 0, 25),
		within("choices", len(c.Choices), 0, 25))
}

func (s *Server) putCommands(r request) reply {
	var commands []command
	if err := errors.Join(json.Unmarshal(r.json, &commands), within("commands", len(commands), 0, 100)); err != nil {
		return s.invalid("overwrite commands", err)
	}
	s.commands = commands
	return ok(commands)
}

func (s *Server) upsertCommand(r request) reply {
	var c command
	if err := json.Unmarshal(r.json, &c); err != nil {
		return s.invalid("create a command", err)
	}
	s.commands = append(slices.DeleteFunc(s.commands, func(old command) bool { return old.Name == c.Name }), c)
	return ok(c)
}

func (s *Server) getCommands(request) reply { return ok(append([]command{}, s.commands...)) }

// Commands lists the names of the registered slash commands.
func (s *Server) Commands() []string {
	defer s.read()()
	var names []string
	for _, c := range s.commands {
		names = append(names, c.Name)
	}
	return names
}
