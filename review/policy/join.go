package policy

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/review/platform"
)

// JoinGroups lists the groups, on a chat platform or at the identity provider, whose members may join by themselves.
func (p *Policy) JoinGroups(way string) []string { return slices.Clone(p.join[way]) }

// withGroups lists the platforms that have groups, and the identity provider.
func withGroups(platforms platform.List) platform.List {
	return slices.DeleteFunc(append(slices.Clone(platforms), platform.IdentityProvider()), func(p platform.Platform) bool { return !p.HasGroups() })
}

func (r *reader) join(n *yaml.Node, platforms platform.List) map[string][]string {
	groups, known := map[string][]string{}, fields{}
	for _, p := range withGroups(platforms) {
		known[p.GroupKey()] = func(n *yaml.Node) {
			r.list(n, p.GroupKey(), func(_ string, item *yaml.Node) {
				groups[p.Name] = append(groups[p.Name], r.chatID(item, p.GroupKey(), p.Group))
			})
		}
	}
	r.fields(n, "join", known)
	return groups
}
