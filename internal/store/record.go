package store

import (
	"encoding/json/v2"
	"fmt"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// unreadable is the error for an item that is damaged, or that a newer release wrote.
type unreadable struct {
	key Key
	why string
}

func (u *unreadable) Error() string { return fmt.Sprintf("item %s %s: %s", u.key.PK, u.key.SK, u.why) }

// get returns the record with a key, or nil if there is none.
func (tx *Tx) get[Record any](key Key) *Record { return tx.decode[Record](tx.item(key)) }

// getOrZero returns the record with a key, or a zero record if there is none.
func (tx *Tx) getOrZero[Record any](key Key) *Record {
	if record := tx.get[Record](key); record != nil {
		return record
	}
	return new(Record)
}

func (tx *Tx) decode[Record any](item *table.Item) *Record {
	if item == nil {
		return nil
	}
	tx.checkFormat(item)
	record := new(Record)
	if json.Unmarshal(item.Data, record, domain.SkipDuplicateCheck) != nil {
		// Drop the decoder's error, because it could quote a message.
		tx.Abort(&unreadable{item.Key, "its data is damaged"})
	}
	return record
}

func (tx *Tx) checkFormat(item *table.Item) {
	if item != nil && (item.Format < 1 || item.Format > domain.LatestFormat) {
		tx.Abort(&unreadable{item.Key, fmt.Sprintf("it has format %d, and this release reads formats up to %d", item.Format, domain.LatestFormat)})
	}
}

// versioned is a record that can need a later format than the first. See [domain.LatestFormat].
type versioned interface{ Format() int }

func (tx *Tx) encode[Record any](key Key, record Record) *table.Item {
	data, err := json.Marshal(&record, domain.SkipDuplicateCheck)
	if err != nil {
		tx.Abort(fmt.Errorf("item %s %s cannot be encoded as JSON", key.PK, key.SK))
	}
	item := &table.Item{Key: key, Format: 1, Data: data}
	if v, ok := any(record).(versioned); ok {
		item.Format = v.Format()
	}
	return item
}
