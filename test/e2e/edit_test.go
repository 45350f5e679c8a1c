package e2e_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
)

func TestAnEditReplacesTheContentAndDropsTheRawPayload(t *testing.T) {
	p := start(t)
	r := p.newRoom("r")
	root := r.say("ann", "root")
	reply := r.say("bob", "the-old-words", under(root.ID), metadata(`{"a":1}`), payload(`{"Body":"the-old-words"}`))
	summary := r.summary(root)
	now := p.Advance(time.Minute)

	edited := r.edit(reply, "the new words")

	reply.Content, reply.EditedAt = api.Text("the new words"), &api.Time{Time: now}
	reply.Version, reply.Source.RawPayload = 1, []byte("null")
	require.Equal(t, reply, edited)
	require.Equal(t, []api.Event{reply}, r.thread(root))
	require.Equal(t, summary, r.summary(root))
	require.Equal(t, summary, r.edit(root, "root, edited").Thread)
	require.Equal(t, []string{"root, edited"}, lines(r.timeline()))
	require.Equal(t, []string{"root, edited", "the new words", "(edit)", "(edit)"}, lines(r.log()))
	require.False(t, p.stores("the-old-words"))
	announced := p.announced(api.BusMessageEdited, reply)
	require.Equal(t, "the new words", announced.Event.Content.Text())
	require.EqualValues(t, 2, announced.Index)
}

func TestOnlyALivingMessageCanBeEdited(t *testing.T) {
	p := start(t)
	r := p.timedRoom("r", pauseAfter(0))
	gone, kept := r.post("gone"), r.post("kept")
	p.after(tick)
	r.delete(gone)
	r.edit(kept, "edited while paused")

	p.writesNothing(func() {
		p.refused(api.EventNotFound)(p.api.EditEvent(p.ctx, r.id, gone.ID, api.Text("back")))
		for _, entry := range r.log()[2:] {
			p.refused(api.InvalidRequest)(p.api.EditEvent(p.ctx, r.id, entry.ID, api.Text("forged")))
			p.refused(api.InvalidRequest)(p.api.DeleteEvent(p.ctx, r.id, entry.ID))
		}
	})
	require.Equal(t, []string{"(tombstone)", "edited while paused", "room_paused_by_timer", "(delete)", "(edit)"}, lines(r.log()))
}

func TestADeleteErasesTheWordsAtAnySizeAndAnyStatus(t *testing.T) {
	p := start(t)
	r := p.newRoom("r")
	long := strings.Repeat("secret ", 5000)
	small := r.say("ann", "secret", metadata(`{"a": "secret"}`), payload(`["secret"]`), keyed("k"))
	big, grown, shrunk := r.say("ann", long), r.edit(r.say("ann", "secret"), long), r.edit(r.say("ann", long), "secret")
	require.True(t, p.stores("secret"))
	now := p.Advance(time.Minute)

	tombstone := r.delete(small)
	r.delete(big)
	r.close()
	r.delete(grown)
	r.archive()
	r.delete(shrunk)

	require.False(t, p.stores("secret"))
	require.Nil(t, tombstone.Content)
	sameTime(t, now, tombstone.DeletedAt)
	require.JSONEq(t, `{}`, string(tombstone.Metadata))
	require.Equal(t, []string{"room_closed", "room_archived"}, lines(r.timeline()))
	p.Advance(time.Minute)
	p.writesNothing(func() {
		require.Equal(t, tombstone, r.event(small.ID))
		require.Equal(t, tombstone, r.delete(small))
		require.Equal(t, tombstone, r.say("ann", "secret", keyed("k")), "a resend does not bring it back")
	})
	require.Nil(t, p.announced(api.BusMessageDeleted, small).Event.Content)
}

func TestAReplyDeletedTwiceIsCountedOffOnce(t *testing.T) {
	p := start(t)
	r := p.newRoom("r")
	root := r.post("root")
	replies := r.fill("reply", 3, under(root.ID))

	atOnce(t, 2, func(int) (api.Event, error) { return p.api.DeleteEvent(p.ctx, r.id, replies[1].ID) })
	r.delete(replies[1])

	require.EqualValues(t, 2, r.summary(root).ReplyCount)
	require.Equal(t, []string{"reply0", "reply2"}, lines(r.thread(root)))
	require.Equal(t, []string{"root", "reply0", "(tombstone)", "reply2", "(delete)"}, lines(r.log()))
}

