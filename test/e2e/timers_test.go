package e2e_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/testkit"
)

func transition(status api.Status, at time.Time) *api.Transition {
	return &api.Transition{Status: status, At: api.Time{Time: at}}
}

func TestAnIdleRoomPausesThenClosesAndThePauseIsNotActivity(t *testing.T) {
	p := start(t)
	r := p.timedRoom("support-123", pauseThenClose(300, 3600))
	began := p.now()
	require.Equal(t, transition(api.Paused, began.Add(300*time.Second)), r.state().NextTransition)

	p.after(301 * time.Second)
	paused := r.state()
	require.Equal(t, api.Paused, paused.Status)
	require.Nil(t, paused.ClosedAt)
	sameTime(t, began, paused.Timers.LastActivityAt)
	require.Equal(t, transition(api.Closed, began.Add(time.Hour)), paused.NextTransition)

	p.after(3300 * time.Second)
	closed := r.state()
	require.Equal(t, api.Closed, closed.Status)
	sameTime(t, began.Add(3601*time.Second), closed.ClosedAt)
	require.Nil(t, closed.NextTransition)

	require.Equal(t, []string{"room_paused_by_timer", "room_closed_by_timer"}, lines(r.timeline()))
	require.Equal(t, []string{"room.paused timer", "room.closed timer"}, r.hooks())
	require.Equal(t, paused, r.hook(api.BusRoomPaused).Room)
	require.Equal(t, closed, r.hook(api.BusRoomClosed).Room)
}

func TestATimerFiresOnlyWhenIdleTimeIsStrictlyGreater(t *testing.T) {
	p := start(t)
	instant, r := p.timedRoom("instant", closeAfter(0)), p.timedRoom("nobody-speaks", pauseThenClose(10, 20))
	p.after(0)
	instant.is(api.Active)
	p.after(tick)
	instant.is(api.Closed)

	p.after(10*time.Second - tick)
	r.is(api.Active)
	p.after(tick)
	r.is(api.Paused)
	p.after(10*time.Second - tick)
	r.is(api.Paused)
	p.after(tick)
	r.is(api.Closed)
}

func TestARoomPastBothThresholdsClosesWithNoPause(t *testing.T) {
	p := start(t)
	rooms := []room{p.timedRoom("usual", pauseThenClose(10, 20)), p.timedRoom("equal", pauseThenClose(20, 20)), p.timedRoom("inverted", pauseThenClose(30, 20))}
	for _, r := range rooms[1:] {
		require.Equal(t, transition(api.Closed, p.now().Add(20*time.Second)), r.state().NextTransition)
	}

	p.after(21 * time.Second)

	for _, r := range rooms {
		require.Equal(t, []string{"room_closed_by_timer"}, lines(r.log()))
		require.Equal(t, []string{"room.closed timer"}, r.hooks())
	}
}

func TestATimerThatIsNullNeverFires(t *testing.T) {
	p := start(t)
	bare, pausing, cleared := p.newRoom("bare"), p.timedRoom("pausing", pauseAfter(1)), p.timedRoom("cleared", closeAfter(1))
	cleared.setTimers(api.Timers{})
	require.Nil(t, bare.state().Timers.LastActivityAt)
	hello := bare.say("ann", "hello")
	require.Equal(t, &hello.CreatedAt, bare.state().Timers.LastActivityAt)

	p.after(11 * 365 * 24 * time.Hour)

	bare.is(api.Active)
	cleared.is(api.Active)
	pausing.is(api.Paused)
	require.Nil(t, pausing.state().NextTransition)
}

func TestEveryStoredMessageRefreshesTheClock(t *testing.T) {
	p := start(t)
	r := p.timedRoom("r", closeAfter(60))
	root := r.say("ann", "root")
	for _, speak := range []func(){
		func() { r.say("ann", "inbound") },
		func() { r.post("outbound") },
		func() { r.post("reply", under(root.ID)) },
		func() { r.fill("batched", 2) },
		func() { p.route("web", "ann", "routed") },
	} {
		p.after(60 * time.Second)
		speak()
		require.Equal(t, transition(api.Closed, p.now().Add(time.Minute)), r.state().NextTransition)
	}
	p.after(time.Minute + tick)
	r.is(api.Closed)
}

