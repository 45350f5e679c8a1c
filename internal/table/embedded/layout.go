package embedded

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/threadroom/threadroom/internal/table"
)

// space is the first byte of a key in Pebble. The keys and values are a storage format: any change
// needs a new layoutVersion, and a way to open the old one.
type space byte

const (
	itemSpace     space = 'i' // tuple(pk, sk); for the value, see encodeItem
	threadsSpace  space = 't' // tuple(index pk, index sk, pk, sk)
	dueSpace      space = 'd' // the same
	listingsSpace space = 'l' // the same
	expirySpace   space = 'x' // 8 bytes of seconds + tuple(pk, sk)
	streamSpace   space = 's' // tuple(pk, sk); see DrainOldStream
	erasedSpace   space = 'e' // 8 bytes of a flush's number; see putErased
	flushesSpace  space = 'f' // one key; see countFlush

	spaceSize = 1
)

var errEncoding = errors.New("table: an item is not encoded as it should be")

func spaceOf(index table.Index) space {
	switch index {
	case table.Threads:
		return threadsSpace
	case table.Due:
		return dueSpace
	case table.Listings:
		return listingsSpace
	default:
		return itemSpace
	}
}

func (s space) bounds() (low, high []byte) { return []byte{byte(s)}, []byte{byte(s) + 1} }

func (s space) key(texts ...string) []byte {
	size := spaceSize + 1 // with room for afterAll
	for _, text := range texts {
		size += len(text) + len(terminator)
	}
	return appendKey(make([]byte, 0, size), s, texts...)
}

func appendKey(b []byte, s space, texts ...string) []byte {
	return appendTuple(append(b, byte(s)), texts...)
}

// A tuple encodes a list of strings so that byte order matches list order. Each string ends with
// terminator, and a zero byte inside it is escaped. No UTF-8 string starts with afterAll, so a tuple
// followed by afterAll sorts after every longer tuple with the same prefix.
const (
	terminator  = "\x00\x01"
	escapedZero = "\x00\xff"
	afterAll    = 0xff
)

func appendTuple(b []byte, texts ...string) []byte {
	for _, text := range texts {
		b = append(b, strings.ReplaceAll(text, "\x00", escapedZero)...)
		b = append(b, terminator...)
	}
	return b
}

func decodeTuple(b []byte, texts ...*string) error {
	rest := string(b)
	for _, text := range texts {
		escaped, after, found := strings.Cut(rest, terminator)
		if !found {
			return errEncoding
		}
		*text, rest = strings.ReplaceAll(escaped, escapedZero, "\x00"), after
	}
	return nil
}

func itemKey(key table.Key) []byte { return itemSpace.key(key.PK, key.SK) }

func decodeItemKey(b []byte) (key table.Key, err error) {
	err = decodeTuple(b, &key.PK, &key.SK)
	return key, err
}

// entryKey is nil for an item that is not in the index.
func entryKey(index table.Index, at table.IndexKey, key table.Key) []byte {
	if at == (table.IndexKey{}) {
		return nil
	}
	return spaceOf(index).key(at.PK, at.SK, key.PK, key.SK)
}

const secondsSize = 8

// expiryKey sorts by time. It is nil for an item that never expires.
func expiryKey(seconds int64, key table.Key) []byte {
	if seconds <= 0 {
		return nil
	}
	return appendTuple(binary.BigEndian.AppendUint64(expirySpace.key(), uint64(seconds)), key.PK, key.SK)
}

// texts lists an item's text fields in their stored order.
func texts(i *table.Item) [7]*string {
	return [...]*string{&i.Rev, &i.Threads.PK, &i.Threads.SK, &i.Due.PK, &i.Due.SK, &i.Listings.PK, &i.Listings.SK}
}

// encodeItem writes ten varints (Format, Count, Expires, and the length of each
// text), then the texts, then Data. It returns nil for nil.
func encodeItem(item *table.Item) []byte {
	if item == nil {
		return nil
	}
	const usualHeader = 16
	size := usualHeader + len(item.Data)
	for _, text := range texts(item) {
		size += len(*text)
	}
	b := make([]byte, 0, size)
	b = binary.AppendVarint(b, int64(item.Format))
	b = binary.AppendVarint(b, item.Count)
	b = binary.AppendVarint(b, item.Expires)
	for _, text := range texts(item) {
		b = binary.AppendVarint(b, int64(len(*text)))
	}
	for _, text := range texts(item) {
		b = append(b, *text...)
	}
	return append(b, item.Data...)
}

// peekItem decodes an item whose Data still points into b. It returns nil for nil.
func peekItem(key table.Key, b []byte) (*table.Item, error) {
	if b == nil {
		return nil, nil
	}
	item := &table.Item{Key: key}
	return item, decodeFields(item, b)
}

func decodeItem(key table.Key, b []byte) (table.Item, error) {
	item := table.Item{Key: key}
	err := decodeFields(&item, b)
	item.Data = bytes.Clone(item.Data)
	return item, err
}

func decodeFields(item *table.Item, b []byte) error {
	var header [10]int64
	for i := range header {
		n, width := binary.Varint(b)
		if width <= 0 {
			return errEncoding
		}
		header[i], b = n, b[width:]
	}
	lengths, total := header[3:], int64(0)
	for _, length := range lengths {
		if length < 0 || length > int64(len(b))-total {
			return errEncoding
		}
		total += length
	}
	item.Format, item.Count, item.Expires = int(header[0]), header[1], header[2]
	all := string(b[:total]) // one allocation for all the texts
	for i, text := range texts(item) {
		*text, all = all[:lengths[i]], all[lengths[i]:]
	}
	if data := b[total:]; len(data) > 0 {
		item.Data = slices.Clip(data)
	}
	return nil
}
