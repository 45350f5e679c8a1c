package operations_test

import (
	"crypto/sha256"
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/table"
)

// rewrite changes every item, to make it as an earlier release would have stored it.
func (r *rig) rewrite(change func(*table.Item)) {
	require.NoError(r.t, r.engine.Scan(r.ctx, func(item table.Item) error {
		r.tamper(item.Key, change)
		return nil
	}))
}

func (r *rig) route(channel, sender, text, key string) api.Sent {
	m := message(sender, text, "")
	m.ChannelID, m.IdempotencyKey = channel, key
	return ok(r.Inbound(r.ctx, backend, api.Inbound{Message: m}))
}

const (
	oldNumber = "+554187654321"
	newNumber = "+5541987654321"
)

// withOldAddress gives someone a room under an address that is no longer canonical.
func withOldAddress(t *testing.T, test func(*rig, api.Sent)) {
	faulty(t, func(r *rig) {
		r.channel("chat", api.ChannelSpec{Type: "verbatim"})
		first := r.route("chat", oldNumber, "hello", "k")
		r.rewrite(replace(`"verbatim"`, `"whatsapp"`))
		r.room = first.Event.RoomID
		test(r, first)
		r.requireSound()
	})
}

func TestSomeoneWhoseAddressChangedKeepsTheirRoomAndIsOneRecipient(t *testing.T) {
	for _, spelling := range []string{"whatsapp:" + oldNumber, "+55 41 98765-4321"} {
		t.Run(spelling, func(t *testing.T) {
			withOldAddress(t, func(r *rig, first api.Sent) {
				require.True(t, r.route("chat", spelling, "hello", "k").Duplicate)
				require.Len(t, ok(r.Rooms(r.ctx, backend, api.RoomQuery{ChannelID: "chat", ParticipantID: spelling})).Rooms, 1)

				again := r.route("chat", spelling, "again", "")
				require.Equal(t, r.room, again.Event.RoomID)
				require.Empty(t, r.recipients(), "no echo to the old address")
				require.Equal(t, r.room, r.route("chat", "5541987654321@c.us", "by any spelling", "").Event.RoomID)

				ok(r.Edit(r.ctx, backend, r.room, first.Event.ID, api.Edit{Content: api.Text("edited")}))
				require.Empty(t, r.recipients())
				r.tell("an answer")
				require.Equal(t, []string{newNumber}, r.recipients())
			})
		})
	}
}

func TestAnOldSpellingThatCannotBeGuessedIsStillOnePersonInItsRoom(t *testing.T) {
	faulty(t, func(r *rig) {
		r.channel("mail", api.ChannelSpec{Type: "verbatim"})
		r.room = r.route("mail", "mailto:ann@example.com", "hello", "").Event.RoomID
		r.rewrite(replace(`"verbatim"`, `"email"`))
		ok(r.try(api.Message{ChannelID: "mail", SenderID: new("ann@example.com"), Content: api.Text("again")}))
		require.Empty(t, r.recipients())
		r.tell("an answer")
		require.Equal(t, []string{"ann@example.com"}, r.recipients())
	})
}

func TestAnOldAddressCanBeDetachedByEitherSpelling(t *testing.T) {
	withOldAddress(t, func(r *rig, _ api.Sent) {
		require.NoError(t, r.Detach(r.ctx, backend, r.room, "chat", new(newNumber)))
		require.True(t, r.route("chat", oldNumber, "again", "").RoomCreated)
	})
}

func TestAnOldRoomIsInCompanyOnlyIfASecondAddressWroteItsWayIn(t *testing.T) {
	for _, wrote := range []bool{true, false} {
		t.Run(fmt.Sprint("wrote=", wrote), func(t *testing.T) {
			faulty(t, func(r *rig) {
				r.channel("mail", api.ChannelSpec{Type: "email"})
				room := r.route("mail", "ann@example.com", "hello", "").Event.RoomID
				carl := api.Message{ChannelID: "mail", SenderID: new("carl@example.com"), Content: api.Text("copied in")}
				if wrote {
					ok(r.Inbound(r.ctx, backend, api.Inbound{Message: carl, RoomID: &room}))
				}
				ok(r.Attach(r.ctx, backend, room, api.Attachment{ChannelID: "mail", ParticipantID: carl.SenderID}))
				r.rewrite(asFirstRelease)

				require.Equal(t, wrote, r.route("mail", "carl@example.com", "private", "").RoomCreated)
				require.Equal(t, wrote, r.route("mail", "ann@example.com", "private", "").RoomCreated)
			})
		})
	}
}

