// Package httpstatus gives each refusal's code its HTTP status, the same on the API and on the page.
package httpstatus

import (
	"net/http"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Of takes a code that it does not know for a failure of the server.
func Of(code refuse.Code) int {
	switch code {
	case refuse.CodeInvalidJSON:
		return http.StatusBadRequest
	case refuse.CodeUnauthorized:
		return http.StatusUnauthorized
	case refuse.CodeNotEligible, refuse.CodeFeatureNotAvailable:
		return http.StatusForbidden
	case refuse.CodeNotFound:
		return http.StatusNotFound
	case client.CodeMethodNotAllowed:
		return http.StatusMethodNotAllowed
	case refuse.CodeNotOpen, refuse.CodeStale, refuse.CodeIdempotencyConflict:
		return http.StatusConflict
	case refuse.CodeTooLarge:
		return http.StatusRequestEntityTooLarge
	case refuse.CodeRateLimited:
		return http.StatusTooManyRequests
	case refuse.CodeInvalidRequest, refuse.CodeInvalidChoice, refuse.CodeInvalidChoiceNotes, refuse.CodeCommentRequired, refuse.CodeEditDenied:
		return http.StatusUnprocessableEntity
	default:
		return http.StatusServiceUnavailable
	}
}
