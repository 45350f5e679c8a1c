package ops

import (
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// recipientsPerEvent keeps a bus event within EventBridge's size. A room with
// more gets several events for one message, each with a share of them.
const recipientsPerEvent = 1000

// announcer works out what the bus and the sockets are told of one room's changes.
type announcer struct {
	*work
	head      *domain.Head
	listeners []string
	bridged   func() []*domain.Binding
}

// announce fills in the entries and frames of one room's changes, and returns its listeners.
func (w *work) announce(changes []*relayed) (listeners []string, err error) {
	ref := changes[0].Ref
	earliest := int64(domain.MaxIndex)
	for _, r := range changes {
		r.entries, r.frame = nil, nil
		w.Want(r.Key)
		if r.Kind == store.EventStored {
			earliest = min(earliest, r.Slot.Index())
		}
	}
	a := announcer{work: w, head: w.Head(ref)}
	a.bridged = sync.OnceValue(func() []*domain.Binding { return w.bridgedSince(a.head, earliest) })
	if a.head != nil && (a.head.Erasing || w.svc.late && !a.head.Exists()) {
		return nil, nil
	}
	if a.head != nil && a.head.Live && w.svc.cfg.Sockets != nil {
		a.listeners = w.Listeners(ref)
	}
	for _, r := range changes {
		switch r.Kind {
		case store.RoomCreated:
			a.roomCreated(r)
		case store.EventStored:
			err = a.eventStored(r)
		default:
			a.agentFailed(r)
		}
		if err != nil {
			return nil, err
		}
	}
	return a.listeners, nil
}

// bridgedSince returns the bridged bindings that a room has, or has had since an index.
func (w *work) bridgedSince(head *domain.Head, index int64) []*domain.Binding {
	if head.Bridges == 0 {
		return nil
	}
	ref, bridged := head.Ref, slices.Collect(w.BridgedBindings(head, index))
	w.Forget(store.HeadKey(ref)) // only a head that is read after them knows of every one that is missing
	switch head := w.Head(ref); {
	case head == nil || head.Erasing:
		w.Torn()
	case head.LastDetach.Next > index:
		bridged = append(bridged, w.Departures(ref, index)...)
	}
	return bridged
}

// confirmErased makes sure that a change's item is gone with its room. The local
// server can learn of a change while only part of its commit is visible.
func (a *announcer) confirmErased(r *relayed) { a.Confirm(r.Key) }

func (a *announcer) publishing() bool { return a.svc.cfg.Bus != nil }

// add leaves the encoding for later: a large message is repeated for each agent that it solicits.
func add[D detail](r *relayed, detailType string, common api.Detail, detail D) {
	r.entries = append(r.entries, func() (BusEntry, error) { return entryOf(detailType, common, detail) })
}

func (a *announcer) roomCreated(r *relayed) {
	if a.head == nil {
		a.confirmErased(r)
	}
	if a.head == nil || !a.publishing() {
		return
	}
	detail := api.RoomDetail{Detail: a.head.Detail(a.head.Incarnation + ".created"), OccurredAt: a.head.CreatedAt.Time(), Room: new(a.room(a.head))}
	add(r, api.BusRoomCreated, detail.Detail, detail)
}

func (a *announcer) eventStored(r *relayed) error {
	e := a.EventIn(r.Ref, r.Slot)
	if e == nil {
		a.confirmErased(r)
		return nil
	}
	if a.head == nil || a.head.Next <= e.ID.Index() {
		return store.ErrTorn
	}
	a.ReadBodies(r.Ref, e)
	if len(a.listeners) > 0 {
		const envelope = 64
		var err error
		if r.frame, err = json.Marshal(api.EventFrame{Type: "event", Event: domain.Fit(e.Public(r.Ref.Room), api.MaxFrameBytes-envelope)}, domain.NamesChecked); err != nil {
			return errors.New("an event cannot be encoded as JSON")
		}
	}
	switch {
	case !a.publishing() || e.Type == api.SystemEvent: // which has its hook
	case e.IsChange():
		a.messageChanged(r, e)
	default:
		a.messageCreated(r, e)
	}
	return nil
}

func (a *announcer) messageCreated(r *relayed, message *domain.Event) {
	for _, agent := range message.AddressedTo {
		if message.Loop {
			a.addAgentEvent(r, api.BusAgentSkipped, message, agent, api.SkippedLoop)
		} else {
			a.addAgentEvent(r, api.BusAgentRequested, message, agent, "")
		}
	}
	if !a.svc.cfg.MuteMessages {
		a.addMessageEvent(r, api.BusMessageCreated, message, message)
	}
}

func (a *announcer) messageChanged(r *relayed, change *domain.Event) {
	message := a.Event(r.Ref, change.Subject())
	// The message must show the change, or a later one.
	if message == nil || !message.Deleted() && (change.Type == api.DeleteEvent || message.EditedAt < change.At) {
		a.Torn()
		return
	}
	a.ReadBodies(r.Ref, message)
	detailType := api.BusMessageEdited
	if change.Type == api.DeleteEvent {
		detailType = api.BusMessageDeleted
	}
	a.addMessageEvent(r, detailType, change, message)
}

// addMessageEvent announces the log entry that tells of a message.
func (a *announcer) addMessageEvent(r *relayed, detailType string, entry, message *domain.Event) {
	recipients := []api.Recipient{}
	if !message.Deleted() || entry.Type == api.DeleteEvent { // else there is nothing left to deliver
		recipients = domain.Recipients(a.bridged(), message, entry.ID.Index())
	}
	shares := slices.Collect(slices.Chunk(recipients, recipientsPerEvent))
	if len(shares) == 0 {
		shares = append(shares, recipients)
	}
	for i, share := range shares {
		id := entry.ID.String()
		if i > 0 {
			id += "." + strconv.Itoa(i)
		}
		detail := api.MessageDetail{Detail: a.head.Detail(id), Index: entry.ID.Index(), Event: message.Public(r.Ref.Room), Recipients: share}
		add(r, detailType, detail.Detail, detail)
	}
}

func (a *announcer) agentFailed(r *relayed) {
	failure := a.Failure(r.Key)
	if failure == nil {
		a.confirmErased(r)
	}
	if failure == nil || !a.publishing() {
		return
	}
	trigger := a.Event(r.Ref, failure.Trigger)
	if a.head == nil || trigger == nil {
		a.Torn()
		return
	}
	a.ReadBodies(r.Ref, trigger)
	a.addAgentEvent(r, domain.OutcomeType(failure.Reason), trigger, failure.Agent, failure.Reason)
}

func (a *announcer) addAgentEvent(r *relayed, detailType string, trigger *domain.Event, agent, reason string) {
	detail := agentDetail(a.head, detailType, trigger, agent, reason)
	add(r, detailType, detail.Detail, detail)
}

func agentDetail(head *domain.Head, detailType string, trigger *domain.Event, agent, reason string) api.AgentDetail {
	return api.AgentDetail{
		Detail:    head.Detail(trigger.ID.String() + "." + detailType + "." + agent),
		Index:     trigger.ID.Index(),
		Event:     trigger.Public(head.Room),
		ChannelID: agent,
		Reason:    reason,
	}
}
