package domain

// A sender who writes one text loopRepeats times in a row is taken for a machine.
// Shorter texts are exempt, since people do write "yes" again and again.
const (
	loopRepeats   = 5
	loopTextBytes = 20
)

// Repeats is a sender's latest text, and how often in a row they have sent it.
type Repeats struct {
	// Digest outlives a deleted message, so it is too short to confirm a guess at a secret.
	Digest string `json:"sum"`
	Count  int    `json:"n"`
}

// NoteRepeat marks an inbound message that repeats its sender's text too often,
// and reports whether their binding changed. Counting starts with a message that
// solicits an agent, so that other conversations pay no write for it.
func (b *Binding) NoteRepeat(e *Event) (changed bool) {
	before, solicits := b.Repeats, len(e.AddressedTo) > 0
	if !solicits && before.Count == 0 {
		return false
	}
	text := e.Content().Text()
	switch digest := Digest(b.ID, text)[:4]; {
	case len(text) < loopTextBytes:
		b.Repeats = Repeats{}
	case digest == before.Digest:
		b.Repeats.Count = min(before.Count+1, loopRepeats)
	case solicits:
		b.Repeats = Repeats{digest, 1}
	default:
		b.Repeats = Repeats{}
	}
	e.Loop = solicits && b.Repeats.Count == loopRepeats
	return b.Repeats != before
}
