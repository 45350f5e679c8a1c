package ops

import (
	"context"
	"encoding/hex"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// CreateRoom creates a room.
func (s *Service) CreateRoom(ctx context.Context, org string, in api.NewRoom) (api.Room, error) {
	sc := Scope{Org: org, Room: s.newRoomID()}
	if in.RoomID != nil {
		sc.Room = *in.RoomID
	}
	metadata, err := domain.NewMetadata(in.Metadata)
	if err != nil {
		return api.Room{}, err
	}
	return writing(ctx, s, sc, func(w *work) (api.Room, error) {
		head := w.newHead(sc.ref())
		if in.Timers != nil {
			if err := head.SetTimers("timers.", *in.Timers, w.now); err != nil {
				return api.Room{}, err
			}
		}
		if old := w.Head(sc.ref()); old.Exists() {
			return api.Room{}, api.Errorf(api.RoomExists, "room_id %q is taken: use that room, or choose another id", sc.Room)
		} else if old != nil {
			return api.Room{}, api.Errorf(api.RoomExists, "room_id %q is still being erased: it is free once room.deleted has fired", sc.Room)
		}
		if metadata != nil {
			w.PutMetadata(head, metadata)
		}
		w.PutHead(head)
		return head.API(metadata), nil
	})
}

func (s *Service) newRoomID() string { return "r" + hex.EncodeToString(s.store.Random(12)) }

func (w *work) newHead(ref domain.Ref) *domain.Head {
	return domain.NewHead(ref, w.svc.store.Token(9), w.svc.serial.Add(1), w.now)
}

// Room returns a room.
func (s *Service) Room(ctx context.Context, sc Scope) (api.Room, error) {
	return reading(ctx, s, sc, onRoom(sc, func(*work, *domain.Head) error { return nil }))
}

// onRoom makes an operation that applies change to a room and returns the room.
func onRoom(sc Scope, change func(*work, *domain.Head) error) func(*work) (api.Room, error) {
	return func(w *work) (api.Room, error) {
		w.Want(store.MetadataKey(sc.ref()))
		head, err := w.open(sc)
		if err == nil {
			err = change(w, head)
		}
		if err != nil {
			return api.Room{}, err
		}
		return w.room(head), nil
	}
}

func (w *work) room(head *domain.Head) api.Room { return head.API(w.Metadata(head)) }

// PatchRoom merges metadata into a room's, at any status.
func (s *Service) PatchRoom(ctx context.Context, sc Scope, patch api.RoomPatch) (api.Room, error) {
	return writing(ctx, s, sc, onRoom(sc, func(w *work, head *domain.Head) error {
		if patch.Metadata == nil {
			return nil
		}
		merged, err := domain.MergeMetadata(w.Metadata(head), patch.Metadata)
		if err != nil {
			return err
		}
		head.Touch(w.now)
		w.PutMetadata(head, merged)
		w.PutHead(head)
		return nil
	}))
}

// Rooms returns a page of a tenant's rooms, or of a participant's.
func (s *Service) Rooms(ctx context.Context, org string, q api.RoomQuery) (api.RoomPage, error) {
	status, err := checkRoomQuery(org, q)
	if err != nil {
		return api.RoomPage{}, err
	}
	return run(ctx, s, func(w *work) (api.RoomPage, error) {
		var members []domain.Member
		if q.ChannelID != "" {
			channel, err := w.needChannel(org, q.ChannelID)
			if err != nil {
				return api.RoomPage{}, err
			}
			members = append(domain.FormerMembers(channel, q.ParticipantID),
				domain.Member{Channel: channel.ID, Participant: domain.Address(channel.Type, q.ParticipantID)})
		}
		heads, next, err := w.Rooms(org, members, status, q.PageQuery)
		page := api.RoomPage{Rooms: []api.Room{}, NextCursor: next}
		for _, head := range heads {
			page.Rooms = append(page.Rooms, w.room(head))
		}
		return page, err
	})
}

func checkRoomQuery(org string, q api.RoomQuery) (status api.Status, err error) {
	if err := domain.CheckOrg(org); err != nil {
		return "", err
	}
	if (q.ChannelID == "") != (q.ParticipantID == "") {
		return "", api.Errorf(api.InvalidRequest, "channel_id and participant_id go together: give both, or neither")
	}
	if q.ChannelID != "" {
		if err := checkMember(q.ChannelID, &q.ParticipantID); err != nil {
			return "", err
		}
	}
	if q.Status == "" {
		return "", nil
	}
	return domain.OneOf("status", q.Status, api.Active, api.Paused, api.Closed, api.Archived)
}
