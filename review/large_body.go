package review

import "github.com/countersign-bot/countersign/review/refuse"

// ErrBodyWanted answers an action with an unread body that the rules neither allow nor deny as it is.
// Nothing is recorded. Read the body to its end, and submit the action with what was found.
var ErrBodyWanted = refuse.Invalid("This request can't be decided until its body has been read.")
