package identity

// Origin is how a person first signed in: through chat, the operator or the identity provider. Each new credential
// inherits it. So a token made in a session that began with a link from chat still counts as chat.
type Origin string

// The origins. A credential from before they were recorded has none.
const (
	OriginChat     Origin = "chat"
	OriginOperator Origin = "operator"
	OriginProvider Origin = "provider"
)

// BeyondChat reports whether the person is known to have proved more than control of a chat account.
func (o Origin) BeyondChat() bool { return o == OriginOperator || o == OriginProvider }

// RestsOnChat reports whether the actor may have proved nothing but control of a chat account. An old token
// with no recorded origin does not count as that, since a token can neither sign in nor meet web_only.
func (a Actor) RestsOnChat() bool {
	return !a.origin.BeyondChat() && (a.Via != ViaAPI || a.origin != "")
}
