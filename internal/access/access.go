// Package access says who is calling, and what they may do.
//
// Every request operation takes a [Caller]. It can get the tenant only from
// [Caller.Tenant] or [Caller.Room], which both check permission first. So an
// operation cannot forget to authorize, and cannot read before it has.
package access

import (
	"slices"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/view"
)

// Action is something that needs permission. Its text completes "this caller may not".
type Action string

// The actions.
const (
	ManageChannels Action = "manage channels"
	ManageRooms    Action = "manage rooms" // their settings, metadata, members and lifecycle
	ReadEvents     Action = "read events"
	ListThreads    Action = "list threads"
	SendAsAnyone   Action = "choose a message's sender"
	SendAsSelf     Action = "send as a socket's participant"
	ChangeOwn      Action = "edit or delete messages"
	ChangeOthers   Action = "edit or delete other people's messages"
)

// role is what a kind of caller may do, and what it sees. Whatever is not listed is denied.
type role struct {
	actions []Action
	viewer  view.Viewer
}

var (
	backend     = role{[]Action{ManageChannels, ManageRooms, ReadEvents, ListThreads, SendAsAnyone, ChangeOwn, ChangeOthers}, view.Backend}
	participant = role{[]Action{ReadEvents, SendAsSelf, ChangeOwn}, view.Participant}
)

// Caller is the author of a request. The zero Caller may do nothing.
type Caller struct {
	role       role
	org        string
	connection *domain.Connection // limits a participant to one room and one binding
}

// Backend returns the application's backend, acting for one tenant.
func Backend(org string) Caller { return Caller{role: backend, org: org} }

// Participant returns the person on a socket.
func Participant(c *domain.Connection) Caller {
	return Caller{role: participant, org: c.Org, connection: c}
}

// May reports whether the caller's role allows an action.
func (c Caller) May(action Action) bool { return slices.Contains(c.role.actions, action) }

// Tenant authorizes an action that is not limited to one room, and returns the tenant's id.
func (c Caller) Tenant(action Action) (org string, _ error) {
	if !c.May(action) || c.connection != nil {
		return "", api.Errorf(api.Forbidden, "this caller may not %s", action)
	}
	return c.org, domain.CheckOrg(c.org)
}

// Room authorizes an action in one room, and returns the reference to that room.
func (c Caller) Room(action Action, roomID string) (domain.Ref, error) {
	if !c.May(action) || c.connection != nil && c.connection.Room != roomID {
		return domain.Ref{}, api.Errorf(api.Forbidden, "this caller may not %s in room %s", action, domain.Quote(roomID))
	}
	ref := domain.Ref{Org: c.org, Room: roomID}
	return ref, ref.Check()
}

// Binding returns the binding that a participant acts under. It is nil for the backend.
// A participant's permissions hold only while the room still has that binding.
func (c Caller) Binding() *domain.BindingRef {
	if c.connection == nil {
		return nil
	}
	return &c.connection.BindingRef
}

// Viewer says what the caller sees of events.
func (c Caller) Viewer() view.Viewer { return c.role.viewer }
