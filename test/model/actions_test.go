package model

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/access"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/sweep"
	"github.com/threadroom/threadroom/internal/table/tabletest"
)

type action struct {
	name   string
	weight int
	run    func(*rapid.T)
}

func (m *machine) actions() []action {
	return []action{
		{"channel", 2, m.changeChannel},
		{"create room", 3, func(t *rapid.T) { m.createRoom(t, m.drawTenant(t), pick(t, "room", m.roomIDs...)) }},
		{"change room", 8, m.changeRoom},
		{"end room", 2, m.endRoom},
		{"attach", 6, m.attach},
		{"detach", 2, m.detach},
		{"advance", 6, m.advance},
		{"sweep", 4, m.sweep},
		{"check timers", 1, m.checkTimers},
		{"send", 24, m.sendNew},
		{"resend", 6, m.resend},
		{"repeat a text", 1, m.repeatText},
		{"batch", 4, m.batch},
		{"edit", 3, m.edit},
		{"delete", 12, m.delete},
		{"purge", 2, m.purge},
		{"events", 12, m.readEvents},
		{"event", 2, m.readEvent},
		{"summaries", 2, m.readSummaries},
		{"threads", 2, m.listThreads},
		{"rooms", 3, m.listRooms},
		{"bindings", 1, m.listBindings},
		{"channels", 1, m.listChannels},
		{"lag", 6, m.lag},
	}
}

// lag decides whether the index entries of the coming writes appear. Switching
// back and forth leaves holes and stale entries, without a clock.
func (m *machine) lag(t *rapid.T) {
	lag := pick(t, "lag", 100*365*24*time.Hour, 0)
	m.faulty.Set(tabletest.Faults{IndexLag: lag})
	m.stale = m.stale || lag > 0
}

func (m *machine) catchUp(*rapid.T) {
	m.faulty.Set(tabletest.Faults{})
	m.faulty.Settle()
	m.stale = false
}

func (m *machine) advance(t *rapid.T) {
	m.now = m.now.Add(pick(t, "by", 10*time.Second, time.Microsecond, time.Minute, time.Second, 5*time.Minute))
	// An agent's hour is counted to the minute, so its very end is left out.
	if m.now.Sub(m.jumpedAt) > 50*time.Minute {
		m.now = m.now.Add(2 * time.Hour)
		m.jumpedAt = m.now
	}
}

func (m *machine) putChannel(t *rapid.T, tn *tenant, id string) {
	tn.channels[id] = drawChannel(t, id)
	got, gotErr := m.svc.PutChannel(t.Context(), access.Backend(tn.org), id, tn.channels[id])
	want, wantErr := tn.channel(id)
	agree(t, want, wantErr, got, gotErr)
}

func (m *machine) changeChannel(t *rapid.T) {
	tn, id := m.drawTenant(t), pick(t, "channel", slices.Concat(agents, transports)...)
	want, wantErr := tn.channel(id)
	got, gotErr := m.svc.Channel(t.Context(), access.Backend(tn.org), id)
	if agree(t, want, wantErr, got, gotErr); !oneIn(t, 3, "delete") {
		m.putChannel(t, tn, id)
		return
	}
	require.ErrorIs(t, m.svc.DeleteChannel(t.Context(), access.Backend(tn.org), id), wantErr)
	delete(tn.channels, id)
}

func (m *machine) createRoom(t *rapid.T, tn *tenant, id string) {
	in := api.NewRoom{RoomID: &id}
	if rapid.Bool().Draw(t, "timers") {
		in.Timers = new(m.drawTimers(t))
	}
	metadata := pick(t, "metadata", nil, map[string]*int{"x": new(1)})
	in.Metadata, _ = json.Marshal(metadata)
	got, gotErr := m.svc.CreateRoom(t.Context(), access.Backend(tn.org), in)
	var want api.Room
	r, wantErr := tn.createRoom(id, in.Timers)
	if wantErr == nil {
		r.mergeMetadata(metadata)
		want = r.show()
	}
	agree(t, want, wantErr, got, gotErr)
}

// expectRoom returns what compares an answer with the room after a step of the model.
func expectRoom(t *rapid.T, r *room, step func() error) func(api.Room, error) {
	return func(got api.Room, gotErr error) {
		want, wantErr := inRoom(r, func() (api.Room, error) {
			err := step()
			return r.show(), err
		})
		agree(t, want, wantErr, got, gotErr)
	}
}

