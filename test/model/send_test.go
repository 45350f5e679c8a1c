package model

import (
	"slices"
	"strings"
	"time"

	"github.com/threadroom/threadroom/api"
)

// keyScope is an idempotency key within a room. A routed one holds for the whole tenant.
type keyScope struct {
	member
	key    string
	routed bool
}

type receipt struct {
	index        int64
	text, parent string // as first sent
}

type assignment struct{ trigger, agent string }

// message is a send through any of the entry points.
type message struct {
	api.Outbound
	inbound, routed, automated bool
}

func (m message) member() member { return memberOf(m.ChannelID, m.SenderID) }

func (m message) keyScope() keyScope { return keyScope{m.member(), m.IdempotencyKey, m.routed} }

func (t *tenant) checkChannel(m message) error {
	spec, known := t.channels[m.ChannelID]
	if !known {
		return api.ChannelNotFound
	}
	if m.inbound && spec.Type == "ai" {
		return api.InvalidRequest
	}
	return nil
}

func (r *room) repeat(m message) (api.Sent, error) {
	first, used := r.receipts[m.keyScope()]
	if !used {
		return api.Sent{}, nil
	}
	if first.text != m.Content.Text() || first.parent != m.ParentEventID {
		return api.Sent{}, api.IdempotencyConflict
	}
	e := r.withThread(r.log[first.index])
	return api.Sent{Event: e, Duplicate: true, Warnings: parentWarnings(m, e)}, nil
}

func parentWarnings(m message, e api.Event) []api.Warning {
	if m.ParentEventID != "" && e.ParentEventID == nil {
		return []api.Warning{{Code: api.WarnParentNotFound}}
	}
	return nil
}

// route takes the id that a new room would have.
func (t *tenant) route(m message, newID string) (api.Sent, error) {
	if err := t.checkChannel(m); err != nil {
		return api.Sent{}, err
	}
	for _, r := range t.rooms {
		if sent, err := r.repeat(m); !r.deleted && (sent.Duplicate || err != nil) {
			return sent, err
		}
	}
	owner := member{channel: m.ChannelID}
	if group := t.routes[owner]; group == nil || group.deleted {
		owner = m.member()
	}
	current := t.routes[owner]
	if current != nil && current.deleted {
		current = nil
	}
	routable := current != nil && (current.status == api.Active || current.status == api.Paused && (current.timers.ResumeOnMessage || current.spoke))
	if routable && (m.ChannelID != "mail" || !current.shared) {
		current.join(m.member())
		return t.post(current, m, nil), nil
	}

	spec := t.channels[m.ChannelID]
	r, err := t.createRoom(newID, spec.DefaultTimers)
	if err != nil {
		return api.Sent{}, err
	}
	for _, agent := range spec.DefaultAgents {
		if _, known := t.channels[agent]; known {
			r.bind(member{channel: agent})
		}
	}
	t.routes[owner] = r
	r.bind(owner)
	r.bind(m.member())
	sent := t.post(r, m, nil)
	sent.RoomCreated = true
	if current != nil {
		if r.previous = &current.id; current.status == api.Paused && !routable {
			sent.Warnings = append(sent.Warnings, api.Warning{Code: api.WarnPreviousRoomPaused})
		}
	}
	return sent, nil
}

// sendOne is the only send whose refusal fails an agent.
func (t *tenant) sendOne(r *room, m message) (api.Sent, error) {
	sent, obstacle, err := t.send(r, m)
	if obstacle != "" {
		r.giveUp(assignment{m.TriggerEventID, m.ChannelID}, api.BusAgentFailed, obstacle)
	}
	return sent, err
}

// sendAll stores all of the messages in a named room, or none.
func (t *tenant) sendAll(r *room, messages []message) (results []api.Sent, _ error) {
	before, announced := r.clone(), len(t.bus)
	for _, m := range messages {
		sent, _, err := t.send(r, m)
		if err != nil {
			*r, t.bus = before, t.bus[:announced]
			return nil, err
		}
		results = append(results, sent)
	}
	return results, nil
}