func TestNothingElseRefreshesTheClock(t *testing.T) {
	p := start(t)
	r := p.timedRoom("r", closeAfter(60))
	first, second := r.say("ann", "first", keyed("k")), r.say("ann", "second")
	p.Advance(59 * time.Second)

	r.say("ann", "first", keyed("k"))
	r.log()
	r.attach("web", "bob")
	r.detach("web", "bob")
	r.join("cy").Call(`{"action": "ping"}`)
	r.edit(first, "edited")
	r.delete(second)
	r.resume()
	must(p.api.PatchRoom(p.ctx, r.id, api.RoomPatch{Metadata: []byte(`{"a": 1}`)}))(t)

	require.Equal(t, &first.CreatedAt, r.state().Timers.LastActivityAt)
	p.after(time.Second + tick)
	r.is(api.Closed)
}

func TestStatusChangesOnlyInASweepOrACheckSoALateMessageWins(t *testing.T) {
	p := start(t)
	saved, checked := p.timedRoom("saved", closeAfter(60)), p.timedRoom("checked", closeAfter(60))
	saved.attach("web", "ann")
	p.Advance(time.Hour)
	checked.is(api.Active)

	require.Equal(t, saved.id, p.route("web", "ann", "just in time").Event.RoomID)

	require.Equal(t, api.Closed, must(p.api.CheckTimers(p.ctx, checked.id))(t).Status)
	require.Equal(t, []string{"room.closed timer"}, checked.hooks())
	require.Equal(t, api.Active, must(p.api.CheckTimers(p.ctx, saved.id))(t).Status)
	p.after(0)
	saved.is(api.Active)
}

func TestPutReplacesTimersAndPatchChangesOnlyWhatItNames(t *testing.T) {
	p := start(t)
	began := &api.Time{Time: p.now()}
	r := p.timedRoom("r", api.Timers{InactiveAfterSeconds: whole(300), ClosedAfterSeconds: whole(3600), ResumeOnMessage: true, ResetBy: "inbound"})
	p.Advance(time.Minute)

	patched := must(p.api.PatchTimers(p.ctx, r.id, api.TimersPatch{InactiveAfterSeconds: api.Remove[api.Whole](), WarnBeforeCloseSeconds: api.Set[api.Whole](5)}))(t)
	require.Equal(t, api.Timers{
		ClosedAfterSeconds: whole(3600), WarnBeforeCloseSeconds: whole(5), ResumeOnMessage: true, ResetBy: "inbound", LastActivityAt: began,
	}, patched.Timers)

	require.Equal(t, api.Timers{ClosedAfterSeconds: whole(7200), ResetBy: "any", LastActivityAt: began}, r.setTimers(closeAfter(7200)).Timers)
	require.Empty(t, r.log())
}

func TestChangingAThresholdMovesTheDeadlineEitherWay(t *testing.T) {
	p := start(t)
	longer, shorter := p.timedRoom("longer", closeAfter(60)), p.timedRoom("shorter", closeAfter(3600))
	p.Advance(30 * time.Second)
	longer.setTimers(closeAfter(120))
	require.Equal(t, api.Active, shorter.setTimers(closeAfter(10)).Status)

	p.after(0)
	shorter.is(api.Closed)
	p.after(90 * time.Second)
	longer.is(api.Active)
	p.after(tick)
	longer.is(api.Closed)
}

