package domain

import "slices"

// The limits that stop agents from talking to one another for ever.
const (
	maxChainDepth   = 4
	MaxChainAnswers = 16
)

// Chain says how an agent's answer descends from a person's message.
type Chain struct {
	Trigger EventID `json:"trigger"`
	Depth   int     `json:"depth"`
	Origin  int64   `json:"origin"` // the index of that message
	Asked   int     `json:"asked"`  // how many agents it solicited itself
}

// ChainAfter returns the Chain of an answer to trigger.
func ChainAfter(trigger *Event) Chain {
	chain := trigger.Chain
	if chain.Depth == 0 {
		chain.Origin, chain.Asked = trigger.ID.Index(), len(trigger.AddressedTo)
	}
	chain.Trigger = trigger.ID
	chain.Depth++
	return chain
}

// Solicit notes on a message which agents it calls on, before the limit on its
// chain. It returns the ids in addressedTo that name no agent of the room.
func (h *Head) Solicit(e *Event, addressedTo []string, known Directory) (strangers []string) {
	attached := slices.DeleteFunc(slices.Clone(h.Agents), func(id string) bool { _, ok := known[id]; return !ok })
	var named []string
	for _, id := range addressedTo {
		if slices.Contains(attached, id) {
			named = append(named, id)
		} else {
			strangers = append(strangers, id)
		}
	}
	if e.Automated || e.Chain.Depth >= maxChainDepth {
		return strangers
	}
	if addressedTo == nil {
		named = Mentioned(e.Content().Text(), attached)
		for _, id := range attached {
			if e.Inbound && known[id] && !slices.Contains(named, id) {
				e.Unmentioned = append(e.Unmentioned, id)
			}
		}
	}
	e.AddressedTo = slices.DeleteFunc(slices.Concat(named, e.Unmentioned), func(id string) bool { return id == e.Channel })
	return strangers
}
