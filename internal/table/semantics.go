package table

// Holds reports whether the write's condition holds for the stored item, which
// is nil if there is none.
func (w *Write) Holds(stored *Item) bool {
	if stored == nil {
		return w.IfRev == AnyRev || w.IfRev == ""
	}
	return w.IfRev == AnyRev || w.IfRev == stored.Rev
}

// Result returns the item as it is after the write. Nil stands for an absent item. The result shares
// memory with the write or with stored.
func (w *Write) Result(stored *Item) *Item {
	switch w.Op {
	case Put:
		return &w.Item
	case Update:
		item := w.Item
		item.Count = w.Add
		if stored != nil {
			item.Count += stored.Count
		}
		return &item
	case Check:
		return stored
	default:
		return nil
	}
}

// Entry returns an item as a secondary index holds it: with only its primary key and its key in that index.
func Entry(index Index, at IndexKey, key Key) Item {
	item := Item{Key: key}
	switch index {
	case Threads:
		item.Threads = at
	case Due:
		item.Due = at
	case Listings:
		item.Listings = at
	case Primary:
	}
	return item
}

// Transactional reports whether DynamoDB needs a transaction for the writes. Only a transaction costs
// double and uses the idempotency token.
func Transactional(writes []Write) bool {
	return len(writes) > 1 || (len(writes) == 1 && writes[0].Op == Check)
}

// Changes returns the change stream's records for writes that were committed.
func Changes(writes []Write) (changes []Change) {
	for _, w := range writes {
		if w.Op == Delete || w.Op == Put && w.IfRev == "" {
			changes = append(changes, Change{Key: w.Item.Key, Removed: w.Op == Delete})
		}
	}
	return changes
}