func TestGivingTimersStartsTheClockUnlessItIsGivenToo(t *testing.T) {
	p := start(t)
	r := p.newRoom("r")
	now := p.Advance(time.Hour)
	sameTime(t, now, r.setTimers(closeAfter(60)).Timers.LastActivityAt)

	timers := closeAfter(60)
	timers.LastActivityAt = &api.Time{Time: now.Add(5*time.Minute + tick)}
	p.refused(api.InvalidRequest)(p.api.SetTimers(p.ctx, r.id, timers))
	timers.LastActivityAt = &api.Time{Time: now.Add(5 * time.Minute)}
	require.Equal(t, transition(api.Closed, now.Add(6*time.Minute)), r.setTimers(timers).NextTransition)

	body := p.Do("PATCH", "/v1/rooms/r/timers", `{"last_activity_at": "2020-01-01T05:30:00.5+05:30"}`).Is(http.StatusOK).Body
	require.Contains(t, body, `"2020-01-01T00:00:00.500000Z"`)
	p.after(0)
	r.is(api.Closed)
}

func TestAMessageBringsBackAClockThatWasSetAhead(t *testing.T) {
	p := start(t)
	timers := closeAfter(60)
	timers.LastActivityAt = &api.Time{Time: p.now().Add(5 * time.Minute)}
	r := p.timedRoom("r", timers)

	r.say("ann", "hello")

	p.after(time.Minute + tick)
	r.is(api.Closed)
}

func TestAResumedRoomHasAFullNewWindow(t *testing.T) {
	p := start(t)
	r := p.timedRoom("r", pauseThenClose(300, 3600))
	p.after(time.Hour)

	resumed := r.resume()

	require.Equal(t, api.Active, resumed.Status)
	require.Equal(t, resumed, r.hook(api.BusRoomResumed).Room)
	p.after(300 * time.Second)
	p.writesNothing(func() { require.Equal(t, api.Active, r.resume().Status) })
	p.after(tick)
	require.Equal(t, []string{"room_paused_by_timer", "room_resumed", "room_paused_by_timer"}, lines(r.log()))
	require.Equal(t, []string{"room.paused timer", "room.resumed manual", "room.paused timer"}, r.hooks())
}

func TestResumingCanKeepTheIdleClock(t *testing.T) {
	p := start(t)
	r := p.timedRoom("r", pauseAfter(300))
	began := p.now()
	p.after(301 * time.Second)

	resumed := must(p.api.ResumeRoom(p.ctx, r.id, api.Resume{KeepIdleClock: true}))(t)

	require.Equal(t, api.Active, resumed.Status)
	sameTime(t, began, resumed.Timers.LastActivityAt)
	p.after(0)
	r.is(api.Paused)
}

func TestAPausedRoomTakesNamedMessagesWithoutResuming(t *testing.T) {
	p := start(t)
	r := p.timedRoom("r", pauseThenClose(10, 60))
	p.after(50 * time.Second)

	r.say("ann", "still here")

	p.after(time.Minute)
	r.is(api.Paused)
	p.after(tick)
	require.Equal(t, []string{"room_paused_by_timer", "still here", "room_closed_by_timer"}, lines(r.log()))
}

func TestResumeOnMessageResumesForInboundMessagesOnly(t *testing.T) {
	p := start(t)
	r := p.timedRoom("r", api.Timers{InactiveAfterSeconds: whole(10), ResumeOnMessage: true})
	r.say("ann", "first", keyed("k"))
	p.after(11 * time.Second)

	r.post("outbound")
	r.say("ann", "first", keyed("k"))
	r.is(api.Paused)

	routed := p.route("web", "ann", "routed")
	require.False(t, routed.RoomCreated)
	require.Empty(t, routed.Warnings)
	r.is(api.Active)

	p.after(11 * time.Second)
	r.say("bob", "named")
	r.is(api.Active)

	require.Equal(t, []string{
		"first", "room_paused_by_timer", "outbound", "room_resumed", "routed", "room_paused_by_timer", "room_resumed", "named",
	}, lines(r.log()))
	require.Equal(t, []string{"room.paused timer", "room.resumed message", "room.paused timer", "room.resumed message"}, r.hooks())
}

