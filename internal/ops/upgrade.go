package ops

import (
	"slices"
	"time"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// upgrade works out what routing needs to know of an open room that is older than
// Head.Company. The head's next write stores that, so it happens once.
func (w *work) upgrade(head *domain.Head) {
	if head.Company != 0 || !head.Open() {
		return
	}
	w.Check(store.HeadKey(head.Ref))
	head.SpokeInPause = head.SpokeInPause || head.Status == api.Paused && w.spokeSincePause(head)

	const mostAddresses = 25 // a larger room is not read to the end, and certainly is no private one
	head.Company = domain.Private
	var addresses []*domain.Binding
	for binding := range w.BridgedBindings(head, head.Next) {
		if len(addresses) == mostAddresses {
			head.Company = domain.Shared
			break
		}
		if binding.IsAddress() {
			addresses = append(addresses, binding)
		}
	}
	for _, joiner := range addresses {
		cameEarlier := func(other *domain.Binding) bool { return other != joiner && other.Since <= joiner.Since }
		if slices.ContainsFunc(addresses, cameEarlier) && w.joinedByWriting(head, joiner) {
			head.Company = domain.Shared
			w.DeleteRoute(head, joiner.Member) // writing here once made it their current room
		}
	}
}

// joinedByWriting reports whether a binding came with a message of its member's.
func (w *work) joinedByWriting(head *domain.Head, binding *domain.Binding) bool {
	// If the message resumed the room, it follows the event that says so.
	for index := binding.Since; index < min(binding.Since+2, head.Next); index++ {
		if e := w.EventAt(head.Ref, index); e != nil && e.Inbound && e.Member == binding.Member {
			return e.At.Sub(binding.AttachedAt) < time.Second
		}
	}
	return false
}

func (w *work) spokeSincePause(head *domain.Head) bool {
	for _, e := range w.Log(head.Ref, domain.Latest(head.Next, api.DefaultPageLimit)).Events {
		if e.Type == api.MessageEvent && !e.Inbound {
			return true
		}
		if w.ReadBodies(head.Ref, e); e.Type == api.SystemEvent && e.Body != nil && e.Body.Content.Code == api.CodePausedByTimer {
			break
		}
	}
	return false
}
