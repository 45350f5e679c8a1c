package main

import (
	"fmt"
	"time"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/access"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/sweep"
	"github.com/threadroom/threadroom/internal/table/tabletest"
)

// A suspect is a call whose cost could grow with what is stored. Its prepare
// stores N of something, and returns the call.
type suspect struct {
	name    string
	prepare func(s *scratch, room domain.Ref, n int) func(*metered)
}

var suspects = []suspect{
	{"delete a reply amid N", func(s *scratch, room domain.Ref, n int) func(*metered) {
		ids := s.fill(room, n, speakers, under(s.say(room, "ann", "")))
		return func(m *metered) { must(m.Delete(ctx, access.Backend(room.Org), room.Room, ids[n/2])) }
	}},
	{"delete the last of N replies by 8 people", deleteLastReply(speakers)},
	{"delete the last of N replies by 2 people", deleteLastReply(2)},
	{"delete a sixth author's only reply, after N by 2 of the other 5", func(s *scratch, room domain.Ref, n int) func(*metered) {
		root := s.say(room, "ann", "")
		s.fill(room, 5, 5, under(root))
		s.fill(room, n, 2, under(root))
		last := s.say(room, "ann", root)
		return func(m *metered) { must(m.Delete(ctx, access.Backend(room.Org), room.Room, last)) }
	}},
	{"delete a reply whose author last wrote N replies before", func(s *scratch, room domain.Ref, n int) func(*metered) {
		root := s.say(room, "ann", "")
		s.say(room, "ann", root)
		s.fill(room, n, 2, under(root))
		last := s.say(room, "ann", root)
		return func(m *metered) { must(m.Delete(ctx, access.Backend(room.Org), room.Room, last)) }
	}},
	{"thread page behind N deleted replies", func(s *scratch, room domain.Ref, n int) func(*metered) {
		root := s.say(room, "ann", "")
		s.deleteAll(room, s.fill(room, n+api.DefaultPageLimit, speakers, under(root))[:n])
		return pageOf(room, api.EventQuery{ParentEventID: root})
	}},
	{"timeline page behind N deleted messages", func(s *scratch, room domain.Ref, n int) func(*metered) {
		s.deleteAll(room, s.fill(room, n+api.DefaultPageLimit, speakers, topLevel)[:n])
		return pageOf(room, api.EventQuery{TopLevelOnly: true})
	}},
	{"timeline page from amid N deleted messages, newest first", func(s *scratch, room domain.Ref, n int) func(*metered) {
		s.deleteAll(room, s.fill(room, api.DefaultPageLimit+n, speakers, topLevel)[api.DefaultPageLimit:])
		return pageOf(room, api.EventQuery{TopLevelOnly: true, Order: "desc", BeforeIndex: new(api.Whole(n / 2))})
	}},
	{"list threads, of N", func(s *scratch, room domain.Ref, n int) func(*metered) {
		roots := s.fill(room, n, speakers, topLevel)
		s.fill(room, n, speakers, func(i int) string { return roots[i] })
		return func(m *metered) { must(m.Threads(ctx, access.Backend(room.Org), room.Room, api.PageQuery{})) }
	}},
	{"list bindings, of N", func(s *scratch, room domain.Ref, n int) func(*metered) {
		s.attach(room, "sms", n)
		return func(m *metered) { must(m.Bindings(ctx, access.Backend(room.Org), room.Room, api.PageQuery{})) }
	}},
	{"list rooms, of N", func(s *scratch, _ domain.Ref, n int) func(*metered) {
		s.timedRooms(tenant, n, time.Now(), func(int) int { return 86400 })
		return func(m *metered) { must(m.Rooms(ctx, access.Backend(tenant), api.RoomQuery{})) }
	}},
	{"send and relay, with N members on a socket channel", func(s *scratch, room domain.Ref, n int) func(*metered) {
		s.attach(room, "web", n)
		return sendAndRelay(room)
	}},
	{"send and relay, with N members on SMS", func(s *scratch, room domain.Ref, n int) func(*metered) {
		s.attach(room, "sms", n)
		return sendAndRelay(room)
	}},
	{"send and relay, with N/10 agents in the tenant and one in the room", func(s *scratch, room domain.Ref, n int) func(*metered) {
		for i := range n / 10 {
			must(s.PutChannel(ctx, access.Backend(tenant), fmt.Sprint("assistant-", i), api.ChannelSpec{Type: "ai", Agent: &api.Agent{Provider: api.ProviderEcho}}))
		}
		must(s.Attach(ctx, access.Backend(room.Org), room.Room, api.Attachment{ChannelID: "assistant-0"}))
		s.say(room, "ann", "") // the first send after an attach also reads the agent's channel
		return sendAndRelay(room)
	}},
	{"check a tenant's timers, while another has N due", func(s *scratch, _ domain.Ref, n int) func(*metered) {
		s.timedRooms("other", n, time.Now().Add(-time.Hour), func(int) int { return 60 })
		return func(m *metered) { must(m.CheckAllTimers(ctx, access.Backend(tenant))) }
	}},
	{"erase a room of N messages", func(s *scratch, room domain.Ref, n int) func(*metered) {
		s.fill(room, n, speakers, topLevel)
		check(s.DeleteRoom(ctx, access.Backend(room.Org), room.Room, true))
		return func(m *metered) { expect("rooms erased", must(m.Sweep(ctx, sweep.Options{})).Erased, 1) }
	}},
}

func deleteLastReply(authors int) func(*scratch, domain.Ref, int) func(*metered) {
	return func(s *scratch, room domain.Ref, n int) func(*metered) {
		ids := s.fill(room, n, authors, under(s.say(room, "ann", "")))
		return func(m *metered) { must(m.Delete(ctx, access.Backend(room.Org), room.Room, ids[n-1])) }
	}
}

func (s *scratch) deleteAll(room domain.Ref, ids []string) {
	for _, id := range ids {
		must(s.Delete(ctx, access.Backend(room.Org), room.Room, id))
	}
}

func pageOf(room domain.Ref, q api.EventQuery) func(*metered) {
	return func(m *metered) {
		expect("events in a page", len(must(m.Events(ctx, access.Backend(room.Org), room.Room, q)).Events), api.DefaultPageLimit)
	}
}

func sendAndRelay(room domain.Ref) func(*metered) {
	return func(m *metered) {
		must(m.Send(ctx, access.Backend(room.Org), room.Room, api.Outbound{Message: message("ann", "", prose(usualText))}))
		m.relay()
	}
}

// growth judges by counts, which are exact. The time is of a single call.
func growth() []*report {
	r := newReport("N = 1,000 → 10,000", "store calls", "read units", "ms", "grows")
	for _, c := range suspects {
		small, smallTime := c.measure(1000)
		large, largeTime := c.measure(10_000)
		grows := "no"
		if large.ReadUnits > 1.5*small.ReadUnits {
			grows = "**yes**"
		}
		r.add(c.name, whole(small.Calls())+" → "+whole(large.Calls()), whole(small.ReadUnits)+" → "+whole(large.ReadUnits),
			pair{smallTime, largeTime}.String(), grows)
	}
	return []*report{r}
}

func (c suspect) measure(n int) (tabletest.Usage, time.Duration) {
	s := newStore()
	call, m := c.prepare(s, s.room("room"), n), s.metered(0)
	took := timed(func() { call(m) })
	return m.Take(), took
}
