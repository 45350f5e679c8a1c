package store

import (
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// Assignment returns how far an agent has got with a trigger.
func (tx *Tx) Assignment(ref domain.Ref, trigger domain.EventID, agent string) domain.Assignment {
	if a := get[domain.Assignment](tx, AssignmentKey(ref, trigger, agent)); a != nil {
		return *a
	}
	return domain.Assignment{}
}

// PutAssignment stores how far an agent has got with a trigger.
func (tx *Tx) PutAssignment(ref domain.Ref, trigger domain.EventID, agent string, a domain.Assignment) {
	tx.put(encode(tx, AssignmentKey(ref, trigger, agent), a))
}

// Failure says that an agent failed or was skipped. It is an item of its own because a
// keys-only stream can tell an insert from other writes, but not one write from another.
type Failure struct {
	Trigger domain.EventID `json:"trigger"`
	Agent   string         `json:"agent"`
	Reason  string         `json:"reason"`
}

// PutFailure stores a failure, for the relay to publish.
func (tx *Tx) PutFailure(ref domain.Ref, f Failure) {
	tx.put(encode(tx, inRoom(ref, skFailure+pad(f.Trigger.Index())+"#"+f.Agent), f))
}

// Failure returns the failure with a key, or nil.
func (tx *Tx) Failure(key Key) *Failure { return get[Failure](tx, key) }

func chainKey(ref domain.Ref, chain domain.Chain) Key { return inRoom(ref, skChain+pad(chain.Origin)) }

// Solicited returns how many answers have been asked for in a chain so far.
func (tx *Tx) Solicited(ref domain.Ref, chain domain.Chain) int {
	if count := get[int](tx, chainKey(ref, chain)); count != nil {
		return *count
	}
	return chain.Asked
}

// PutSolicited stores how many answers have been asked for in a chain.
func (tx *Tx) PutSolicited(ref domain.Ref, chain domain.Chain, count int) {
	tx.put(encode(tx, chainKey(ref, chain), count))
}

func answeredKey(ref domain.Ref, agent string, trigger *domain.Event) Key {
	return inRoom(ref, skAnswered+agent+"#"+domain.Digest(trigger.Channel, trigger.Participant, trigger.ID.Parent().String()))
}

// AnsweredLater reports whether an agent has answered a later message from a
// trigger's sender, in the same thread or likewise at top level.
func (tx *Tx) AnsweredLater(ref domain.Ref, agent string, trigger *domain.Event) bool {
	latest := get[int64](tx, answeredKey(ref, agent, trigger))
	return latest != nil && *latest > trigger.ID.Index()
}

// PutAnswered notes an answer to a trigger, for [Tx.AnsweredLater].
func (tx *Tx) PutAnswered(ref domain.Ref, agent string, trigger *domain.Event) {
	if !tx.AnsweredLater(ref, agent, trigger) {
		tx.put(encode(tx, answeredKey(ref, agent, trigger), trigger.ID.Index()))
	}
}

// FollowUp has the sweep check that the solicitations of one commit have their outcomes.
type FollowUp struct {
	Triggers []domain.EventID `json:"triggers"`
	At       domain.Instant   `json:"at"`
}

// FollowUp returns the follow-up with a key, or nil.
func (tx *Tx) FollowUp(key Key) *FollowUp { return get[FollowUp](tx, key) }

// PutFollowUp stores a follow-up: a new one, or one that has been read.
func (tx *Tx) PutFollowUp(ref domain.Ref, f *FollowUp) { tx.put(tx.followUpItem(ref, f)) }

func (tx *Tx) followUpItem(ref domain.Ref, f *FollowUp) *table.Item {
	item := encode(tx, inRoom(ref, skFollowUp+pad(f.Triggers[0].Index())), f)
	item.Due = choreQueue.entry(item.Key, f.At)
	return item
}

// DeleteFollowUp removes a follow-up that has been read.
func (tx *Tx) DeleteFollowUp(key Key) { tx.remove(key) }
