package request

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"hash/maphash"
	"reflect"

	"github.com/threadroom/threadroom/api"
)

// maxUnscannedCommas bounds the list entries and keys of a body that is cheap enough to decode without
// a scan. If such a body has a list over its limit, the operation rejects it after decoding.
const maxUnscannedCommas = 128

// needsScan is false for an ordinary message, which is therefore read only once.
func needsScan(data []byte) bool {
	return count(data, '{')+count(data, '[') > api.MaxJSONDepth || count(data, ',') > maxUnscannedCommas
}

func count(data []byte, c byte) int { return bytes.Count(data, []byte{c}) }

// scan validates JSON without decoding it. It rejects invalid syntax, duplicate names, deep nesting
// and long lists. Decoding first could allocate far more than the input's size: the three bytes of
// "{}," become an api.Content of over 200 bytes.
func scan(data []byte, into reflect.Type) error {
	s := scanner{
		decoder: jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true)),
		names:   newNameSet(data),
	}
	err := s.value(shapeOf(into), &entryCount{})
	if _, refused := errors.AsType[*api.Error](err); err != nil && !refused {
		return syntaxError(data, err)
	}
	return cmp.Or(err, s.emptyEntry)
}

type scanner struct {
	decoder *jsontext.Decoder
	names   nameSet
	name    []byte // the latest name, unquoted
	// emptyEntry is the error for the first {} or null in a list of objects. Without this check, a batch
	// could hold 25,000 of them and stay within its limits. Any other error takes precedence.
	emptyEntry error
}

// entryCount counts a list's entries together with those of the same list nested
// in them, which is how composite parts are limited.
type entryCount struct {
	list    *shape
	depth   int // of the outermost list
	entries int
}

// field names the outermost list, given a decoder that is somewhere inside it.
func (c *entryCount) field(decoder *jsontext.Decoder) string {
	at := decoder.StackPointer().Parent()
	if decoder.StackDepth() == c.depth {
		return path(at)
	}
	for range decoder.StackDepth() - c.depth {
		at = at.Parent()
	}
	return path(at) + ", with the lists nested in it,"
}

func (s *scanner) value(want *shape, outer *entryCount) error {
	token, err := s.decoder.ReadToken()
	switch {
	case err != nil:
		return err
	case s.decoder.StackDepth() > api.MaxJSONDepth:
		return api.Errorf(api.InvalidRequest, "%s is nested deeper than %d levels; flatten it, or send it as a string",
			path(s.decoder.StackPointer()), api.MaxJSONDepth)
	case token.Kind() == '{':
		err = s.members(want, outer)
	case token.Kind() == '[' && want.entry != nil:
		err = s.listEntries(want, outer)
	case token.Kind() == '[':
		for err == nil && s.decoder.PeekKind() != ']' {
			err = s.value(noLists, outer)
		}
	default:
		return nil
	}
	if err == nil {
		_, err = s.decoder.ReadToken() // the closing bracket
	}
	return err
}

func (s *scanner) members(object *shape, outer *entryCount) error {
	objectOffset := s.decoder.InputOffset()
	for s.decoder.PeekKind() != '}' {
		quoted, err := s.decoder.ReadValue()
		if err != nil {
			return err
		}
		if s.name, err = jsontext.AppendUnquote(s.name[:0], quoted); err != nil {
			return err
		}
		if !s.names.add(objectOffset, s.name) {
			offset := s.decoder.InputOffset() - int64(len(quoted))
			return &jsontext.SyntacticError{ByteOffset: offset, JSONPointer: s.decoder.StackPointer(), Err: jsontext.ErrDuplicateName}
		}
		if err := s.value(cmp.Or(object.fields[string(s.name)], noLists), outer); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) listEntries(list *shape, counted *entryCount) error {
	if counted.list != list {
		counted = &entryCount{list: list, depth: s.decoder.StackDepth()}
	}
	for s.decoder.PeekKind() != ']' {
		kind, namesBefore := s.decoder.PeekKind(), s.names.len
		if err := s.value(list.entry, counted); err != nil {
			return err
		}
		if counted.entries++; counted.entries > list.limit {
			return TooManyEntries(counted.field(s.decoder), list.limit)
		}
		empty := kind == 'n' || kind == '{' && s.names.len == namesBefore
		if empty && list.entry.fields != nil && s.emptyEntry == nil {
			s.emptyEntry = api.Errorf(api.InvalidRequest, "%s is empty: give its required fields, or leave it out", path(s.decoder.StackPointer()))
		}
	}
	return nil
}

// nameSet detects duplicate names in JSON objects, using 10 bytes per name. The JSON library's own
// check uses over 100, and a body can hold 35,000 names.
//
// It is a fixed-size hash table that stores only 64-bit hashes. The seed is random, so even for the
// largest body, the chance of a false duplicate is about 1 in 10^10.
type nameSet struct {
	slots []uint64 // 0 is free
	len   int
}

var nameSeed = maphash.MakeSeed()

// newNameSet returns a set with room for every name in data.
func newNameSet(data []byte) nameSet {
	// Each name has two quotes and, unless the input breaks off there, a colon.
	most := min(count(data, '"')/2, count(data, ':')+1)
	return nameSet{slots: make([]uint64, most+most/4+1)}
}

// add reports whether the name is new to the object that starts at objectOffset.
func (s *nameSet) add(objectOffset int64, name []byte) bool {
	hash := max(1, maphash.Comparable(nameSeed, [2]uint64{uint64(objectOffset), maphash.Bytes(nameSeed, name)}))
	size := uint64(len(s.slots))
	for i := hash % size; s.slots[i] != hash; i = (i + 1) % size {
		if s.slots[i] == 0 {
			s.slots[i] = hash
			s.len++
			return true
		}
	}
	return false
}