// asFirstRelease rewrites a head as the first release stored it.
func asFirstRelease(item *table.Item) {
	replace(`,"(co|occ|spoke)":\w+`, "")(item)
	var head struct {
		Bridged []string `json:"bridged"`
	}
	if item.SK == "H" && json.Unmarshal(item.Data, &head) == nil {
		var mask uint64
		for _, channel := range head.Bridged {
			sum := sha256.Sum256([]byte(channel))
			mask |= 1<<(sum[0]%64) | 1<<(sum[1]%64) | 1<<(sum[2]%64)
		}
		replace(`"bridges":\d+,"bridged":\[.*?\]`, fmt.Sprint(`"bridges":`, mask))(item)
	}
	item.Format = 1
}

func TestAnOldRoomKeepsItsRecipientsAndItsCrowdCostsNothingOnceItIsUpgraded(t *testing.T) {
	metered(t, func(r *rig) {
		members := r.attachMany("sms", "+1202555014", 2)
		r.attachMany("web", "visitor", 100)
		r.rewrite(asFirstRelease)
		itemsRead := func(send func()) int {
			r.stream()
			send()
			return r.cost(func() { require.ElementsMatch(t, members, r.recipients()) }).ItemsRead
		}
		require.Greater(t, itemsRead(func() { r.tell("an outbound message upgrades nothing") }), 100)
		r.requireSound()
		require.Less(t, itemsRead(func() { r.say("visitor0", "an inbound one does", "") }), 10)
		r.requireSound()
	})
}

func TestAnOldRouteIntoAStrangersRoomIsDropped(t *testing.T) {
	faulty(t, func(r *rig) {
		const ann, carl = "+12025550101", "+12025550102"
		r.room = r.route("sms", ann, "hello", "").Event.RoomID
		ok(r.try(api.Message{ChannelID: "sms", SenderID: new(carl), Content: api.Text("wrong room")}))
		ok(r.Attach(r.ctx, backend, r.room, api.Attachment{ChannelID: "sms", ParticipantID: new(carl)})) // for the route that writing once left
		r.rewrite(asFirstRelease)

		require.Equal(t, r.room, r.route("sms", ann, "again", "").Event.RoomID)
		require.True(t, r.route("sms", carl, "private", "").RoomCreated)
		r.requireSound()
	})
}

func TestAnOldRoomKeepsThoseWhoBelongAndNobodyElse(t *testing.T) {
	const carl = "carl@example.com"
	attach := func(r *rig, address string) {
		ok(r.Attach(r.ctx, backend, r.room, api.Attachment{ChannelID: "mail", ParticipantID: &address}))
	}
	write := func(r *rig, address string) {
		ok(r.try(api.Message{ChannelID: "mail", SenderID: &address, Content: api.Text("hello")}))
	}
	for name, c := range map[string]struct {
		before, after func(*rig)
		stays         bool
	}{
		"he wrote into a web visitor's room": {before: func(r *rig) { r.say("ann", "hi", ""); write(r, carl) }},
		"he wrote into the room of someone who has left since": {
			before: func(r *rig) { write(r, "ann@example.com"); write(r, carl) },
			after:  func(r *rig) { require.NoError(r.t, r.Detach(r.ctx, backend, r.room, "mail", new("ann@example.com"))) },
		},
		"he was attached while the room was paused": {stays: true, before: func(r *rig) {
			write(r, "ann@example.com")
			ok(r.SetTimers(r.ctx, backend, r.room, api.Timers{InactiveAfterSeconds: api.Seconds(1), ResumeOnMessage: true}))
			time.Sleep(2 * time.Second)
			r.sweep()
			attach(r, carl)
			time.Sleep(time.Hour)
			write(r, carl)
		}},
		"he was attached just before he wrote": {stays: true, before: func(r *rig) {
			write(r, "ann@example.com")
			attach(r, carl)
			time.Sleep(time.Millisecond)
			write(r, carl)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			faulty(t, func(r *rig) {
				r.channel("mail", api.ChannelSpec{Type: "email"})
				c.before(r)
				attach(r, carl) // for the route that writing once left
				if r.rewrite(asFirstRelease); c.after != nil {
					c.after(r)
				}
				require.Equal(t, !c.stays, r.route("mail", carl, "private", "").RoomCreated)
			})
		})
	}
}

func TestAFormerAddressesOpenRoomComesBeforeANewOne(t *testing.T) {
	withOldAddress(t, func(r *rig, first api.Sent) {
		other := r.create("other", api.NewRoom{})
		ok(r.Attach(r.ctx, backend, other, api.Attachment{ChannelID: "chat", ParticipantID: new(newNumber)}))
		ok(r.Close(r.ctx, backend, other))
		for range 2 {
			require.Equal(t, first.Event.RoomID, r.route("chat", oldNumber, "again", "").Event.RoomID)
		}
	})
}

