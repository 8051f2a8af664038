package review

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// fewSessions is how many sessions may each get a summary in their own thread. More than that share one in the channel.
	fewSessions = 8
	// maxAudiences is how many Addressees one message stands for. It leaves each of them two of a card's mentions.
	maxAudiences = 10
)

// A group is deliveries that one message stands for: in a session's thread or, with no session, in the channel.
type group struct {
	agent, session string
	members        []Delivery
}

func (g group) inChannel() bool { return g.session == "" }

// together is one message in the channel.
func together(backlog []Delivery) []group { return []group{{members: backlog}} }

// bySession keeps each agent's reviews with no session together too.
func bySession(backlog []Delivery) (groups []group) {
	places := map[[2]string]int{}
	for _, d := range backlog {
		key := [2]string{d.Agent, d.Review.Session.ID}
		if _, known := places[key]; !known {
			places[key], groups = len(groups), append(groups, group{agent: key[0], session: key[1]})
		}
		groups[places[key]].members = append(groups[places[key]].members, d)
	}
	return groups
}

// bursts gathers each busy session's cards in its own thread, and leaves their cards to those who asked little.
// If that would still take more messages than there is room for, one stands for all.
func bursts(backlog []Delivery, room int) (groups []group) {
	var loose []Delivery
	messages := 0
	for _, g := range bySession(backlog) {
		switch {
		case len(g.members) <= FewToGather:
			messages += len(g.members)
		case g.inChannel():
			loose = append(loose, g.members...)
		default:
			groups = append(groups, g)
		}
	}
	if len(loose) > 0 {
		groups = append(groups, together(loose)...)
	}
	if messages+len(groups) > room {
		return together(backlog)
	}
	return groups
}

// summaries keeps what a few sessions asked in their threads, where a lone review gets its card.
// If the channel needs a summary anyway, that one stands for all.
func summaries(backlog []Delivery) []group {
	groups := slices.DeleteFunc(bySession(backlog), func(g group) bool { return worthShowing(g.members) == 0 })
	if len(groups) > fewSessions || slices.ContainsFunc(groups, group.inChannel) {
		return together(backlog)
	}
	return slices.DeleteFunc(groups, func(g group) bool { return worthShowing(g.members) == 1 })
}

// withinMentions splits each group that waits for more people than one message can mention.
func withinMentions(groups []group) (split []group) {
	for _, g := range groups {
		first, order := len(split), map[string]int{}
		for _, d := range g.members {
			if _, known := order[d.Review.Addressees()]; !known && d.Review.Open() {
				order[d.Review.Addressees()] = len(order)
			}
			at := first + order[d.Review.Addressees()]/maxAudiences
			if at == len(split) {
				split = append(split, group{agent: g.agent, session: g.session})
			}
			split[at].members = append(split[at].members, d)
		}
	}
	return split
}

// Addressees is the same for two open reviews whose cards would mention the same people.
func (r *Review) Addressees() string {
	return r.AudienceKey() + r.Starter.ID + r.StandIn.ID + strings.Join(r.addedTeams(), " ")
}

// audiencesOf is the set of Addressees that members wait for.
func audiencesOf(members []Delivery) map[string]bool {
	audiences := map[string]bool{}
	for _, d := range members {
		if d.Review.Open() {
			audiences[d.Review.Addressees()] = true
		}
	}
	return audiences
}

// worthShowing counts the notifications and reviews in a backlog, less those that were taken back.
func worthShowing(backlog []Delivery) int {
	subjects := map[string]bool{}
	for _, d := range backlog {
		if !d.Review.TakenBack() {
			subjects[cmp.Or(d.ReviewID, d.NotificationID)] = true
		}
	}
	return len(subjects)
}
