package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/access"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/table"
	"github.com/threadroom/threadroom/internal/testkit/system"
)

var errSocket = errors.New("the post failed")

// socket is a connection, and what was posted to it.
type socket struct {
	domain.Ref
	id, person string
	reliable   bool  // no post to it fails
	ticket     *call // that attached its person
	connect    *call

	frames []frame // guarded by the simulation's lock
}

type frame struct {
	api.StreamFrame
	Event api.Event `json:"event"`
	by    *call
}

// listen opens a socket, and often writes on it.
func (c *client) listen() {
	s := &socket{Ref: c.drawRoom(0.8), id: fmt.Sprint(c.org, ".", c.number, ".", c.next()), person: c.drawPerson(), reliable: c.dice.chance(0.7)}
	var ticket api.Ticket
	s.ticket = c.do(call{kind: "ticket", Ref: s.Ref}, func(ctx context.Context, svc *system.System, _ *call) (err error) {
		ticket, err = svc.IssueTicket(ctx, access.Backend(s.Org), s.Room, api.TicketRequest{ChannelID: "web", ParticipantID: s.person}, "")
		return err
	})
	if s.ticket.err != nil {
		return
	}
	c.sim.mu.Lock()
	c.sim.sockets[s.id] = s
	c.sim.mu.Unlock()
	s.connect = c.do(call{kind: "connect", Org: c.org}, func(ctx context.Context, svc *system.System, _ *call) error {
		return svc.Connect(ctx, strings.TrimPrefix(ticket.URL, "?ticket="), s.id)
	})
	if s.connect.err != nil || c.dice.chance(0.3) {
		return
	}
	m := c.drawMessage(s.Room, "web", s.person)
	c.send(call{kind: "send", Ref: s.Ref, messages: []api.Message{m}}, func(ctx context.Context, svc *system.System, r *call) error {
		caller, room, err := svc.Authenticate(ctx, s.id)
		if r.sent = make([]api.Sent, 1); err == nil {
			r.sent[0], err = svc.Say(ctx, caller, room, m)
		}
		return err
	})
}

func (c *client) detachPerson() {
	ref, person := c.drawRoom(0.8), c.drawPerson()
	c.do(call{kind: "detach " + person, Ref: ref}, func(ctx context.Context, svc *system.System, _ *call) error {
		return svc.Detach(ctx, access.Backend(ref.Org), ref.Room, "web", &person)
	})
}

func (p *process) Post(_ context.Context, id string, text []byte) error {
	if err := p.reach("post", id); err != nil {
		return err
	}
	f := frame{by: p.call}
	if err := json.Unmarshal(text, &f); err != nil {
		return err
	}
	p.sim.mu.Lock()
	defer p.sim.mu.Unlock()
	s := p.sim.sockets[id]
	if !s.reliable && p.dice("post", id, len(s.frames)).chance(0.3) {
		return errSocket
	}
	s.frames = append(s.frames, f)
	return nil
}

func (p *process) Hangup(context.Context, string) error { return p.reach("hangup") }

// place is where an event lies.
type place struct {
	domain.Ref
	index int64
}

// noteUnread excuses the frames of an event that the relay could not read: the sweep, which gets it next, reaches no socket.
func (s *simulation) noteUnread(change table.Change, err error) {
	if !errors.Is(err, errBus) && !errors.Is(err, errCrashed) {
		s.unread.Store(place{store.ParseChange(change).Ref, store.ParseChange(change).Slot.Index()}, true)
	}
}

// checkSocket requires a socket to hear its own room as it was then, only while its
// person was attached, and all of that unless a post failed.
func (s *simulation) checkSocket(socket *socket) {
	l := socket.ticket.commits[0].life
	var detach *commit
	for _, c := range l.commits[slices.Index(l.commits, socket.ticket.commits[0]):] {
		if detach == nil && c.by.kind == "detach "+socket.person {
			detach = c
		}
	}
	heard := map[string]bool{}
	for _, f := range socket.frames {
		e := s.journal.entries[f.Event.ID+f.TriggerEventID]
		switch {
		case e == nil || e.commit.life != l:
			s.failf("socket %s was posted a frame of another room by %s", socket.id, f.by.name)
		case f.by.mustShow(detach) && socket.connect.err == nil && socket.connect.ended.Before(detach.by.began):
			s.failf("socket %s was posted index %d by %s, after its person had left", socket.id, e.Index, f.by.name)
		case f.Type == "stream":
			s.checkStreamFrame(f, e)
		case !slices.ContainsFunc(f.by.states(e), func(v version) bool { return v.text == f.Event.Content.Text() }):
			s.failf("socket %s was posted a text that index %d no longer had, by %s", socket.id, e.Index, f.by.name)
		}
		heard[f.Event.ID] = true
	}
	for _, e := range l.log {
		owed := socket.reliable && socket.connect.err == nil && detach == nil && l.died == nil && e.commit.at.After(socket.connect.ended)
		if _, unread := s.unread.Load(place{l.Ref, e.Index}); owed && !heard[e.ID] && !unread {
			s.failf("socket %s never heard of index %d of %v", socket.id, e.Index, l.Ref)
		}
	}
}

func (s *simulation) checkStreamFrame(f frame, trigger *entry) {
	if f.by.target != trigger.ID || !strings.Contains(answerOf(f.by), f.Text) || valueOf(f.ParentEventID) != valueOf(trigger.ParentEventID) {
		s.failf("%s streamed %q, which is no part of its answer to index %d", f.by.name, f.Text, trigger.Index)
	}
	if f.State == api.StreamDone && len(trigger.commit.life.answers(trigger, f.ChannelID)) == 0 {
		s.failf("%s ended its stream as done, and no answer is stored", f.by.name)
	}
}