func (t *tenant) send(r *room, m message) (_ api.Sent, obstacle string, _ error) {
	if err := t.checkChannel(m); err != nil {
		return api.Sent{}, "", err
	}
	if sent, err := r.repeat(m); sent.Duplicate || err != nil {
		return sent, "", err
	}
	if m.TriggerEventID != "" {
		return t.answer(r, m)
	}
	if !r.open() {
		return api.Sent{}, "", api.RoomClosed
	}
	if m.inbound && !m.automated && r.join(m.member()) {
		t.routes[m.member()] = r
	}
	return t.post(r, m, nil), "", nil
}

var refusals = map[string]error{
	api.FailedRoomClosed: api.RoomClosed, api.FailedDetached: api.Forbidden, api.FailedTriggerDeleted: api.EventNotFound, api.FailedRateLimited: api.RateLimited,
}

func (t *tenant) answer(r *room, m message) (_ api.Sent, obstacle string, _ error) {
	trigger, agent := r.find(m.TriggerEventID), member{channel: m.ChannelID}
	if trigger == nil {
		return api.Sent{}, "", api.EventNotFound
	}
	outcome := r.outcomes[assignment{trigger.ID, m.ChannelID}]
	if !slices.Contains(trigger.AddressedTo, m.ChannelID) || outcome == api.SkippedLoop {
		return api.Sent{}, "", api.InvalidRequest
	}
	for _, e := range r.log {
		if valueOf(e.TriggerEventID) == trigger.ID && e.Source.ChannelID == m.ChannelID {
			return api.Sent{Event: r.withThread(e), Duplicate: true}, "", nil
		}
	}
	// The hour is counted for each attachment: attaching an agent afresh starts it again.
	b := r.bindings[agent]
	b.answers = slices.DeleteFunc(slices.Clone(b.answers), func(at time.Time) bool { return r.now.Sub(at) >= time.Hour })
	switch {
	case refusals[outcome] != nil: // only a timeout is not final
		obstacle = outcome
	case !r.open():
		obstacle = api.FailedRoomClosed
	case !r.attachedSince(m.ChannelID, trigger.Index):
		obstacle = api.FailedDetached
	case trigger.DeletedAt != nil:
		obstacle = api.FailedTriggerDeleted
	case len(b.answers) >= int(*t.channels[m.ChannelID].Agent.MaxAnswersPerHour):
		obstacle = api.FailedRateLimited
	}
	if obstacle != "" {
		return api.Sent{}, obstacle, refusals[obstacle]
	}
	b.answers = append(b.answers, r.now)
	r.bindings[agent], r.outcomes[assignment{trigger.ID, m.ChannelID}] = b, "answered"
	return t.post(r, m, trigger), "", nil
}

func (t *tenant) post(r *room, m message, trigger *api.Event) (sent api.Sent) {
	e := api.Event{
		Type: api.MessageEvent, Content: m.Content, Metadata: m.Metadata, ChannelData: api.ChannelData{ThreadID: m.ThreadID}, Automated: m.automated,
		Source: api.Source{
			ChannelID: m.ChannelID, ChannelType: channelTypes[m.ChannelID], Direction: api.DirectionOutbound,
			ParticipantID: orNil(m.member().participant), SenderID: m.SenderID, RawPayload: m.RawPayload,
		},
	}
	if trigger != nil {
		e.ParentEventID, e.TriggerEventID, e.ChainDepth = trigger.ParentEventID, new(trigger.ID), trigger.ChainDepth+1
	} else {
		e.ParentEventID = orNil(r.rootOf(m.ParentEventID))
	}
	e.AlsoSendToRoom = m.AlsoSendToRoom && e.ParentEventID != nil
	if e.ChainDepth < 4 && !m.automated {
		e.AddressedTo = t.solicited(r, m)
	}
	if m.inbound {
		e.Source.Direction = api.DirectionInbound
	}
	fromPerson, loop := m.inbound && !m.automated, false
	if fromPerson {
		r.warned, loop = false, r.repeatsItself(m, len(e.AddressedTo) > 0)
		if r.timers.ResumeOnMessage || m.routed {
			r.resume(api.ReasonMessage, false)
		}
	}
	r.spoke = r.spoke || !m.inbound && r.status == api.Paused
	if fromPerson || !m.inbound && r.timers.ResetBy == api.ResetByAny {
		r.timers.LastActivityAt = r.stamp()
	}
	sent.Event, sent.Warnings = r.append(e), parentWarnings(m, e)
	if m.IdempotencyKey != "" {
		r.receipts[m.keyScope()] = receipt{sent.Event.Index, m.Content.Text(), m.ParentEventID}
	}
	r.announce(notice{Type: api.BusMessageCreated, Index: sent.Event.Index, Recipients: r.recipients(m)})
	for _, agent := range e.AddressedTo {
		if loop {
			r.giveUp(assignment{sent.Event.ID, agent}, api.BusAgentSkipped, api.SkippedLoop)
		} else {
			r.announce(notice{Type: api.BusAgentRequested, Index: sent.Event.Index, Agent: agent})
		}
	}
	return sent
}

