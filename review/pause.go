package review

import "context"

// Pauser is told when a call starts and stops waiting for people or for the model, so that
// the request behind it can give up its turn meanwhile. An error from either method ends a wait for people.
type Pauser interface {
	Pause() error
	Resume(context.Context) error
}

type pauserKey struct{}

// WithPauser returns a context whose calls tell p of their waits.
func WithPauser(ctx context.Context, p Pauser) context.Context {
	return context.WithValue(ctx, pauserKey{}, p)
}

func pauserOf(ctx context.Context) Pauser {
	if p, ok := ctx.Value(pauserKey{}).(Pauser); ok {
		return p
	}
	return noPauser{}
}

type noPauser struct{}

func (noPauser) Pause() error { return nil }

func (noPauser) Resume(context.Context) error { return nil }