func (m *machine) changeRoom(t *rapid.T) {
	_, r, ref := m.drawScope(t)
	ctx := t.Context()
	switch pick(t, "change", "check", "timers", "resume", "patch timers", "metadata", "none") {
	case "check":
		expectRoom(t, r, func() error { r.applyTimers(); return nil })(m.svc.CheckTimers(ctx, access.Backend(ref.Org), ref.Room))
	case "timers":
		timers := m.drawTimers(t)
		expectRoom(t, r, func() error { return r.setTimers(timers) })(m.svc.SetTimers(ctx, access.Backend(ref.Org), ref.Room, timers))
	case "resume":
		in := api.Resume{KeepIdleClock: rapid.Bool().Draw(t, "keep the clock")}
		expectRoom(t, r, func() error { r.resume(api.ReasonManual, in.KeepIdleClock); return r.checkOpen() })(m.svc.Resume(ctx, access.Backend(ref.Org), ref.Room, in))
	case "patch timers":
		timers, values := valueOf(r).timers, drawSettings(t)
		timers.LastActivityAt = nil
		var patch api.TimersPatch
		drawPatch(t, &patch.InactiveAfterSeconds, &timers.InactiveAfterSeconds, values.InactiveAfterSeconds)
		drawPatch(t, &patch.ClosedAfterSeconds, &timers.ClosedAfterSeconds, values.ClosedAfterSeconds)
		drawPatch(t, &patch.WarnBeforeCloseSeconds, &timers.WarnBeforeCloseSeconds, values.WarnBeforeCloseSeconds)
		expectRoom(t, r, func() error { return r.setTimers(timers) })(m.svc.PatchTimers(ctx, access.Backend(ref.Org), ref.Room, patch))
	case "metadata":
		patch := map[string]*int{pick(t, "name", "x", "y"): pick(t, "value", new(2), new(3), nil)}
		encoded, _ := json.Marshal(patch)
		expectRoom(t, r, func() error { r.mergeMetadata(patch); return nil })(m.svc.PatchRoom(ctx, access.Backend(ref.Org), ref.Room, api.RoomPatch{Metadata: encoded}))
	default:
		expectRoom(t, r, func() error { return nil })(m.svc.Room(ctx, access.Backend(ref.Org), ref.Room))
	}
}

func drawPatch(t *rapid.T, patch *api.Patch[api.Whole], setting **api.Whole, value *api.Whole) {
	if rapid.Bool().Draw(t, "named") {
		*patch, *setting = api.Patch[api.Whole]{Named: true, Value: value}, value
	}
}

func (m *machine) endRoom(t *rapid.T) {
	_, r, ref := m.drawScope(t)
	switch pick(t, "end", "delete", "close", "archive") {
	case "close":
		expectRoom(t, r, func() error { r.close(api.ReasonManual); return nil })(m.svc.Close(t.Context(), access.Backend(ref.Org), ref.Room))
	case "archive":
		expectRoom(t, r, func() error { r.archive(); return nil })(m.svc.Archive(t.Context(), access.Backend(ref.Org), ref.Room))
	default:
		force := !oneIn(t, 3, "unforced")
		switch err := m.svc.DeleteRoom(t.Context(), access.Backend(ref.Org), ref.Room, force); {
		case r == nil:
			require.ErrorIs(t, err, api.RoomNotFound)
		case r.open() && !force:
			require.ErrorIs(t, err, api.RoomOpen)
		default:
			require.NoError(t, err)
			r.deleted = true
		}
	}
}

func (m *machine) attach(t *rapid.T) {
	tn, r, ref := m.drawScope(t)
	var a api.Attachment
	a.ChannelID, a.ParticipantID = drawMember(t)
	a.Group = (a.ParticipantID == nil && channelTypes[a.ChannelID] != "ai") != oneIn(t, 10, "wrong choice")
	got, gotErr := m.svc.Attach(t.Context(), access.Backend(ref.Org), ref.Room, a)
	want, wantErr := inRoom(r, func() (api.Binding, error) { return tn.attach(r, a) })
	agree(t, want, wantErr, got, gotErr)
}

func (m *machine) detach(t *rapid.T) {
	tn, r, ref := m.drawScope(t)
	channel, participant := drawMember(t)
	if bindings := sortedBindings(r); len(bindings) > 0 && !oneIn(t, 3, "any member") {
		b := pick(t, "binding", bindings...)
		channel, participant = b.ChannelID, b.ParticipantID
	}
	gotErr := m.svc.Detach(t.Context(), access.Backend(ref.Org), ref.Room, channel, participant)
	_, wantErr := inRoom(r, func() (bool, error) { return false, tn.detach(r, memberOf(channel, participant)) })
	require.ErrorIs(t, gotErr, wantErr)
}

