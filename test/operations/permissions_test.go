package operations_test

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/access"
	"github.com/threadroom/threadroom/internal/table/tabletest"
)

// forParticipants names the operations that a socket's participant may call. A new operation is refused until it is added here.
var forParticipants = []string{"Say", "Event", "Events", "Edit", "Delete", "Ping"}

// callEveryOperation calls each method of rooms.Service with plausible arguments, and checks its error.
func (r *rig) callEveryOperation(caller access.Caller, room, event string, check func(operation string, err error, cost tabletest.Usage)) {
	content := api.Text("hello")
	arguments := []any{
		api.Edit{Content: content}, api.Message{Content: content}, api.NewRoom{RoomID: &room}, []string{event},
		api.Outbound{Message: message("ann", "hello", "")}, api.Inbound{Message: message("ann", "hello", ""), RoomID: &room},
	}
	service := reflect.ValueOf(r.Service)
	require.Greater(r.t, service.NumMethod(), 25)
	for method, operation := range service.Methods() {
		signature := operation.Type()
		require.Equal(r.t, reflect.TypeFor[access.Caller](), signature.In(1), "%s must take a Caller", method.Name)
		in, ids := []reflect.Value{reflect.ValueOf(r.ctx), reflect.ValueOf(caller)}, []string{room, event}
		for i := len(in); i < signature.NumIn(); i++ {
			in = append(in, reflect.Zero(signature.In(i)))
			if signature.In(i) == reflect.TypeFor[string]() {
				in[i], ids = reflect.ValueOf(ids[0]), ids[1:]
			} else if at := slices.IndexFunc(arguments, func(a any) bool { return reflect.TypeOf(a) == signature.In(i) }); at >= 0 {
				in[i] = reflect.ValueOf(arguments[at])
			}
		}
		var out []reflect.Value
		cost := r.cost(func() { out = operation.Call(in) })
		err, _ := reflect.TypeAssert[error](out[len(out)-1])
		check(method.Name, err, cost)
	}
}

func (r *rig) requireRefusedBeforeAnyRead(operation string, err error, cost tabletest.Usage) {
	require.ErrorIs(r.t, err, api.Forbidden, operation)
	require.Zero(r.t, cost, operation)
}

func TestAParticipantMayCallOnlyTheOperationsOfASocket(t *testing.T) {
	metered(t, func(r *rig) {
		var allowed []string
		r.callEveryOperation(r.connect("ann"), r.room, r.say("ann", "her own", ""), func(operation string, err error, cost tabletest.Usage) {
			if !slices.Contains(forParticipants, operation) {
				r.requireRefusedBeforeAnyRead(operation, err, cost)
			} else if err == nil || operation == "Edit" && errors.Is(err, api.EventNotFound) { // Delete comes first
				allowed = append(allowed, operation)
			}
		})
		require.ElementsMatch(t, forParticipants, allowed)
	})
}

func TestAParticipantMayCallNothingInAnotherRoom(t *testing.T) {
	metered(t, func(r *rig) {
		ann := r.connect("ann")
		r.room = r.create("other", api.NewRoom{})
		r.callEveryOperation(ann, r.room, r.say("ann", "she is attached here too", ""), r.requireRefusedBeforeAnyRead)
	})
}

func TestAParticipantMayCallNothingAfterADetach(t *testing.T) {
	metered(t, func(r *rig) {
		ann, event := r.connect("ann"), r.say("ann", "her own", "")
		require.NoError(t, r.Detach(r.ctx, backend, r.room, "web", new("ann")))
		r.say("ann", "this attaches her again, under a new binding", "")
		r.callEveryOperation(ann, r.room, event, func(operation string, err error, cost tabletest.Usage) {
			require.ErrorIs(t, err, api.Forbidden, operation)
			require.Zero(t, cost.Commits, operation)
		})
	})
}

func TestTheZeroCallerMayCallNothing(t *testing.T) {
	metered(t, func(r *rig) {
		r.callEveryOperation(access.Caller{}, r.room, r.say("ann", "hello", ""), r.requireRefusedBeforeAnyRead)
	})
}

func TestTheBackendMayCallEverythingButSay(t *testing.T) {
	metered(t, func(r *rig) {
		r.callEveryOperation(backend, r.room, r.say("ann", "hello", ""), func(operation string, err error, _ tabletest.Usage) {
			require.Equal(t, operation == "Say", errors.Is(err, api.Forbidden), operation)
		})
	})
}

func TestAParticipantCannotChangeAnothersMessageOrSeeItsRawPayload(t *testing.T) {
	metered(t, func(r *rig) {
		m := message("bob", "hello", "")
		m.RawPayload = []byte(`"secret"`)
		ann, id := r.connect("ann"), ok(r.try(m)).Event.ID
		_, err := r.Edit(r.ctx, ann, r.room, id, api.Edit{Content: api.Text("mine now")})
		require.ErrorIs(t, err, api.Forbidden)
		_, err = r.Delete(r.ctx, ann, r.room, id)
		require.ErrorIs(t, err, api.Forbidden)
		require.Nil(t, ok(r.Event(r.ctx, ann, r.room, id)).Source.RawPayload)
		require.JSONEq(t, `"secret"`, string(ok(r.Event(r.ctx, backend, r.room, id)).Source.RawPayload))
	})
}
