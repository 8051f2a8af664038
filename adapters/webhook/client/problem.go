package client

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
)

// The codes of a Problem.
const (
	CodeInvalidJSON         = "INVALID_JSON"
	CodeUnauthorized        = "UNAUTHORIZED"
	CodeNotEligible         = "NOT_ELIGIBLE"
	CodeFeatureNotAvailable = "FEATURE_NOT_AVAILABLE"
	CodeNotFound            = "NOT_FOUND"
	CodeMethodNotAllowed    = "METHOD_NOT_ALLOWED"
	CodeNotOpen             = "NOT_OPEN"
	CodeStale               = "STALE"
	CodeIdempotencyConflict = "IDEMPOTENCY_CONFLICT"
	CodeTooLarge            = "TOO_LARGE"
	CodeRateLimited         = "RATE_LIMITED"
	CodeInvalidRequest      = "INVALID_REQUEST"
	CodeInvalidChoice       = "INVALID_CHOICE"
	CodeInvalidChoiceNotes  = "INVALID_CHOICE_NOTES"
	CodeCommentRequired     = "COMMENT_REQUIRED"
	CodeEditDenied          = "EDIT_DENIED"
	CodeUnavailable         = "UNAVAILABLE"
)

// Problem is a refusal by the server, an RFC 9457 problem document.
type Problem struct {
	Type    string            `json:"type"`
	Title   string            `json:"title"`
	Status  int               `json:"status"`
	Code    string            `json:"code" doc:"The stable name of the refusal, such as NOT_OPEN."`
	Detail  string            `json:"detail" doc:"Names the cause and the fix. It may quote text from agents or people."`
	Sent    []string          `json:"sent,omitempty" doc:"With refusals about choices: the labels that were sent."`
	Offered []string          `json:"offered,omitempty" doc:"With refusals about choices: the labels on offer."`
	Fields  map[string]string `json:"fields,omitempty" doc:"With refusals of values or edits: what is wrong with each field, by its name."`
	// RetryAfter is the Retry-After header.
	RetryAfter time.Duration `json:"-"`
}

func (p *Problem) Error() string { return p.Detail }

// CodeOf is the code of the Problem in err, or empty if there is none.
func CodeOf(err error) string {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem.Code
	}
	return ""
}

// ConnectionError says that no whole reply came. The request may have been carried out.
type ConnectionError struct{ Err error }

func (e *ConnectionError) Error() string {
	return "no reply from the Countersign server: " + e.Err.Error()
}

func (e *ConnectionError) Unwrap() error { return e.Err }

func readProblem(resp *http.Response, body []byte) *Problem {
	var problem Problem
	if json.Unmarshal(body, &problem) != nil || problem.Code == "" {
		problem = Problem{
			Title: http.StatusText(resp.StatusCode),
			Detail: fmt.Sprintf("The reply, HTTP %d, is not Countersign's. Check the server's URL, and any proxy in front of it.",
				resp.StatusCode),
		}
	}
	problem.Status = resp.StatusCode
	if seconds, err := strconv.ParseInt(resp.Header.Get("Retry-After"), 10, 32); err == nil {
		problem.RetryAfter = time.Duration(seconds) * time.Second
	}
	return &problem
}