func TestADeletedRootIsATombstoneForAsLongAsItHasReplies(t *testing.T) {
	p := start(t)
	r := p.newRoom("r")
	root := r.post("root")
	replies := r.fill("reply", 2, under(root.ID))

	r.delete(root)
	require.Equal(t, []string{"(tombstone)"}, lines(r.timeline()))
	require.Equal(t, []string{"(tombstone)"}, lines(r.threads()))
	require.Equal(t, replies, r.thread(root))
	require.EqualValues(t, 2, r.summary(root).ReplyCount)

	replies = append(replies, r.post("one more", under(root.ID)))
	require.EqualValues(t, 3, r.summary(root).ReplyCount)

	for _, reply := range replies {
		r.delete(reply)
	}
	require.Empty(t, r.timeline())
	require.Empty(t, r.threads())

	r.post("late", under(replies[0].ID))
	require.Equal(t, []string{"(tombstone)"}, lines(r.timeline()), "a late reply is not lost from view")
	require.EqualValues(t, 1, r.summary(root).ReplyCount)
}

func TestDeletingTheLastReplyFallsBackToTheOneBefore(t *testing.T) {
	p := start(t)
	r := p.newRoom("r")
	root := r.post("root")
	a := r.say("ann", "A", under(root.ID))
	p.Advance(time.Minute)
	b := r.say("bob", "words-of-B", under(root.ID))

	r.delete(b)
	require.Equal(t, &api.Summary{
		RootEventID: root.ID, ReplyCount: 1, LastReplyAt: a.CreatedAt, LastReplyID: a.ID, RecentParticipants: []string{"ann"},
	}, r.summary(root))
	require.False(t, p.stores("words-of-B"))

	r.delete(a)
	require.Nil(t, r.summary(root))
	require.Empty(t, r.threads())
	require.Equal(t, []string{"root"}, lines(r.timeline()))
}

func TestPagesSkipDeletedMessagesAndStillKnowWhetherThereAreMore(t *testing.T) {
	p := start(t)
	r := p.newRoom("r")
	root := r.post("root")
	replies := r.fill("m", 8, under(root.ID), alsoToRoom)
	for _, i := range []int{0, 2, 3, 4, 6, 7} {
		r.delete(replies[i])
	}

	for _, view := range []api.EventQuery{{ParentEventID: root.ID}, {TopLevelOnly: true, AfterIndex: whole(0)}} {
		for order, want := range map[string][]string{"asc": {"m1", "m5"}, "desc": {"m5", "m1"}} {
			for limit := 1; limit <= 2; limit++ {
				view.Order, view.Limit = order, whole(int64(limit))
				page := r.page(view)
				require.Equal(t, want[:limit], lines(page.Events))
				require.Equal(t, limit == 1, page.HasMore)
			}
		}
	}
}

func TestADeleteErasesTheSendersNameAndTheProvidersReference(t *testing.T) {
	p := start(t)
	p.channel("mail", "email")
	sent := p.route("mail", "Greta Example <greta@example.com>", "hello", func(m *api.Message) { m.ThreadID = new("<message-id-7@example.com>") })

	tombstone := p.roomOf(sent).delete(sent.Event)

	require.Equal(t, "greta@example.com", *tombstone.Source.SenderID)
	require.Nil(t, tombstone.ChannelData.ThreadID)
	require.False(t, p.stores("Greta"))
	require.False(t, p.stores("message-id-7"))
}

func TestAnEditOfAnotherVersionIsRefused(t *testing.T) {
	p := start(t)
	r := p.newRoom("r")
	e := r.say("ann", "first")
	require.EqualValues(t, 1, must(p.api.EditEventIfVersion(p.ctx, r.id, e.ID, api.Text("second"), 0))(t).Version)

	p.writesNothing(func() {
		p.refused(api.VersionConflict)(p.api.EditEventIfVersion(p.ctx, r.id, e.ID, api.Text("stale"), 0))
	})
	p.Join("r", "web", "ann").Call(`{"action":"edit","event_id":"`+e.ID+`","content":{"body":"stale"},"if_version":0}`).Problem(409, api.VersionConflict)
	require.EqualValues(t, 2, r.edit(e, "third").Version)
}
