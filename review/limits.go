package review

// The limits on text, in Unicode code points.
const (
	MaxQuestion = 2000
	MaxContext  = 2000
	MaxLabel    = 120
	MaxNote     = 200
	MaxPreview  = 20000
	MaxComment  = 2000
	MaxIntent   = 32000
	maxURL      = 2000
	maxTitle    = 200
)
