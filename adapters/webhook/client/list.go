package client

// List is a slice that a struct holds by pointer, so that the struct can be compared with ==.
type List[T any] []T

// ListOf is nil for no items.
func ListOf[T any](items []T) *List[T] {
	if len(items) == 0 {
		return nil
	}
	return (*List[T])(&items)
}

// All gives the items. A nil list has none.
func (l *List[T]) All() []T {
	if l == nil {
		return nil
	}
	return *l
}