func sortedBindings(r *room) (bindings []api.Binding) {
	for _, b := range valueOf(r).bindings {
		bindings = append(bindings, b.Binding)
	}
	slices.SortFunc(bindings, byMember)
	return bindings
}

func byMember(a, b api.Binding) int {
	return cmp.Or(cmp.Compare(a.ChannelID, b.ChannelID), cmp.Compare(valueOf(a.ParticipantID), valueOf(b.ParticipantID)))
}

func (m *machine) sweep(t *rapid.T) {
	m.catchUp(t)
	report, err := m.svc.Sweep(t.Context(), sweep.Options{})
	require.NoError(t, err)
	for _, tn := range m.tenants {
		tn.timeOut()
		report.Transitions -= len(tn.applyTimers())
		report.Erased -= tn.erase()
	}
	require.Zero(t, report.Transitions, "surplus of transitions")
	require.Zero(t, report.Erased, "surplus of erasures")
	m.checkErasure(t)
}

func (m *machine) checkTimers(t *rapid.T) {
	m.catchUp(t)
	tn := m.drawTenant(t)
	got, err := m.svc.CheckAllTimers(t.Context(), access.Backend(tn.org))
	want := tn.applyTimers()
	for _, rooms := range [][]api.Room{want, got.Transitioned} {
		slices.SortFunc(rooms, func(a, b api.Room) int { return cmp.Compare(a.ID, b.ID) })
	}
	agree(t, want, nil, got.Transitioned, err)
	require.False(t, got.HasMore)
}

// send is a message with its address.
type send struct {
	message
	tenant *tenant
	room   string
}

func (m *machine) sendNew(t *rapid.T) {
	tn, r, ref := m.drawScope(t)
	s := send{tenant: tn, room: ref.Room}
	switch way := pick(t, "way", "named", "outbound", "routed", "answer"); way {
	case "answer":
		s.message = m.drawAnswer(t, r)
	default:
		s.message = m.drawMessage(t, r, way != "outbound")
		s.routed = way == "routed"
	}
	if m.send(t, s); s.IdempotencyKey != "" {
		m.sends = append(m.sends, s)
	}
}

// repeatText writes like an auto-responder.
func (m *machine) repeatText(t *rapid.T) {
	tn, r, ref := m.drawScope(t)
	s := send{message: m.drawMessage(t, r, true), tenant: tn, room: ref.Room}
	s.IdempotencyKey = ""
	for range pick(t, "times", 6, 4) {
		m.send(t, s)
	}
}

// resend repeats a key: with the same message, with another, or in another scope.
func (m *machine) resend(t *rapid.T) {
	if len(m.sends) == 0 {
		return
	}
	s := pick(t, "send", m.sends...)
	switch pick(t, "difference", "none", "content", "parent", "sender", "room", "routing") {
	case "content":
		s.Content = m.drawContent(t)
	case "parent":
		s.ParentEventID = pick(t, "event", m.eventIDs...)
	case "sender":
		s.SenderID = new(pick(t, "sender", senders[s.ChannelID]...))
	case "room":
		s.tenant, s.room = m.drawTenant(t), pick(t, "room", m.roomIDs...)
	case "routing":
		s.routed = s.inbound && !s.routed
	}
	m.send(t, s)
}

func (m *machine) send(t *rapid.T, s send) {
	var got api.Sent
	var gotErr error
	switch {
	case s.routed:
		got, gotErr = m.svc.Inbound(t.Context(), access.Backend(s.tenant.org), api.Inbound{Message: s.Message, Automated: s.automated})
		want, wantErr := s.tenant.route(s.message, got.Event.RoomID)
		if agree(t, want, wantErr, got, gotErr) && got.RoomCreated {
			m.roomIDs = append(m.roomIDs, got.Event.RoomID)
		}
		return
	case s.inbound:
		got, gotErr = m.svc.Inbound(t.Context(), access.Backend(s.tenant.org), api.Inbound{Message: s.Message, RoomID: &s.room, Automated: s.automated})
	default:
		got, gotErr = m.svc.Send(t.Context(), access.Backend(s.tenant.org), s.room, s.Outbound)
	}
	r, _ := s.tenant.room(s.room)
	want, wantErr := inRoom(r, func() (api.Sent, error) { return s.tenant.sendOne(r, s.message) })
	agree(t, want, wantErr, got, gotErr)
}