func (t *tenant) solicited(r *room, m message) (called []string) {
	for _, id := range agents {
		spec, known := t.channels[id]
		if _, attached := r.bindings[member{channel: id}]; !known || !attached || id == m.ChannelID {
			continue
		}
		mentioned := slices.Contains(strings.Fields(strings.ToLower(m.Content.Text())), "@"+id)
		if slices.Contains(m.AddressedTo, id) || m.AddressedTo == nil && (mentioned || m.inbound && spec.Agent.RespondTo == api.RespondToAll) {
			called = append(called, id)
		}
	}
	return called
}

func (r *room) recipients(m message) (recipients []string) {
	for to, b := range r.bindings {
		_, grouped := r.bindings[member{channel: to.channel}]
		cameThrough := m.inbound && to.channel == m.ChannelID && (b.Group || to == m.member())
		if b.ChannelType != "ai" && b.ChannelType != "websocket" && grouped == b.Group && !cameThrough {
			recipients = append(recipients, to.channel+" "+to.participant)
		}
	}
	slices.Sort(recipients)
	return recipients
}

func (r *room) message(id string) (*api.Event, error) {
	e := r.find(id)
	if e == nil {
		return nil, api.EventNotFound
	}
	if e.Type != api.MessageEvent {
		return nil, api.InvalidRequest
	}
	return e, nil
}

func (r *room) edit(id string, in api.Edit) (api.Event, error) {
	e, err := r.message(id)
	switch {
	case err != nil:
		return api.Event{}, err
	case !r.open():
		return api.Event{}, api.RoomClosed
	case e.DeletedAt != nil:
		return api.Event{}, api.EventNotFound
	case in.IfVersion != nil && int64(*in.IfVersion) != e.Version:
		return api.Event{}, api.VersionConflict
	}
	e.Content, e.Source.RawPayload, e.EditedAt, e.Version = in.Content, orJSON(nil, "null"), r.stamp(), e.Version+1
	r.logChange(api.EditEvent, api.BusMessageEdited, e)
	return r.withThread(*e), nil
}

func (r *room) delete(id string) (api.Event, error) {
	e, err := r.message(id)
	if err != nil {
		return api.Event{}, err
	}
	if e.DeletedAt == nil {
		e.Content, e.Metadata, e.Source.RawPayload, e.DeletedAt = nil, orJSON(nil, "{}"), orJSON(nil, "null"), r.stamp()
		e.Source.SenderID, e.ChannelData.ThreadID = e.Source.ParticipantID, nil
		r.logChange(api.DeleteEvent, api.BusMessageDeleted, e)
	}
	return r.withThread(*e), nil
}

func (r *room) logChange(kind api.EventType, detailType string, target *api.Event) {
	e := r.appendOwn(kind, api.Content{TargetEventID: target.ID, RootEventID: api.Patch[string]{Named: true, Value: target.ParentEventID}})
	r.announce(notice{Type: detailType, Index: e.Index})
}
