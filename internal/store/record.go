package store

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// format is the version of the encoding that this release writes and reads.
const format = 1

// damage is an item that cannot be read.
type damage struct {
	key  Key
	what string
}

func (d *damage) Error() string { return fmt.Sprintf("item %s %s: %s", d.key.PK, d.key.SK, d.what) }

func get[Record any](tx *Tx, key Key) *Record { return decode[Record](tx, tx.item(key)) }

func decode[Record any](tx *Tx, item *table.Item) *Record {
	if item == nil {
		return nil
	}
	if item.Format != format {
		tx.fail(&damage{item.Key, fmt.Sprintf("it has format %d, and this release reads format %d", item.Format, format)})
		return nil
	}
	record := new(Record)
	if json.Unmarshal(item.Data, record, domain.NamesChecked) != nil {
		// The decoder's own error could quote a message.
		tx.fail(&damage{item.Key, "its data is damaged"})
		return nil
	}
	return record
}

func encode[Record any](tx *Tx, key Key, record Record) *table.Item {
	data, err := json.Marshal(record, domain.NamesChecked)
	if err != nil {
		tx.fail(fmt.Errorf("item %s %s cannot be encoded as JSON", key.PK, key.SK))
	}
	return &table.Item{Key: key, Format: format, Data: data}
}
