package ops

import (
	"slices"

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

	// The routes of this many fit one commit. A larger room counts as shared, which is the safe side.
	const mostAddresses = 80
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
	if len(addresses) == 0 {
		return
	}
	everyone, _, _ := w.Bindings(head.Ref, api.PageQuery{Limit: api.MaxPageLimit}) // which refuses only a bad query
	for _, joiner := range addresses {
		person := joiner.Person()
		cameEarlier := func(other *domain.Binding) bool {
			return other.ChannelType != domain.TypeAI && other.Since <= joiner.Since && other.Person() != person
		}
		hasCompany := slices.ContainsFunc(addresses, cameEarlier)
		if (hasCompany || slices.ContainsFunc(everyone, cameEarlier)) && w.joinedByWriting(head, joiner) {
			w.DeleteRoute(head, joiner.Member) // writing here once made it their current room
			if hasCompany {
				head.Company = domain.Shared
			}
		}
	}
}

// joinedByWriting reports whether a binding was committed together with a message of its member's.
func (w *work) joinedByWriting(head *domain.Head, binding *domain.Binding) bool {
	// If the message resumed the room, it follows the event that says so.
	for index := binding.Since; index < min(binding.Since+2, head.Next); index++ {
		e := w.EventAt(head.Ref, index)
		if e == nil || !e.Inbound || e.Member != binding.Member {
			continue
		}
		if e.At == binding.AttachedAt || binding.Since == 0 {
			return e.At == binding.AttachedAt
		}
		// A handler whose clock was behind gave its message the time of the event before.
		before := w.EventAt(head.Ref, binding.Since-1)
		return before != nil && before.At == e.At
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
