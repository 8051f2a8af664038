package review

import "slices"

func mapped[From, To any](items []From, fn func(From) To) []To {
	var all []To
	for _, item := range items {
		all = append(all, fn(item))
	}
	return all
}

// withNew appends those of the items that the list lacks.
func withNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func newest[T any](oldestFirst []T, most int) []T { return oldestFirst[max(0, len(oldestFirst)-most):] }