func (m *machine) batch(t *rapid.T) {
	tn, r, ref := m.drawScope(t)
	var messages []message
	for size := pick(t, "size", 3, 8, 1, api.MaxBatch); len(messages) < size && (!m.bulky || len(messages) < 8); {
		switch {
		case len(messages) > 0 && oneIn(t, 8, "repeat"):
			messages = append(messages, pick(t, "entry", messages...))
		case oneIn(t, 30, "answer"):
			messages = append(messages, m.drawAnswer(t, r))
		default:
			messages = append(messages, m.drawMessage(t, r, false))
		}
	}
	got, gotErr := m.svc.SendBatch(t.Context(), access.Backend(ref.Org), ref.Room, api.Batch{Events: mapped(messages, func(m message) api.Outbound { return m.Outbound })})
	want, wantErr := inRoom(r, func() ([]api.Sent, error) { return tn.sendAll(r, messages) })
	agree(t, want, wantErr, got.Results, gotErr)
}

func (m *machine) edit(t *rapid.T) {
	_, r, ref := m.drawScope(t)
	id, in := m.drawEvent(t, r), api.Edit{Content: m.drawContent(t), IfVersion: pick(t, "if version", nil, new(api.Whole(0)), new(api.Whole(1)))}
	got, gotErr := m.svc.Edit(t.Context(), access.Backend(ref.Org), ref.Room, id, in)
	want, wantErr := inRoom(r, func() (api.Event, error) { return r.edit(id, in) })
	agree(t, want, wantErr, got, gotErr)
}

func (m *machine) delete(t *rapid.T) {
	_, r, ref := m.drawScope(t)
	m.deleteEvent(t, r, ref, m.drawEvent(t, r))
}

// purge deletes several events in a row, and then reads the timeline in pages that are smaller than the run.
func (m *machine) purge(t *rapid.T) {
	_, r, ref := m.drawScope(t)
	if r == nil || len(r.log) == 0 {
		return
	}
	run := r.log[rapid.IntRange(0, len(r.log)-1).Draw(t, "from"):]
	for _, e := range rapid.Permutation(run[:min(len(run), 8)]).Draw(t, "order") {
		m.deleteEvent(t, r, ref, e.ID)
	}
	for _, order := range []string{"asc", "desc"} {
		m.pageThrough(t, r, ref, api.EventQuery{
			TopLevelOnly: true, Order: order, Limit: new(pick[api.Whole](t, "limit", 1, 2)),
			AfterIndex: drawBound(t, r, "after"), BeforeIndex: drawBound(t, r, "before"),
		})
	}
}

func (m *machine) deleteEvent(t *rapid.T, r *room, ref domain.Ref, id string) {
	got, gotErr := m.svc.Delete(t.Context(), access.Backend(ref.Org), ref.Room, id)
	want, wantErr := inRoom(r, func() (api.Event, error) { return r.delete(id) })
	if !agree(t, want, wantErr, got, gotErr) {
		return
	}
	if m.checkErasure(t); got.ParentEventID != nil {
		m.compareEvent(t, r, ref, *got.ParentEventID)
	}
}

func (m *machine) readEvent(t *rapid.T) {
	_, r, ref := m.drawScope(t)
	m.compareEvent(t, r, ref, m.drawEvent(t, r))
}

func (m *machine) compareEvent(t *rapid.T, r *room, ref domain.Ref, id string) {
	got, gotErr := m.svc.Event(t.Context(), access.Backend(ref.Org), ref.Room, id)
	want, wantErr := inRoom(r, func() (api.Event, error) {
		if e := r.find(id); e != nil {
			return r.withThread(*e), nil
		}
		return api.Event{}, api.EventNotFound
	})
	agree(t, want, wantErr, got, gotErr)
}

func (m *machine) readEvents(t *rapid.T) {
	_, r, ref := m.drawScope(t)
	q := api.EventQuery{
		Order: pick(t, "order", "asc", "desc"), Limit: new(api.Whole(drawLimit(t))),
		AfterIndex: drawBound(t, r, "after"), BeforeIndex: drawBound(t, r, "before"),
	}
	switch pick(t, "of", "thread", "timeline", "log") {
	case "thread":
		q.ParentEventID = m.drawEvent(t, r)
	case "timeline":
		q.TopLevelOnly = true
	}
	m.pageThrough(t, r, ref, q)
}

