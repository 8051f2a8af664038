package slacktest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// User is someone in the workspace, or in a channel shared with it.
type User struct {
	ID, Name, Email string
	// Team is their own workspace. Empty means the app's; any other makes them an outsider,
	// unless they share its Enterprise.
	Team, Enterprise string
	Guest, Bot       bool
	Deleted          bool
	// Unconfirmed marks an email address that they have not proved to be theirs.
	// Unstated leaves out whether they have, as Slack may.
	Unconfirmed, Unstated bool
	// Authorized marks a person who has authorized the app, as its installer may have.
	Authorized bool
}

// Conversation is a channel.
type Conversation struct {
	ID, Name                  string
	Private, Archived, Shared bool
	// BotOutside means that nobody has invited the app.
	BotOutside bool
	// NoThreads marks a channel whose admins allow no replies in threads.
	NoThreads bool

	directWith string
}

type workspace struct {
	enterprise string
	users      map[string]User
	channels   map[string]Conversation
	groups     map[string][]string
	scopes     []string
	revoked    bool
	freePlan   bool
}

// Scopes lists the bot scopes that a new workspace has granted.
func Scopes() []string {
	return []string{
		"channels:history", "channels:read", "chat:write", "commands", "files:write", "groups:history", "groups:read",
		"im:history", "im:write", "usergroups:read", "users:read", "users:read.email",
	}
}

func newWorkspace() workspace {
	return workspace{
		users:    map[string]User{BotUser: {ID: BotUser, Name: "countersign", Team: Team, Bot: true}},
		channels: map[string]Conversation{Channel: {ID: Channel, Name: "reviews"}},
		groups:   map[string][]string{},
		scopes:   Scopes(),
	}
}

// AddUser adds or replaces a user, puts them in the given groups, and returns their side of Slack.
func (s *Server) AddUser(u User, groups ...string) *Person {
	defer s.change()()
	u.Team = cmp.Or(u.Team, Team)
	u.Name = cmp.Or(u.Name, strings.ToLower(u.ID))
	s.users[u.ID] = u
	for _, group := range groups {
		s.groups[group] = append(s.groups[group], u.ID)
	}
	return s.As(u.ID)
}

// AddChannel adds or replaces a channel.
func (s *Server) AddChannel(c Conversation) {
	defer s.change()()
	c.Name = cmp.Or(c.Name, strings.ToLower(c.ID))
	s.channels[c.ID] = c
}

// SetGroup sets the members of a user group.
func (s *Server) SetGroup(id string, members ...string) {
	defer s.change()()
	s.groups[id] = members
}

// SetEnterprise makes the workspace part of an Enterprise Grid organisation.
func (s *Server) SetEnterprise(id string) {
	defer s.change()()
	s.enterprise = id
}

// SetFreePlan takes user groups away, as Slack's free plan does.
func (s *Server) SetFreePlan() {
	defer s.change()()
	s.freePlan = true
}

// RemoveScopes takes scopes from the bot token.
func (s *Server) RemoveScopes(scopes ...string) {
	defer s.change()()
	s.scopes = slices.DeleteFunc(s.scopes, func(scope string) bool { return slices.Contains(scopes, scope) })
}

// SetRevoked revokes both tokens, or restores them.
func (s *Server) SetRevoked(revoked bool) {
	defer s.change()()
	s.revoked = revoked
}

// DirectChannel is the ID of the app's direct conversation with a user.
func DirectChannel(user string) string { return "D" + user }

func (s *Server) granted(scope string) bool { return slices.Contains(s.scopes, scope) }

func (s *Server) openDirect(user string) (Conversation, bool) {
	if _, ok := s.users[user]; !ok {
		return Conversation{}, false
	}
	c := Conversation{ID: DirectChannel(user), Private: true, directWith: user}
	s.channels[c.ID] = c
	return c, true
}

// visibleChannel hides a private channel from an app that is not in it.
func (s *Server) visibleChannel(id string) (Conversation, bool) {
	c, ok := s.channels[id]
	return c, ok && (!c.Private || !c.BotOutside)
}

// scope is the scope that reading a channel's history or details takes.
func (c Conversation) scope(access string) string {
	switch {
	case c.directWith != "":
		return "im:" + access
	case c.Private:
		return "groups:" + access
	}
	return "channels:" + access
}

func (s *Server) authTest(*call) reply {
	return reply{
		"url": "https://home.slack.com/", "team": "Home", "team_id": Team, "enterprise_id": s.enterprise,
		"user": "countersign", "user_id": BotUser, "bot_id": botID,
	}
}

func (s *Server) usersInfo(c *call) reply {
	u, ok := s.users[c.form.Get("user")]
	if !ok {
		return refusal("user_not_found")
	}
	profile := object{"real_name": u.Name, "display_name": u.Name}
	if s.granted("users:read.email") && u.Email != "" {
		profile["email"] = u.Email
	}
	user := object{
		"id": u.ID, "team_id": u.Team, "name": u.Name, "real_name": u.Name, "profile": profile, "deleted": u.Deleted,
		"is_bot": u.Bot, "is_restricted": u.Guest, "is_stranger": false, "is_app_user": u.Authorized,
	}
	if !u.Unstated {
		user["is_email_confirmed"] = !u.Unconfirmed
	}
	if u.Enterprise != "" {
		user["enterprise_user"] = object{"id": u.ID, "enterprise_id": u.Enterprise, "teams": []string{u.Team}}
	}
	return reply{"user": user}
}

func (s *Server) usergroupsList(c *call) reply {
	if s.freePlan {
		return refusal("plan_upgrade_required")
	}
	groups := []object{}
	for _, id := range slices.Sorted(maps.Keys(s.groups)) {
		group := object{"id": id, "team_id": Team, "is_usergroup": true, "handle": strings.ToLower(id)}
		if c.flag("include_users") {
			group["users"] = s.groups[id]
		}
		groups = append(groups, group)
	}
	return reply{"usergroups": groups}
}

func (s *Server) conversationsInfo(c *call) reply {
	channel, ok := s.visibleChannel(c.form.Get("channel"))
	switch {
	case !ok:
		return refusal("channel_not_found")
	case !s.granted(channel.scope("read")):
		return s.missingScope(channel.scope("read"))
	}
	return reply{"channel": object{
		"id": channel.ID, "name": channel.Name, "is_private": channel.Private, "is_archived": channel.Archived,
		"is_member": !channel.BotOutside, "is_ext_shared": channel.Shared,
	}}
}

func (s *Server) conversationsOpen(c *call) reply {
	channel, ok := s.openDirect(c.form.Get("users"))
	if !ok {
		return refusal("user_not_found")
	}
	return reply{"channel": object{"id": channel.ID}}
}