func TestAPausedCurrentRoomDoesNotGiveWayToAFormerAddresses(t *testing.T) {
	withOldAddress(t, func(r *rig, _ api.Sent) {
		other := r.create("other", api.NewRoom{})
		ok(r.Attach(r.ctx, backend, other, api.Attachment{ChannelID: "chat", ParticipantID: new(newNumber)}))
		ok(r.SetTimers(r.ctx, backend, other, api.Timers{InactiveAfterSeconds: api.Seconds(1)}))
		time.Sleep(2 * time.Second)
		r.sweep()
		sent := r.route("chat", oldNumber, "again", "")
		require.True(r.t, sent.RoomCreated)
		require.Len(r.t, sent.Warnings, 1)
		require.Equal(r.t, api.WarnPreviousRoomPaused, sent.Warnings[0].Code)
	})
}

// crowdOldRoom gives the room as many routes to drop as an upgrade looks at.
func crowdOldRoom(r *rig) {
	r.channel("mail", api.ChannelSpec{Type: "email"})
	for i := range 80 {
		address := fmt.Sprintf("p%d@example.com", i)
		ok(r.try(api.Message{ChannelID: "mail", SenderID: &address, Content: api.Text("hello")}))
		ok(r.Attach(r.ctx, backend, r.room, api.Attachment{ChannelID: "mail", ParticipantID: &address}))
	}
	r.rewrite(asFirstRelease)
}

func TestADetachWithManySocketsFitsBesideAnUpgrade(t *testing.T) {
	faulty(t, func(r *rig) {
		for i := range 20 {
			ticket := ok(r.IssueTicket(r.ctx, backend, r.room, api.TicketRequest{ChannelID: "web", ParticipantID: "eve"}, ""))
			require.NoError(t, r.Connect(r.ctx, strings.TrimPrefix(ticket.URL, "?ticket="), fmt.Sprint("c", i)))
		}
		crowdOldRoom(r)
		require.NoError(t, r.Detach(r.ctx, backend, r.room, "web", new("eve")))
	})
}

func TestAnOldPausedRoomGetsAnAnswerOnlyIfItAsked(t *testing.T) {
	for _, asked := range []bool{true, false} {
		t.Run(fmt.Sprint("asked=", asked), func(t *testing.T) {
			faulty(t, func(r *rig) {
				r.room = r.route("sms", "+12025550101", "hello", "").Event.RoomID
				r.tell("before the pause")
				ok(r.SetTimers(r.ctx, backend, r.room, api.Timers{InactiveAfterSeconds: api.Seconds(1)}))
				time.Sleep(2 * time.Second)
				if r.sweep(); asked {
					r.tell("what is your zip?")
				}
				r.rewrite(asFirstRelease)
				require.Equal(t, !asked, r.route("sms", "+12025550101", "20001", "").RoomCreated)
			})
		})
	}
}

func TestAFormerAddressesRoomNeverDisplacesTheCurrentOne(t *testing.T) {
	withOldAddress(t, func(r *rig, _ api.Sent) {
		current := r.create("current", api.NewRoom{})
		ok(r.Attach(r.ctx, backend, current, api.Attachment{ChannelID: "chat", ParticipantID: new(newNumber)}))
		ok(r.try(api.Message{ChannelID: "chat", SenderID: new(oldNumber), Content: api.Text("in the old room")}))
		require.Equal(t, "current", r.route("chat", oldNumber, "routed", "").Event.RoomID)
	})
}

func TestAnOldEditShowsNoRawPayload(t *testing.T) {
	faulty(t, func(r *rig) {
		id := r.say("ann", "hello", "")
		ok(r.Edit(r.ctx, backend, r.room, id, api.Edit{Content: api.Text("edited")}))
		r.tamper(r.find(` T#0+$`), replace(`"body":\{"c"`, `"body":{"r":"card 4111","c"`))
		require.Equal(t, "null", string(ok(r.Event(r.ctx, backend, r.room, id)).Source.RawPayload))
	})
}

func TestDeletingAnOldTombstoneAgainErasesItsSendersName(t *testing.T) {
	faulty(t, func(r *rig) {
		id := r.say("ann", "hello", "")
		ok(r.Delete(r.ctx, backend, r.room, id))
		r.tamper(r.find(` T#0+$`), replace(`"who":"ann"`, `"who":"ann","as":"Ann Example"`))
		ok(r.Delete(r.ctx, backend, r.room, id))
		require.Equal(t, "ann", *ok(r.Event(r.ctx, backend, r.room, id)).Source.SenderID)
		require.Len(t, r.read(api.EventQuery{}), 2)
	})
}

func TestAnUpgradeThatMissesAHalfVisibleAttachLosesNoRecipient(t *testing.T) {
	metered(t, func(r *rig) {
		r.channel("push", api.ChannelSpec{Type: "push"})
		members := append(r.attachMany("sms", "+1202555014", 1), r.attachMany("push", "device", 1)...)
		r.rewrite(asFirstRelease)
		key := r.find(` B#push#`)
		restore := r.tamper(key, func(*table.Item) {})
		r.drop(key)
		r.say("ann", "upgrades the room", "")
		restore()
		r.tell("hello")
		require.ElementsMatch(t, members, r.recipients())
	})
}
