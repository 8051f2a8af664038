package review

import "context"

// Turn is a request's share of the node, which it gives up while its call waits for people or for the model.
// An error from either method ends a wait for people.
type Turn interface {
	Yield() error
	Reclaim(context.Context) error
}

type turnKey struct{}

// WithTurn returns a context whose calls yield t during their waits.
func WithTurn(ctx context.Context, t Turn) context.Context {
	return context.WithValue(ctx, turnKey{}, t)
}

func turnOf(ctx context.Context) Turn {
	if t, ok := ctx.Value(turnKey{}).(Turn); ok {
		return t
	}
	return noTurn{}
}

type noTurn struct{}

func (noTurn) Yield() error { return nil }

func (noTurn) Reclaim(context.Context) error { return nil }
