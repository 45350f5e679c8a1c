package domain

import "slices"

// maxHolds keeps the head small when an agent never answers.
const maxHolds = 2 * MaxChainAnswers

// Hold keeps a room's timers from firing while an agent works on a trigger.
type Hold struct {
	Agent   string  `json:"a"`
	Trigger int64   `json:"i"`
	Through Instant `json:"t"`
}

// Overflow counts the oldest holds, for which the head has no room.
type Overflow struct {
	Count   int     `json:"n"`
	From    int64   `json:"i"` // the first one's trigger
	Through Instant `json:"t"` // the last one's end
}

// Hold holds the timers for each agent that e solicits.
func (h *Head) Hold(e *Event) {
	h.Holds = slices.DeleteFunc(h.Holds, func(hold Hold) bool { return hold.Through < e.At })
	if h.Overflow.Through < e.At {
		h.Overflow = Overflow{}
	}
	for _, agent := range e.AddressedTo {
		if e.Requests(agent) {
			h.Holds = append(h.Holds, Hold{agent, e.ID.Index(), e.At.Add(AnswerDeadline) - 1})
		}
	}
	for ; len(h.Holds) > maxHolds; h.Holds = h.Holds[1:] {
		if h.Overflow.Count == 0 {
			h.Overflow.From = h.Holds[0].Trigger
		}
		h.Overflow.Count, h.Overflow.Through = h.Overflow.Count+1, h.Holds[0].Through
	}
}

// Release ends an agent's hold for a trigger. Call it once for each.
func (h *Head) Release(agent string, trigger EventID) {
	i := slices.IndexFunc(h.Holds, func(hold Hold) bool { return hold.Agent == agent && hold.Trigger == trigger.Index() })
	switch {
	case i >= 0:
		h.Holds = slices.Delete(h.Holds, i, i+1)
	case h.Overflow.Count > 0 && trigger.Index() >= h.Overflow.From && slices.Contains(h.Agents, agent):
		if h.Overflow.Count--; h.Overflow.Count == 0 {
			h.Overflow = Overflow{}
		}
	}
}

func (h *Head) heldThrough() Instant {
	if len(h.Holds) == 0 {
		return h.Overflow.Through
	}
	return h.Holds[len(h.Holds)-1].Through
}
