package store

import (
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// Solicitation returns the state of an agent's work on a trigger. It is never nil.
func (tx *Tx) Solicitation(ref domain.Ref, trigger domain.EventID, agent string) *domain.Solicitation {
	return tx.getOrZero[domain.Solicitation](SolicitationKey(ref, trigger, agent))
}

// PutSolicitation stores the state of an agent's work on a trigger.
func (tx *Tx) PutSolicitation(ref domain.Ref, trigger domain.EventID, agent string, s *domain.Solicitation) {
	tx.put(tx.encode(SolicitationKey(ref, trigger, agent), s))
}

// PutAgentFailure stores a failure for the relay to publish. It needs an item of its own,
// because the relay sees only inserts and deletes, and no change to an existing item.
func (tx *Tx) PutAgentFailure(ref domain.Ref, f domain.AgentFailure) {
	tx.put(tx.encode(inRoom(ref, skFailure+pad(f.Trigger.Index())+"#"+f.Agent), f))
}

// AgentFailure returns the failure with a key, or nil.
func (tx *Tx) AgentFailure(key Key) *domain.AgentFailure { return tx.get[domain.AgentFailure](key) }

func chainKey(ref domain.Ref, chain domain.Chain) Key { return inRoom(ref, skChain+pad(chain.Origin)) }

// ChainCount returns how many answers a chain has solicited so far.
func (tx *Tx) ChainCount(ref domain.Ref, chain domain.Chain) int {
	if count := tx.get[int](chainKey(ref, chain)); count != nil {
		return *count
	}
	return chain.Asked
}

// PutChainCount stores how many answers a chain has solicited.
func (tx *Tx) PutChainCount(ref domain.Ref, chain domain.Chain, count int) {
	tx.put(tx.encode(chainKey(ref, chain), count))
}

func answeredKey(ref domain.Ref, agent string, trigger *domain.Event) Key {
	return inRoom(ref, skAnswered+agent+"#"+domain.Digest(trigger.Channel, trigger.Participant, trigger.ID.Parent().String()))
}

// AnsweredLater reports whether an agent has answered a later message by the trigger's
// sender, in the same thread. The top level counts as one thread.
func (tx *Tx) AnsweredLater(ref domain.Ref, agent string, trigger *domain.Event) bool {
	return *tx.getOrZero[int64](answeredKey(ref, agent, trigger)) > trigger.ID.Index()
}

// PutAnswered records an answer to a trigger, for [Tx.AnsweredLater].
func (tx *Tx) PutAnswered(ref domain.Ref, agent string, trigger *domain.Event) {
	if !tx.AnsweredLater(ref, agent, trigger) {
		tx.put(tx.encode(answeredKey(ref, agent, trigger), trigger.ID.Index()))
	}
}

// AddFollowUp has the sweep check a trigger's outcomes after [domain.AnswerDeadline].
// All triggers of one commit share one item.
func (tx *Tx) AddFollowUp(ref domain.Ref, trigger *domain.Event) {
	tx.followUp.Triggers = append(tx.followUp.Triggers, trigger.ID)
	tx.followUp.At = trigger.At.Add(domain.AnswerDeadline)
	tx.PutFollowUp(ref, &tx.followUp)
}

// FollowUp returns the follow-up with a key, or nil.
func (tx *Tx) FollowUp(key Key) *domain.FollowUp { return tx.get[domain.FollowUp](key) }

// PutFollowUp stores a follow-up.
func (tx *Tx) PutFollowUp(ref domain.Ref, f *domain.FollowUp) { tx.put(tx.followUpItem(ref, f)) }

func (tx *Tx) followUpItem(ref domain.Ref, f *domain.FollowUp) *table.Item {
	item := tx.encode(inRoom(ref, skFollowUp+pad(f.Triggers[0].Index())), f)
	item.Due = dueTasks.entry(item.Key, f.At)
	return item
}

// DeleteFollowUp removes a follow-up that has been read.
func (tx *Tx) DeleteFollowUp(key Key) { tx.remove(key) }
