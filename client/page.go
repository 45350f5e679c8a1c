package client

import "iter"

// paged yields the items of every page, starting at position first. read returns one page and the
// position of the next, which is nil after the last page. An error ends the sequence.
func paged[Item, Position any](first Position, read func(Position) ([]Item, *Position, error)) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for at := &first; at != nil; {
			items, next, err := read(*at)
			if err != nil {
				var none Item
				yield(none, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			at = next
		}
	}
}
