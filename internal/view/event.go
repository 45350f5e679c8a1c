// Package view turns stored records into the types of package api. Nothing else
// does, so this package alone decides what each viewer sees.
package view

import (
	"cmp"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
)

// Viewer says who an event is shown to. The zero Viewer sees the least.
type Viewer int

// The viewers.
const (
	Participant Viewer = iota // a person on a socket
	Agent                     // a model, through its prompt
	Consumer                  // a consumer of the bus
	Backend                   // the application, through the HTTP API
)

// Event returns an event as a viewer may see it. HTTP, sockets, the bus and prompts all use it.
func Event(viewer Viewer, ref domain.Ref, e *domain.Event) api.Event {
	body := cmp.Or(e.Body, &domain.Body{})
	out := api.Event{
		ID:     e.ID.String(),
		RoomID: ref.Room,
		Index:  e.ID.Index(),
		Type:   api.EventType(e.Kind),
		Source: api.Source{
			ChannelID:     e.Channel,
			ChannelType:   e.ChannelType,
			Direction:     api.DirectionOutbound,
			ParticipantID: orNull(e.Participant),
			SenderID:      orNull(cmp.Or(e.Spelling, e.Participant)),
		},
		ParentEventID:  orNull(e.ID.Parent().String()),
		AlsoSendToRoom: e.ID.IsReply() && e.ID.Slot().OnTimeline(),
		ChannelData:    api.ChannelData{ThreadID: e.ThreadID},
		Thread:         summary(e),
		Metadata:       orEmptyObject(body.Metadata),
		AddressedTo:    append([]string{}, e.AddressedTo...),
		TriggerEventID: orNull(e.Chain.Trigger.String()),
		ChainDepth:     e.Chain.Depth,
		Automated:      e.Automated,
		Version:        e.Version(),
		CreatedAt:      Time(e.At),
		EditedAt:       timeOrNull(e.EditedAt),
		DeletedAt:      timeOrNull(e.DeletedAt),
	}
	if e.Inbound {
		out.Source.Direction = api.DirectionInbound
	}
	if body.Content != nil {
		out.Content = new(content(body.Content))
	}
	if viewer == Backend {
		out.Source.RawPayload = []byte("null")
		// An edit by the first release left the payload in place, with the old text in it.
		if body.RawPayload != nil && e.EditedAt == 0 {
			out.Source.RawPayload = []byte(body.RawPayload)
		}
	}
	return out
}

// Events returns a page of events as a viewer may see it.
func Events(viewer Viewer, ref domain.Ref, events []*domain.Event) []api.Event {
	return List(events, func(e *domain.Event) api.Event { return Event(viewer, ref, e) })
}

func summary(root *domain.Event) *api.Summary {
	if root.Thread.Count == 0 {
		return nil
	}
	return &api.Summary{
		RootEventID:        root.ID.String(),
		ReplyCount:         root.Thread.Count,
		LastReplyAt:        Time(root.Thread.LastAt),
		LastReplyID:        root.Thread.Last.String(),
		RecentParticipants: List(root.Thread.Recent, func(r domain.Replier) string { return r.Author }),
	}
}

func content(c *domain.Content) api.Content {
	out := api.Content{
		Type: c.Type, Body: c.Body, Language: c.Language, Format: c.Format, PlainText: c.PlainText,
		Buttons: []byte(c.Buttons), Cards: []byte(c.Cards), QuickReplies: []byte(c.QuickReplies),
		TemplateID: c.TemplateID, Parameters: []byte(c.Parameters),
		URL: c.URL, MIMEType: c.MIMEType, Filename: c.Filename, SizeBytes: (*api.Whole)(c.SizeBytes), Caption: c.Caption,
		DurationSeconds: c.DurationSeconds, Transcript: c.Transcript, ThumbnailURL: c.ThumbnailURL,
		Latitude: c.Latitude, Longitude: c.Longitude, Label: c.Label, Address: c.Address,
		Code: c.Code, TargetEventID: c.TargetEventID,
		RootEventID: api.Patch[string]{Named: c.TargetEventID != "", Value: orNull(c.RootEventID)},
	}
	for i := range c.Parts {
		out.Parts = append(out.Parts, content(&c.Parts[i]))
	}
	if c.Data != nil {
		out.Data = &api.SystemData{ElapsedSeconds: c.Data.ElapsedSeconds, Threshold: (*api.Whole)(c.Data.Threshold)}
		if c.Data.ClosesAt != nil {
			out.Data.ClosesAt = &api.Time{Time: *c.Data.ClosesAt}
		}
	}
	return out
}
