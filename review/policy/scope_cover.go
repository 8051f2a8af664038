package policy

import "slices"

// AskedPart is a part of an action that the rules leave unsettled, as grants see it. Its JSON is stored.
type AskedPart struct {
	// Exact is what an exact grant has to cover of it. It is zero where the action's exact scope is its digest.
	Exact Scope `json:"exact,omitzero"`
	// Wide is what wide grants have to cover instead, every entry of it.
	Wide []WideEntry `json:"wide,omitempty"`
}

// Granted is the scope of one grant. Exact counts only where Wide is nil.
type Granted struct {
	Exact ExactScope `json:"exact,omitzero"`
	Wide  *WideScope `json:"wide,omitempty"`
}

// Covering returns the positions of the grants that together cover an action, in order, or nil if
// they do not. The action is given by the ExactScope and the Asked of a decision that is Settleable.
func Covering(grants []Granted, exact ExactScope, asked []AskedPart) []int {
	if at := slices.IndexFunc(grants, func(g Granted) bool { return g.Wide == nil && g.Exact.covers(exact) }); at >= 0 {
		return []int{at}
	}
	var used []int
	for _, part := range asked {
		found := part.coveredWidely(grants)
		if found == nil && exact.Digest == "" {
			found = part.coveredExactly(grants)
		}
		if found == nil {
			return nil
		}
		used = append(used, found...)
	}
	slices.Sort(used)
	return slices.Compact(used)
}

func (p AskedPart) coveredWidely(grants []Granted) []int {
	var used []int
	for _, entry := range p.Wide {
		at := slices.IndexFunc(grants, func(g Granted) bool { return g.Wide != nil && g.Wide.covers(entry) })
		if at < 0 {
			return nil
		}
		used = append(used, at)
	}
	return used
}

func (p AskedPart) coveredExactly(grants []Granted) []int {
	if at := slices.IndexFunc(grants, func(g Granted) bool { return g.Wide == nil && g.Exact.covers(ExactScope{Scope: p.Exact}) }); at >= 0 {
		return []int{at}
	}
	return nil
}
