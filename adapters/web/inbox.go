package web

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
)

// How much of each list the inbox shows beside the queue.
const (
	recentAnswers       = 5
	recentEvents        = 8
	recentNotifications = 3
)

type option struct{ Value, Label string }

// maxOptions is the most names that a page offers to pick from. With more, the name is typed.
const maxOptions = 200

// menu is a filter's drop-down list, whose first option filters nothing. One with no options is a text field.
type menu struct {
	Name, Label, Chosen string
	Options             []option
}

func (v *visit) menu(name, label string, options []option) menu {
	m := menu{Name: name, Label: label, Chosen: v.query(name), Options: options}
	// A link may filter by a rule that has since been removed.
	if !slices.ContainsFunc(options, func(o option) bool { return o.Value == m.Chosen }) {
		m.Options = append(options, option{m.Chosen, m.Chosen})
	}
	return m
}

func (v *visit) agentMenu() (menu, error) {
	agents, err := v.engine.Identity().Agents(v.ctx, v.actor)
	if len(agents) > maxOptions {
		return menu{Name: "agent", Label: "Agent", Chosen: v.query("agent")}, err
	}
	options := []option{{"", "All agents"}}
	for _, agent := range agents {
		options = append(options, option{agent, agent})
	}
	return v.menu("agent", "Agent", options), err
}

// filters is the form above a list. Tab is kept when it is sent.
type filters struct {
	Searches        bool
	Path, Text, Tab string
	Menus           []menu
	// Clear leads to the list without them. It is empty when none is set.
	Clear string
}

func (v *visit) filters(menus ...menu) filters { return v.filtersAt(v.r.URL.Path, menus...) }

func (v *visit) filtersAt(path string, menus ...menu) filters {
	f := filters{Path: path, Text: v.query("q"), Tab: v.query("tab"), Menus: menus}
	if f.Text != "" || slices.ContainsFunc(menus, func(m menu) bool { return m.Chosen != "" }) {
		if f.Clear = path; f.Tab != "" {
			f.Clear += "?tab=" + url.QueryEscape(f.Tab)
		}
	}
	return f
}

func (v *visit) reviewFilter() review.Filter {
	filter := review.Filter{Agent: v.query("agent"), Rule: v.query("rule"), Text: v.query("q"), Paging: v.paging()}
	if kind := v.query("kind"); kind != "" {
		filter.Kinds = []review.Kind{review.Kind(kind)}
	}
	return filter
}

// inboxSections are the agents' requests and then the admin changes, unless the filter picks a kind.
func inboxSections(filter review.Filter) []review.Filter {
	if filter.Kinds != nil {
		return []review.Filter{filter}
	}
	requests, changes := filter, filter
	requests.Kinds = []review.Kind{review.KindQuestion, review.KindClarification, review.KindPlan, review.KindAction}
	changes.Kinds = []review.Kind{review.KindAdminChange}
	return []review.Filter{requests, changes}
}

func (v *visit) reviewFilters() (filters, review.Filter, error) {
	agents, agentsErr := v.agentMenu()
	rules, rulesErr := v.engine.Rulebook().Rules(v.ctx, v.actor)
	ruleOptions := []option{{"", "All rules"}}
	for _, rule := range rules {
		ruleOptions = append(ruleOptions, option{rule.Name, rule.Name})
	}
	form := v.filters(agents, v.menu("kind", "Kind", []option{
		{"", "All kinds"}, {"question", "Questions"}, {"action", "Actions"}, {"plan", "Plans"},
		{"clarification", "Clarifications"}, {"admin_change", "Admin changes"},
	}), v.menu("rule", "Rule", ruleOptions))
	form.Searches = true
	return form, v.reviewFilter(), cmp.Or(agentsErr, rulesErr)
}

type tab struct {
	Label, Href, Count string
	Current            bool
}

func (v *visit) tab(value, label string) tab {
	return tab{Label: label, Href: v.with("tab", value), Current: v.query("tab") == value}
}

type inboxPage struct {
	Mine, Everyone tab
	Filters        filters
	Requests       []rowView
	Pager          pager
	Changes        []rowView
	// MoreChanges leads to all admin changes, when they fill more than a page.
	MoreChanges string
	Answered    []*review.Review
	Activity    feed.Activity
	Notices     []*review.Notification
}

func showInbox(v *visit) error {
	page := &inboxPage{Mine: v.tab("", "For me"), Everyone: v.tab("everyone", "Everyone")}
	page.Mine.Current = !page.Everyone.Current
	if err := cmp.Or(page.readQueue(v), page.readRecent(v)); err != nil {
		return err
	}
	return v.show("inbox", frame{Title: "Inbox", Section: "inbox", Interest: interest{paced: topicActivity("", "")}, Page: page})
}

func (p *inboxPage) readQueue(v *visit) error {
	form, filter, err := v.reviewFilters()
	if err != nil {
		return err
	}
	p.Filters, filter.Status, filter.ForMe = form, review.StatusOpen, p.Mine.Current
	sections := inboxSections(filter)
	if len(sections) > 1 && filter.Cursor == "" {
		var more string
		if p.Changes, more, err = v.listQueue(sections[1]); err != nil {
			return err
		}
		if more != "" {
			p.MoreChanges = v.with("kind", string(review.KindAdminChange))
		}
	}
	requests, next, listErr := v.listQueue(sections[0])
	open, countErr := v.engine.Count(v.ctx, v.actor, review.Filter{Status: review.StatusOpen, Paging: review.Paging{Limit: countedAtMost + 1}})
	p.Requests, p.Pager, p.Everyone.Count = requests, v.pager(next), badgeCount(open)
	return cmp.Or(listErr, countErr)
}

func (p *inboxPage) readRecent(v *visit) error {
	answered, answeredErr := v.engine.List(v.ctx, v.actor, review.Filter{Closed: true, Paging: review.Paging{Limit: recentAnswers}})
	activity, activityErr := v.feed.Activity(v.ctx, v.actor, feed.ActivityFilter{Paging: review.Paging{Limit: recentEvents}})
	notices, noticesErr := v.feed.Notifications(v.ctx, v.actor, "", review.Paging{Limit: recentNotifications})
	p.Answered, p.Activity, p.Notices = answered.Items, activity, notices.Items
	return cmp.Or(answeredErr, activityErr, noticesErr)
}

type decidedPage struct {
	Tabs    []tab
	Filters filters
	Reviews []*review.Review
	Pager   pager
}

func showDecided(v *visit) error {
	form, filter, err := v.reviewFilters()
	if err != nil {
		return err
	}
	found, err := v.engine.List(v.ctx, v.actor, filter.EndedAs(v.query("tab")))
	if err != nil {
		return err
	}
	return v.show("decided", frame{Title: "Decided", Section: "decided", Interest: interest{paced: []topic{topicClosed}}, Page: decidedPage{
		Tabs: []tab{
			v.tab("", "All"), v.tab(string(review.Approved), "Approved"), v.tab(string(review.Denied), "Denied"),
			v.tab(string(review.ChangesRequested), "Sent back"), v.tab(string(review.StatusExpired), "Expired"),
			v.tab(string(review.StatusWithdrawn), "Withdrawn"), v.tab(string(review.StatusSuperseded), "Superseded"),
			v.tab(string(review.ApprovalVoid), "Void"), v.tab(string(review.ApprovalLapsed), "Lapsed"),
		},
		Filters: form, Reviews: found.Items, Pager: v.pager(found.Next),
	}})
}
