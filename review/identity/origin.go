package identity

// Origin is what a person first proved themselves with. Whatever is made with a credential inherits its
// origin, so that no chain of links, sessions and tokens turns a chat account into more than that.
type Origin string

// The origins. A credential from before they were recorded has none.
const (
	OriginChat     Origin = "chat"
	OriginOperator Origin = "operator"
	OriginProvider Origin = "provider"
)

// BeyondChat reports whether it is known to take more than a chat account.
func (o Origin) BeyondChat() bool { return o == OriginOperator || o == OriginProvider }

// RestsOnChat reports whether the actor may have proved nothing but control of a chat account. An old token
// with no recorded origin does not count as that, since a token can neither sign in nor meet web_only.
func (a Actor) RestsOnChat() bool {
	return !a.origin.BeyondChat() && (a.Via != ViaAPI || a.origin != "")
}
