package embedded

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/threadroom/threadroom/internal/table"
)

// The file's layout. It is a released format: any change needs a new version,
// and a way to open the old one.
//
//	bucket                  key                                 value
//	meta                    "version"                           "1"
//	items                   tuple(pk, sk)                       see encodeItem
//	threads, due, listings  tuple(index pk, index sk, pk, sk)   empty
//	expiry                  8 bytes of seconds + tuple(pk, sk)  empty
//	stream                  tuple(pk, sk)                       empty; only read, by DrainOldStream
const version = "1"

var (
	metaBucket   = []byte("meta")
	itemsBucket  = []byte("items")
	expiryBucket = []byte("expiry")
	streamBucket = []byte("stream")
	versionKey   = []byte("version")

	errDamaged = errors.New("table: the data file is damaged; restore it from a backup")
)

func bucketName(index table.Index) []byte {
	if index == table.Primary {
		return itemsBucket
	}
	return []byte(index)
}

func bucketNames() [][]byte {
	names := [][]byte{metaBucket, itemsBucket, expiryBucket, streamBucket}
	for _, index := range table.Indexes {
		names = append(names, bucketName(index))
	}
	return names
}

func createLayout(tx *bolt.Tx) error {
	for _, name := range bucketNames() {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return tx.Bucket(metaBucket).Put(versionKey, []byte(version))
}

func checkLayout(tx *bolt.Tx) error {
	meta := tx.Bucket(metaBucket)
	if meta == nil || meta.Get(versionKey) == nil {
		return errors.New("it is not a Threadroom data file: choose another folder")
	}
	if found := string(meta.Get(versionKey)); found != version {
		return fmt.Errorf("it has layout %q, and this release reads layout %q: use a newer release", found, version)
	}
	if slices.ContainsFunc(bucketNames(), func(name []byte) bool { return tx.Bucket(name) == nil }) {
		return errDamaged
	}
	return nil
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

func tuple(texts ...string) []byte {
	size := 1 // room for afterAll
	for _, text := range texts {
		size += len(text) + len(terminator)
	}
	return appendTuple(make([]byte, 0, size), texts...)
}

func decodeTuple(b []byte, texts ...*string) error {
	rest := string(b)
	for _, text := range texts {
		escaped, after, found := strings.Cut(rest, terminator)
		if !found {
			return errDamaged
		}
		*text, rest = strings.ReplaceAll(escaped, escapedZero, "\x00"), after
	}
	return nil
}

func itemKey(key table.Key) []byte { return tuple(key.PK, key.SK) }

func decodeItemKey(b []byte) (key table.Key, err error) {
	err = decodeTuple(b, &key.PK, &key.SK)
	return key, err
}

// entryKey is nil for an item that is not in the index.
func entryKey(at table.IndexKey, key table.Key) []byte {
	if at == (table.IndexKey{}) {
		return nil
	}
	return tuple(at.PK, at.SK, key.PK, key.SK)
}

const secondsSize = 8

// expiryKey sorts by time. It is nil for an item that never expires.
func expiryKey(seconds int64, key table.Key) []byte {
	if seconds <= 0 {
		return nil
	}
	return appendTuple(binary.BigEndian.AppendUint64(nil, uint64(seconds)), key.PK, key.SK)
}

// texts lists an item's text fields in their stored order.
func texts(i *table.Item) [7]*string {
	return [...]*string{&i.Rev, &i.Threads.PK, &i.Threads.SK, &i.Due.PK, &i.Due.SK, &i.Listings.PK, &i.Listings.SK}
}

// encodeItem writes ten varints (Format, Count, Expires, and the length of each
// text), then the texts, then Data.
func encodeItem(item *table.Item) []byte {
	const usualHeader = 24
	b := make([]byte, 0, usualHeader+item.Size())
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

// peekItem decodes an item whose Data still points into b, and so is valid only
// until the transaction ends.
func peekItem(key table.Key, b []byte) (table.Item, error) {
	var header [10]int64
	for i := range header {
		n, width := binary.Varint(b)
		if width <= 0 {
			return table.Item{}, errDamaged
		}
		header[i], b = n, b[width:]
	}
	lengths, total := header[3:], int64(0)
	for _, length := range lengths {
		if length < 0 || length > int64(len(b))-total {
			return table.Item{}, errDamaged
		}
		total += length
	}
	item := table.Item{Key: key, Format: int(header[0]), Count: header[1], Expires: header[2]}
	all := string(b[:total]) // one allocation for all the texts
	for i, text := range texts(&item) {
		*text, all = all[:lengths[i]], all[lengths[i]:]
	}
	if data := b[total:]; len(data) > 0 {
		item.Data = data
	}
	return item, nil
}

func decodeItem(key table.Key, b []byte) (table.Item, error) {
	item, err := peekItem(key, b)
	item.Data = bytes.Clone(item.Data)
	return item, err
}