func TestWithResetByInboundABotsNudgeKeepsNothingOpen(t *testing.T) {
	p := start(t)
	timers := api.Timers{ClosedAfterSeconds: whole(60), ResetBy: api.ResetByInbound}
	nudged, answered := p.timedRoom("nudged", timers), p.timedRoom("answered", timers)
	p.after(50 * time.Second)

	nudged.post("Are you there?")
	answered.say("ann", "Yes")

	p.after(10 * time.Second)
	nudged.is(api.Active)
	p.after(tick)
	nudged.is(api.Closed)
	answered.is(api.Active)
}

func TestCheckingAllTimersReportsOnlyWhatItChanged(t *testing.T) {
	p := start(t)
	pausing, closing := p.timedRoom("pausing", pauseAfter(10)), p.timedRoom("closing", closeAfter(10))
	busy := p.timedRoom("busy", closeAfter(10))
	p.timedRoom("later", closeAfter(100))
	p.timedRoom("warned", api.Timers{ClosedAfterSeconds: whole(20), WarnBeforeCloseSeconds: whole(15)})
	p.Advance(11 * time.Second)
	busy.say("ann", "hello")

	check := must(p.api.CheckAllTimers(p.ctx))(t)

	require.False(t, check.HasMore)
	require.ElementsMatch(t, []api.Room{pausing.state(), closing.state()}, check.Transitioned)
	require.Equal(t, []string{"room.closed timer"}, closing.hooks())
	require.JSONEq(t, `{"transitioned": [], "has_more": false}`, p.Do("POST", "/v1/check-timers", "").Is(http.StatusOK).Body)
}

func TestOverlappingChecksStoreAndReportEachTransitionOnce(t *testing.T) {
	p := start(t)
	ids := numbered("r", 8)
	for _, id := range ids {
		p.timedRoom(id, pauseThenClose(10, 20))
	}

	p.Advance(11 * time.Second)
	checks := atOnce(t, 2, func(int) (api.TimerCheck, error) { return p.api.CheckAllTimers(p.ctx) })
	require.ElementsMatch(t, ids, each(slices.Concat(checks[0].Transitioned, checks[1].Transitioned), func(r api.Room) string { return r.ID }))

	p.Advance(10 * time.Second)
	atOnce(t, 2, func(int) (any, error) { return nil, p.api.Sweep(p.ctx) })
	for _, id := range ids {
		r := room{p, id}
		require.Equal(t, []string{"room_paused_by_timer", "room_closed_by_timer"}, lines(r.log()))
		require.Equal(t, []string{"room.paused timer", "room.closed timer"}, r.hooks())
	}
}

func TestEveryDueRoomMovesHoweverManyOlderOnesHaveNoTimers(t *testing.T) {
	p := start(t)
	older, due := numbered("older", 150), numbered("due", 150)
	if onEndpoint() || testing.Short() { // moto's commits slow down as its table grows
		older, due = older[:30], due[:30]
	}
	for _, id := range older {
		p.newRoom(id)
	}
	for _, id := range due {
		p.timedRoom(id, pauseThenClose(10, 20))
	}

	p.Advance(11 * time.Second)
	require.Equal(t, len(due), p.Sweep().Transitions)
	require.Equal(t, reversed(due), p.roomIDs(api.RoomQuery{Status: api.Paused}))

	p.Advance(10 * time.Second)
	var closed []api.Room
	for more := true; more; {
		check := must(p.api.CheckAllTimers(p.ctx))(t)
		closed, more = append(closed, check.Transitioned...), check.HasMore
	}
	require.ElementsMatch(t, due, each(closed, func(r api.Room) string { return r.ID }))
	require.Len(t, p.Bus(api.BusRoomClosed), len(due))
}

func TestInRealTimeTheServerSweepsByItself(t *testing.T) {
	p := startWith(t, testkit.Options{RealClock: true})
	r := p.timedRoom("r", closeAfter(0))

	p.until(func() bool { return len(p.consumer.got(api.BusRoomClosed)) > 0 })

	r.is(api.Closed)
}
