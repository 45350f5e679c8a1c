package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

// The shape of chat, fitted to the reply links of "A Large-Scale Corpus for
// Conversation Disentanglement" (Kummerfeld et al., ACL 2019; CC BY 4.0).
// Depth needs no parameter: these give the corpus's median of 4.
const (
	replyShare     = 0.82
	staleShare     = 0.02 // of replies, whose parent the room does not hold
	medianDistance = 3    // in messages, from a reply back to its parent
	distanceSigma  = 1.1  // of a log-normal curve, which then has the corpus's 75th, 90th and 95th percentiles
)

// The corpus has no names and no text, so these are assumed.
const (
	speakers          = 8
	shortest, longest = 20, 180 // bytes
)

// staleParent is well formed, so it is looked up, and names nothing.
const staleParent = "eA9bRi3w5r0q8ysA"

// chat makes up one room's conversation.
type chat struct {
	room   string
	random *rand.Rand
	ids    []string // of its messages so far
}

func newChat(room string, seed int) *chat {
	return &chat{room: room, random: rand.New(rand.NewPCG(uint64(seed), 1))}
}

// parent returns what the next message replies to, or "".
func (c *chat) parent() string {
	switch {
	case len(c.ids) == 0 || c.random.Float64() >= replyShare:
		return ""
	case c.random.Float64() < staleShare:
		return staleParent
	}
	distance := int(math.Round(medianDistance * math.Exp(distanceSigma*c.random.NormFloat64())))
	return c.ids[len(c.ids)-min(max(distance, 1), len(c.ids))]
}

func (c *chat) speaker() string { return person(c.random.IntN(speakers)) }

func (c *chat) text() string { return prose(shortest + c.random.IntN(longest-shortest+1)) }

// send posts the next message.
func (c *chat) send(through door) { c.post(through, c.text()) }

func (c *chat) post(through door, text string) {
	body := fmt.Sprintf(`{"channel_id":"web","room_id":%q,"sender_id":%q,"parent_event_id":%q,"content":{"body":%q}}`,
		c.room, c.speaker(), c.parent(), text)
	c.ids = append(c.ids, field(through(request{"POST /v1/inbound", body}), "id"))
}

// newChats creates the channel and some rooms.
func newChats(through door, prefix string, n int) []*chat {
	through(request{"PUT /v1/channels/web", `{"type":"websocket"}`})
	chats := make([]*chat, n)
	for i := range chats {
		chats[i] = newChat(fmt.Sprint(prefix, i), i)
		through(request{"POST /v1/rooms", fmt.Sprintf(`{"room_id":%q,"timers":{"closed_after_seconds":86400}}`, chats[i].room)})
	}
	return chats
}

func person(i int) string { return fmt.Sprint("person-", i) }

func prose(bytes int) string {
	const sentence = "the printer works again after the update, but only over the cable; "
	return strings.Repeat(sentence, bytes/len(sentence)+1)[:bytes]
}
