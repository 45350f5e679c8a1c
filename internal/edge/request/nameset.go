package request

import "hash/maphash"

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
