package review

import (
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/plural"
	refusepkg "github.com/countersign-bot/countersign/review/refuse"
)

// TEMPORARY: the old names of what has moved to other packages. This file goes once their users are rewritten.

type (
	Code  = refusepkg.Code
	Error = refusepkg.Error
)

const (
	CodeInvalidJSON         = refusepkg.CodeInvalidJSON
	CodeUnauthorized        = refusepkg.CodeUnauthorized
	CodeNotEligible         = refusepkg.CodeNotEligible
	CodeFeatureNotAvailable = refusepkg.CodeFeatureNotAvailable
	CodeNotFound            = refusepkg.CodeNotFound
	CodeNotOpen             = refusepkg.CodeNotOpen
	CodeStale               = refusepkg.CodeStale
	CodeIdempotencyConflict = refusepkg.CodeIdempotencyConflict
	CodeTooLarge            = refusepkg.CodeTooLarge
	CodeRateLimited         = refusepkg.CodeRateLimited
	CodeInvalidRequest      = refusepkg.CodeInvalidRequest
	CodeInvalidChoice       = refusepkg.CodeInvalidChoice
	CodeInvalidChoiceNotes  = refusepkg.CodeInvalidChoiceNotes
	CodeCommentRequired     = refusepkg.CodeCommentRequired
	CodeUnavailable         = refusepkg.CodeUnavailable
)

var (
	ErrNoRow = refusepkg.ErrNoRow
)

type (
	Event        = ledger.Event
	EventType    = ledger.EventType
	EventQuery   = ledger.EventQuery
	EventKind    = ledger.EventKind
	EventCount   = ledger.EventCount
	Call         = ledger.Call
	CallOutcome  = ledger.CallOutcome
	SettledBy    = ledger.SettledBy
	Entry        = ledger.Entry
	Checkpoint   = ledger.Checkpoint
	ChainStore   = ledger.ChainStore
	SettingStore = ledger.SettingStore
)

const (
	EventAsked           = ledger.EventAsked
	EventPlanSubmitted   = ledger.EventPlanSubmitted
	EventActionHeld      = ledger.EventActionHeld
	EventChangeProposed  = ledger.EventChangeProposed
	EventRuleTested      = ledger.EventRuleTested
	EventUpdated         = ledger.EventUpdated
	EventEscalated       = ledger.EventEscalated
	EventVoted           = ledger.EventVoted
	EventRefused         = ledger.EventRefused
	EventAnswered        = ledger.EventAnswered
	EventAutoApproved    = ledger.EventAutoApproved
	EventWithdrawn       = ledger.EventWithdrawn
	EventExpired         = ledger.EventExpired
	EventSuperseded      = ledger.EventSuperseded
	EventKept            = ledger.EventKept
	EventCallAllowed     = ledger.EventCallAllowed
	EventCallDenied      = ledger.EventCallDenied
	EventCallReturned    = ledger.EventCallReturned
	EventCallFinished    = ledger.EventCallFinished
	EventNotified        = ledger.EventNotified
	EventDigest          = ledger.EventDigest
	EventArtifactWritten = ledger.EventArtifactWritten
	EventNoteWritten     = ledger.EventNoteWritten
	EventArtifactEdited  = ledger.EventArtifactEdited
	EventSessionChanged  = ledger.EventSessionChanged
	EventSessionEnded    = ledger.EventSessionEnded
	EventGranted         = ledger.EventGranted
	EventGrantEnded      = ledger.EventGrantEnded
	EventKeyCreated      = ledger.EventKeyCreated
	EventKeyChanged      = ledger.EventKeyChanged
	EventKeyRevoked      = ledger.EventKeyRevoked
	EventPersonChanged   = ledger.EventPersonChanged
	EventPersonRemoved   = ledger.EventPersonRemoved
	EventSignIn          = ledger.EventSignIn
	EventPolicyApplied   = ledger.EventPolicyApplied
	EventMaintenance     = ledger.EventMaintenance
	EventsQuestion       = ledger.EventsQuestion
	EventsAnswer         = ledger.EventsAnswer
	EventsToolCall       = ledger.EventsToolCall
	EventsNotification   = ledger.EventsNotification
	EventsArtifact       = ledger.EventsArtifact
	EventsSession        = ledger.EventsSession
	EventsAdmin          = ledger.EventsAdmin
	CallOK               = ledger.CallOK
	CallError            = ledger.CallError
	CallDenied           = ledger.CallDenied
	CallUnapproved       = ledger.CallUnapproved
	ByRule               = ledger.ByRule
	ByMode               = ledger.ByMode
	ByPlanning           = ledger.ByPlanning
	ByLevel              = ledger.ByLevel
	ByGrant              = ledger.ByGrant
	ByModel              = ledger.ByModel
	ByPerson             = ledger.ByPerson
	ByExpiry             = ledger.ByExpiry
	MinSecretLength      = ledger.MinSecretLength
)

var (
	ErrOtherSecret = ledger.ErrOtherSecret
	EventKinds     = ledger.EventKinds
)

type (
	Via             = identity.Via
	Actor           = identity.Actor
	ChatUser        = identity.ChatUser
	Origin          = identity.Origin
	Person          = identity.Person
	PersonRef       = identity.PersonRef
	PersonEdit      = identity.PersonEdit
	Key             = identity.Key
	Ownership       = identity.Ownership
	KeySpec         = identity.KeySpec
	NewKey          = identity.NewKey
	KeyChange       = identity.KeyChange
	Credential      = identity.Credential
	CredentialKind  = identity.CredentialKind
	PersonStore     = identity.PersonStore
	KeyStore        = identity.KeyStore
	CredentialStore = identity.CredentialStore
)

const (
	ViaAPI            = identity.ViaAPI
	ViaWeb            = identity.ViaWeb
	ViaGate           = identity.ViaGate
	ViaOperator       = identity.ViaOperator
	ViaServer         = identity.ViaServer
	OriginChat        = identity.OriginChat
	OriginOperator    = identity.OriginOperator
	OriginProvider    = identity.OriginProvider
	CredentialToken   = identity.CredentialToken
	CredentialLink    = identity.CredentialLink
	CredentialSession = identity.CredentialSession
	LinkTTL           = identity.LinkTTL
	SessionTTL        = identity.SessionTTL
	InstanceAgent     = identity.InstanceAgent
	AutoReviewer      = identity.AutoReviewer
)

var (
	Operator              = identity.Operator
	HoldsPersonCredential = identity.HoldsPersonCredential
	AgentKeysIn           = identity.AgentKeysIn
)

type field = input.Field

const (
	maxID     = input.MaxID
	adminLock = identity.AdminLock
)

var (
	Refusal    = refusepkg.From
	CodeOf     = refusepkg.CodeOf
	refuse     = refusepkg.With
	invalid    = refusepkg.Invalid
	tooOften   = refusepkg.TooOften
	orNotFound = refusepkg.OrNotFound
	fit        = input.Fit
	required   = input.Required
	blank      = input.Blank
	identifier = input.Identifier
	foldName   = input.FoldName
	slug       = input.Slug
	excerpt    = clip.Line
	inWords    = phrase.List
	span       = phrase.Span
	sha        = ledger.Digest
	newID      = identity.NewID
)

func optional[T any](record *T, err error) (*T, error) { return refusepkg.OrNil(record, err) }

func counted[N int | int64](n N, noun string) string { return plural.Count(n, noun) }
