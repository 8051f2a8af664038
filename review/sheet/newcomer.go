package sheet

import "github.com/countersign-bot/countersign/review/joining"

// newcomer sets what a platform or the provider vouches for apart from what anyone can type.
func (s *entries) newcomer(n *joining.Newcomer) {
	if n == nil {
		return
	}
	s.fact("Verified account", n.Account)
	s.fact("At the identity provider", n.Issuer)
	s.fact("Verified email", n.Email)
	s.fact("Name, as they chose it", n.Name)
	s.fact("Email, not verified", n.ClaimedEmail)
}
