package facts

import "github.com/countersign-bot/countersign/review/action"

// OrdinaryElsewhere reports whether a command runs outside the workspace, and would be Ordinary inside one.
// It only explains a prompt, and decides nothing.
func (p *Part) OrdinaryElsewhere() bool {
	if p.call == nil || p.call.source.Assigns != nil || !p.Literal || p.InWorkspace {
		return false
	}
	moved, err := Of(action.Action{Kind: action.Shell, Command: quoteWords(p.Words)}, "/workspace")
	return err == nil && len(moved.Parts) > 0 && moved.Parts[0].Ordinary
}
