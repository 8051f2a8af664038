package slack

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/countersign-bot/countersign/review/identity"
)

const (
	// lookupTime leaves half of Slack's 3 seconds for storing the decision and opening a modal.
	lookupTime = 1500 * time.Millisecond
	// memory is how long what Slack said about a user or a group is believed.
	memory = time.Minute
	// Slack allows 20 reads of the groups a minute, over all nodes.
	groupReadsBurst = 5
	groupReadsEvery = 10 * time.Second
)

var errNoWorkspace = errors.New("the reply names no workspace")

type remembered[T any] struct {
	value T
	at    time.Time
}

func (r remembered[T]) fresh() bool { return time.Since(r.at) < memory }

// directory says who someone is, which no click does.
type directory struct {
	api        *slack.Client
	flights    singleflight.Group
	groupReads *rate.Limiter

	mu        sync.Mutex
	workspace *slack.AuthTestResponse
	users     map[string]remembered[*slack.User]
	groups    remembered[[]slack.UserGroup]
}

func newDirectory(api *slack.Client) *directory {
	return &directory{
		api: api, users: map[string]remembered[*slack.User]{},
		groupReads: rate.NewLimiter(rate.Every(groupReadsEvery), groupReadsBurst),
	}
}

// identify never fails: someone whom Slack does not describe in time is no full member, and in no group.
func (s *Surface) identify(ctx context.Context, id, name string) identity.ChatUser {
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	var groups []string
	var groupsErr error
	var lookups sync.WaitGroup
	lookups.Go(func() { groups, groupsErr = s.groupsOf(ctx, id) })
	user, userErr := s.directory.describe(ctx, identity.ChatUser{Platform: Name, ID: id, Name: cmp.Or(name, id)})
	lookups.Wait()
	if err := cmp.Or(userErr, groupsErr); err != nil {
		s.log.Warn("Can't look up a user", "user", id, "error", failure(err, id))
	}
	user.Groups = groups
	return user
}

func (s *Surface) groupsOf(ctx context.Context, user string) ([]string, error) {
	wanted, err := s.conversation.Groups(ctx, Name)
	if err != nil || len(wanted) == 0 {
		return nil, err
	}
	all, err := s.directory.userGroups(ctx)
	var groups []string
	for _, group := range all {
		if slices.Contains(wanted, group.ID) && slices.Contains(group.Users, user) {
			groups = append(groups, group.ID)
		}
	}
	return groups, err
}

func (d *directory) describe(ctx context.Context, user identity.ChatUser) (identity.ChatUser, error) {
	self, err := d.self(ctx)
	if err != nil {
		return user, err
	}
	profile, err := d.profile(ctx, user.ID)
	if err != nil {
		return user, err
	}
	user.Name = cmp.Or(profile.RealName, user.Name)
	user.FullMember = fullMember(profile, self)
	// Slack may leave the flag out, and an address that it does not vouch for must not make anyone an approver.
	if user.FullMember && profile.IsEmailConfirmed {
		user.Email = profile.Profile.Email
	}
	return user, nil
}

// fullMember compares workspaces, since no flag marks an outsider in a shared channel.
// IsAppUser is no mark of a bot: it says that a person has authorized the app.
func fullMember(u *slack.User, self *slack.AuthTestResponse) bool {
	ours := u.TeamID == self.TeamID || self.EnterpriseID != "" && u.Enterprise.EnterpriseID == self.EnterpriseID
	return ours && !u.Deleted && !u.IsBot && !u.IsRestricted && !u.IsUltraRestricted && !u.IsStranger
}

// self is the bot and its workspace, which never change for one token.
func (d *directory) self(ctx context.Context) (*slack.AuthTestResponse, error) {
	known := func() *slack.AuthTestResponse {
		d.mu.Lock()
		defer d.mu.Unlock()
		return d.workspace
	}
	if self := known(); self != nil {
		return self, nil
	}
	err := d.share(ctx, "self", func(ctx context.Context) error {
		self, err := d.api.AuthTestContext(ctx)
		if err != nil || self.TeamID == "" {
			return cmp.Or(err, errNoWorkspace)
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		d.workspace = self
		return nil
	})
	return known(), err
}

func (d *directory) profile(ctx context.Context, id string) (*slack.User, error) {
	known := func() remembered[*slack.User] {
		d.mu.Lock()
		defer d.mu.Unlock()
		return d.users[id]
	}
	if user := known(); user.fresh() {
		return user.value, nil
	}
	err := d.share(ctx, "user "+id, func(ctx context.Context) error {
		user, err := d.api.GetUserInfoContext(ctx, id)
		if err == nil {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.users[id] = remembered[*slack.User]{user, time.Now()}
		}
		return err
	})
	return known().value, err
}

// userGroups reads the groups anew as often as the rate limit allows, so that a removal counts at once.
func (d *directory) userGroups(ctx context.Context) ([]slack.UserGroup, error) {
	err := d.share(ctx, "groups", func(ctx context.Context) error {
		if !d.groupReads.Allow() {
			return nil
		}
		groups, err := d.api.GetUserGroupsContext(ctx, slack.GetUserGroupsOptionIncludeUsers(true))
		if err == nil {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.groups = remembered[[]slack.UserGroup]{groups, time.Now()}
		}
		return err
	})
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.groups.fresh() {
		return nil, err
	}
	return d.groups.value, nil
}

// share makes one call for all who ask at once. It goes on when they give up, for the next click's sake.
func (d *directory) share(ctx context.Context, key string, load func(context.Context) error) error {
	select {
	case result := <-d.flights.DoChan(key, func() (any, error) { return nil, load(context.WithoutCancel(ctx)) }):
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}
