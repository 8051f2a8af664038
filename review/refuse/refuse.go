// Package refuse holds the errors that every part of the engine shares: refusals, which a caller
// may see, and the one error of a store that callers act on.
package refuse

import (
	"errors"
	"fmt"
	"time"
)

// Code is the stable name of a refusal.
type Code string

// The codes.
const (
	CodeInvalidJSON         Code = "INVALID_JSON"
	CodeUnauthorized        Code = "UNAUTHORIZED"
	CodeNotEligible         Code = "NOT_ELIGIBLE"
	CodeFeatureNotAvailable Code = "FEATURE_NOT_AVAILABLE"
	CodeNotFound            Code = "NOT_FOUND"
	CodeNotOpen             Code = "NOT_OPEN"
	CodeStale               Code = "STALE"
	CodeIdempotencyConflict Code = "IDEMPOTENCY_CONFLICT"
	CodeTooLarge            Code = "TOO_LARGE"
	CodeRateLimited         Code = "RATE_LIMITED"
	CodeInvalidRequest      Code = "INVALID_REQUEST"
	CodeInvalidChoice       Code = "INVALID_CHOICE"
	CodeInvalidChoiceNotes  Code = "INVALID_CHOICE_NOTES"
	CodeCommentRequired     Code = "COMMENT_REQUIRED"
	// CodeEditDenied refuses an edit that the rules deny.
	CodeEditDenied Code = "EDIT_DENIED"
	// CodeUnavailable stands for every failure that is not the caller's doing, such as a database that is down.
	CodeUnavailable Code = "UNAVAILABLE"
)

// Error is a refusal that may be shown to the caller.
type Error struct {
	Code Code
	// Detail names the cause and the fix. It may quote text from agents or people.
	Detail string
	// PageDetail takes its place on the web page and in chat, if the fix differs there. WithFix sets it.
	PageDetail string
	// Sent and Offered come with refusals about choices.
	Sent, Offered []string
	// Fields says what is wrong with each field of a form or an edit, by its name.
	Fields map[string]string
	// RetryAfter comes with CodeRateLimited.
	RetryAfter time.Duration
	// Cause is for a surface that can show more than Detail, such as the faulty lines of a policy. Its text is not masked.
	Cause error
}

func (e *Error) Error() string { return e.Detail }

// ErrNoRow is what a store returns for a record that does not exist.
var ErrNoRow = errors.New("no such record")

// From is the form of err that a caller may see. Anything but an *Error becomes
// CodeUnavailable, and should be logged.
func From(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	return &Error{Code: CodeUnavailable, Detail: "Countersign can't complete this right now. Try again shortly; the server's log has the cause."}
}

// CodeOf is the code of err, or empty for nil.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	return From(err).Code
}

// With makes a refusal with a code.
func With(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalid refuses bad input.
func Invalid(format string, args ...any) *Error { return With(CodeInvalidRequest, format, args...) }

// TooOften refuses a caller who is over a limit, and says when to try again.
func TooOften(retryAfter time.Duration, format string, args ...any) *Error {
	refusal := With(CodeRateLimited, format, args...)
	refusal.RetryAfter = retryAfter
	return refusal
}

// OrNotFound turns a missing record into a refusal.
func OrNotFound(err error, format string, args ...any) error {
	if errors.Is(err, ErrNoRow) {
		return With(CodeNotFound, format, args...)
	}
	return err
}

// OrNil turns a missing record into nil.
func OrNil[T any](record *T, err error) (*T, error) {
	if errors.Is(err, ErrNoRow) {
		return nil, nil
	}
	return record, err
}