// pageThrough compares each page of a query, as a client would fetch them.
func (m *machine) pageThrough(t *rapid.T, r *room, ref domain.Ref, q api.EventQuery) {
	const shortPage = 500 << 10 // only a page this large may be cut by size
	rest, wantErr := inRoom(r, func() ([]api.Event, error) { return r.events(q) })
	for {
		got, gotErr := m.svc.Events(t.Context(), access.Backend(ref.Org), ref.Room, q)
		want := rest[:min(len(rest), cmp.Or(int(valueOf(q.Limit)), api.DefaultPageLimit))]
		if len(got.Events) < len(want) && len(spell(t, got.Events)) > shortPage {
			want = want[:len(got.Events)]
		}
		if !agree(t, want, wantErr, got.Events, gotErr) {
			return
		}
		rest = rest[len(want):]
		require.Equal(t, len(rest) > 0, got.HasMore, "has_more")
		if !got.HasMore {
			return
		}
		if last := new(api.Whole(want[len(want)-1].Index)); q.Order == "desc" {
			q.BeforeIndex = last
		} else {
			q.AfterIndex = last
		}
	}
}

func (m *machine) readSummaries(t *rapid.T) {
	_, r, ref := m.drawScope(t)
	ids := make([]string, pick(t, "ids", 8, 1, 30))
	for i := range ids {
		ids[i] = m.drawEvent(t, r)
	}
	got, gotErr := m.svc.Summaries(t.Context(), access.Backend(ref.Org), ref.Room, ids)
	want, wantErr := inRoom(r, func() (map[string]api.Summary, error) {
		summaries := map[string]api.Summary{}
		for _, root := range r.roots() {
			if slices.Contains(ids, root.ID) {
				summaries[root.ID] = *root.Thread
			}
		}
		return summaries, nil
	})
	agree(t, want, wantErr, got.Summaries, gotErr)
}

func (m *machine) listThreads(t *rapid.T) {
	_, r, ref := m.drawScope(t)
	got, gotErr := allPages(t, func(q api.PageQuery) ([]api.Event, *string, error) {
		page, err := m.svc.Threads(t.Context(), access.Backend(ref.Org), ref.Room, q)
		return page.Roots, page.NextCursor, err
	})
	want, wantErr := inRoom(r, func() ([]api.Event, error) { return r.roots(), nil })
	agreeListing(t, m.stale, want, wantErr, got, gotErr)
}

func (m *machine) listRooms(t *rapid.T) {
	tn, q := m.drawTenant(t), api.RoomQuery{Status: pick(t, "status", "", api.Active, api.Paused, api.Closed, api.Archived)}
	if channel, participant := drawMember(t); participant != nil && rapid.Bool().Draw(t, "by participant") {
		q.ChannelID, q.ParticipantID = channel, *participant
	}
	got, gotErr := allPages(t, func(at api.PageQuery) ([]api.Room, *string, error) {
		q.PageQuery = at
		page, err := m.svc.Rooms(t.Context(), access.Backend(tn.org), q)
		return page.Rooms, page.NextCursor, err
	})
	want, wantErr := tn.listRooms(q)
	agreeListing(t, m.stale, want, wantErr, got, gotErr)
}

func (m *machine) listBindings(t *rapid.T) {
	_, r, ref := m.drawScope(t)
	got, gotErr := allPages(t, func(q api.PageQuery) ([]api.Binding, *string, error) {
		page, err := m.svc.Bindings(t.Context(), access.Backend(ref.Org), ref.Room, q)
		return page.Bindings, page.NextCursor, err
	})
	slices.SortFunc(got, byMember)
	want, wantErr := inRoom(r, func() ([]api.Binding, error) { return sortedBindings(r), nil })
	agree(t, want, wantErr, got, gotErr)
}

func (m *machine) listChannels(t *rapid.T) {
	tn := m.drawTenant(t)
	got, gotErr := allPages(t, func(q api.PageQuery) ([]api.Channel, *string, error) {
		page, err := m.svc.Channels(t.Context(), access.Backend(tn.org), q)
		return page.Channels, page.NextCursor, err
	})
	var want []api.Channel
	for _, id := range slices.Sorted(maps.Keys(tn.channels)) {
		channel, _ := tn.channel(id)
		want = append(want, channel)
	}
	agreeListing(t, m.stale, want, nil, got, gotErr)
}
