package delivery

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	smithytime "github.com/aws/smithy-go/time"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/access"
	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/sweep"
	"github.com/threadroom/threadroom/internal/table"
	"github.com/threadroom/threadroom/internal/table/tabletest"
	"github.com/threadroom/threadroom/internal/testkit/system"
)

// outside is a fake consumer. It accepts every event for which refuse is nil or returns false.
type outside struct {
	mu     sync.Mutex
	takes  time.Duration
	refuse func(bus.Entry) bool
	err    error // what a refusal returns
	calls  int
	taken  []bus.Entry
}

func everything(bus.Entry) bool { return true }

func (o *outside) refuses(refuse func(bus.Entry) bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.refuse = refuse
}

func (o *outside) Publish(ctx context.Context, entries []bus.Entry) []error {
	if err := smithytime.SleepWithContext(ctx, o.takes+time.Millisecond); err != nil {
		return []error{err}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.calls++; o.refuse != nil && o.refuse(entries[0]) {
		return []error{cmp.Or(o.err, errors.New("refused"))}
	}
	o.taken = append(o.taken, entries...)
	return make([]error, len(entries))
}

// texts returns the text of each event of a type that was taken.
func (o *outside) texts(detailType string) (texts []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, entry := range o.taken {
		var detail api.MessageDetail
		if entry.Type == detailType && json.Unmarshal(entry.JSON, &detail) == nil {
			texts = append(texts, detail.Event.Content.Text())
		}
	}
	return texts
}

// hanging is a model that takes ten seconds.
type hanging struct{}

func (hanging) Answer(ctx context.Context, _ agent.Prompt, _ func(string)) (string, error) {
	return "at last", smithytime.SleepWithContext(ctx, 10*time.Second)
}

// rig runs the queues and the operations under simulated time.
type rig struct {
	*Delivery
	t           *testing.T
	svc         *system.System
	engine      tabletest.Engine
	hook, other *outside
}

func withRig(t *testing.T, test func(*rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, engine: tabletest.NewMemory(), hook: new(outside), other: new(outside)}
		r.start()
		defer r.stop()
		test(r)
	})
}

func (r *rig) start() {
	log := slog.New(slog.DiscardHandler)
	var err error
	r.Delivery, err = Open(r.t.Context(), r.engine, log, Consumer{"hook", r.hook}, Consumer{"other", r.other})
	require.NoError(r.t, err)
	r.svc = system.New(system.Config{Table: r.Watch(r.engine), Bus: r.Delivery, Models: map[string]agent.Model{api.ProviderOpenAI: hanging{}}})
	r.Start(Workers{r.svc.Relay, r.svc.RelayTo, r.svc.Respond})
}

func (r *rig) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	r.Stop(ctx)
}

func (r *rig) room(org, id string) domain.Ref {
	_, err := r.svc.PutChannel(r.t.Context(), access.Backend(org), "web", api.ChannelSpec{Type: "websocket"})
	require.NoError(r.t, err)
	_, err = r.svc.CreateRoom(r.t.Context(), access.Backend(org), api.NewRoom{RoomID: &id})
	require.NoError(r.t, err)
	return domain.Ref{Org: org, Room: id}
}

func (r *rig) agent(ref domain.Ref, provider string) {
	_, err := r.svc.PutChannel(r.t.Context(), access.Backend(ref.Org), "bot", api.ChannelSpec{Type: "ai", Agent: &api.Agent{Provider: provider, MaxAnswersPerHour: new(api.Whole(1000))}})
	require.NoError(r.t, err)
	_, err = r.svc.Attach(r.t.Context(), access.Backend(ref.Org), ref.Room, api.Attachment{ChannelID: "bot"})
	require.NoError(r.t, err)
}

func (r *rig) say(ref domain.Ref, text string) api.Event {
	sent, err := r.svc.Send(r.t.Context(), access.Backend(ref.Org), ref.Room, api.Outbound{ChannelID: "web", Content: api.Text(text)})
	require.NoError(r.t, err)
	return sent.Event
}

func (r *rig) sayMany(ref domain.Ref, prefix string, n int) (texts []string) {
	for i := range n {
		texts = append(texts, r.say(ref, fmt.Sprint(prefix, i)).Content.Text())
	}
	return texts
}

// stored counts the jobs in the table whose partition key ends in suffix.
func (r *rig) stored(suffix string) (jobs int) {
	require.NoError(r.t, r.engine.Scan(r.t.Context(), func(item table.Item) error {
		if strings.HasPrefix(item.PK, "local#") && strings.HasSuffix(item.PK, suffix) {
			jobs++
		}
		return nil
	}))
	return jobs
}

func (r *rig) parked() (jobs int) {
	r.events[0].update(func() {
		for _, f := range r.events[0].failed {
			if f.parked() {
				jobs++
			}
		}
	})
	return jobs
}

// unlessShort returns full, or short under -short.
func unlessShort[T any](full, short T) T {
	if testing.Short() {
		return short
	}
	return full
}

// pass advances simulated time, and waits until all goroutines are idle.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestASlowConsumerGetsABacklogWholeAndInOrder(t *testing.T) {
	withRig(t, func(r *rig) {
		r.hook.takes = 50 * time.Millisecond
		texts := r.sayMany(r.room("acme", "r"), "message ", unlessShort(700, 15))
		pass(unlessShort(40*time.Second, 3*time.Second))
		require.Equal(r.t, texts, r.hook.texts(api.BusMessageCreated))
		require.Zero(r.t, r.stored(""))
	})
}

func TestAnHoursOutageAndARestartLoseNothingAndDeliverNothingDeleted(t *testing.T) {
	withRig(t, func(r *rig) {
		outage := unlessShort(time.Hour, 3*time.Minute)
		r.hook.refuses(everything)
		kept, erased := r.room("acme", "kept"), r.room("acme", "erased")
		r.say(kept, "hello")
		regretted := r.say(kept, "regretted")
		r.say(erased, "gone with its room")
		_, err := r.svc.Close(r.t.Context(), access.Backend(kept.Org), kept.Room)
		require.NoError(r.t, err)
		pass(outage / 2)

		_, err = r.svc.Delete(r.t.Context(), access.Backend(kept.Org), kept.Room, regretted.ID)
		require.NoError(r.t, errors.Join(err, r.svc.DeleteRoom(r.t.Context(), access.Backend(erased.Org), erased.Room, true)))
		_, err = r.svc.Sweep(r.t.Context(), sweep.Options{})
		require.NoError(r.t, err)
		r.stop()
		r.start()
		pass(outage / 2)
		require.Zero(r.t, r.parked(), "an outage parks nothing")
		require.Less(r.t, r.hook.calls, int(outage.Seconds()), "fewer than one call a second for these few events")

		r.hook.refuses(nil)
		pass(maxBackoff + 2*flushInterval)
		require.ElementsMatch(r.t, []string{"hello", ""}, r.hook.texts(api.BusMessageCreated))
		require.Len(r.t, r.hook.texts(api.BusRoomClosed), 1)
		require.Len(r.t, r.hook.texts(api.BusRoomDeleted), 1)
		require.Len(r.t, r.other.texts(api.BusMessageCreated), 3, "the other consumer got each once")
		require.Zero(r.t, r.stored(""))
	})
}

func TestADeletedRoomsMessagesGoOutOnlyOnAPromptFirstTry(t *testing.T) {
	withRig(t, func(r *rig) {
		r.hook.refuses(everything)
		ref := r.room("acme", "r")
		r.say(ref, "goodbye")
		require.NoError(r.t, r.svc.DeleteRoom(r.t.Context(), access.Backend(ref.Org), ref.Room, true))
		pass(100 * time.Millisecond)
		r.hook.refuses(nil)
		pass(time.Minute)
		require.Equal(r.t, []string{"goodbye"}, r.other.texts(api.BusMessageCreated))
		require.Empty(r.t, r.hook.taken)
		require.Zero(r.t, r.stored(""))
	})
}

func TestOnlyWhatIsRefusedWhileOthersSucceedIsParked(t *testing.T) {
	for name, unpark := range map[string]func(*rig){
		"until a replay":     func(r *rig) { require.Equal(r.t, 1, r.Replay()) },
		"or for ten minutes": func(*rig) { pass(parkedBackoff) },
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.hook.refuses(func(e bus.Entry) bool { return strings.Contains(string(e.JSON), "poison") })
				ref := r.room("acme", "r")
				r.say(ref, "poison")
				for i := range 30 {
					r.say(ref, "sound")
					pass(time.Second)
					require.Len(r.t, r.hook.texts(api.BusMessageCreated), i+1)
				}
				require.Equal(r.t, 1, r.parked())

				r.hook.refuses(nil)
				unpark(r)
				pass(2 * flushInterval)
				require.Contains(r.t, r.hook.texts(api.BusMessageCreated), "poison")
				require.Zero(r.t, r.stored(""))
			})
		})
	}
}

func TestManyRefusalsKeepNoSoundMessageWaiting(t *testing.T) {
	withRig(t, func(r *rig) {
		r.hook.refuses(func(e bus.Entry) bool { return !strings.Contains(string(e.JSON), "sound") })
		ref := r.room("acme", "r")
		r.sayMany(ref, "poison", unlessShort(300, breakerThreshold+2))
		for i := range unlessShort(130, 7) { // in full, long enough to retry the parked jobs twice
			if i == unlessShort(70, 1) {
				r.stop()
				r.start()
			}
			r.say(ref, "sound")
			pass(time.Second)
			require.Len(r.t, r.hook.texts(api.BusMessageCreated), i+1)
			pass(19 * time.Second)
		}
		require.Positive(r.t, r.parked())
	})
}

func TestManyRefusedRoomsKeepNoSoundRoomWaiting(t *testing.T) {
	withRig(t, func(r *rig) {
		r.hook.refuses(func(e bus.Entry) bool { return e.RoomID != "sound" })
		for i := range unlessShort(300, 20) {
			r.room("acme", fmt.Sprint("refused", i))
		}
		ref := r.room("acme", "sound")
		for i := range unlessShort(5, 1) {
			pass(5 * time.Second)
			r.say(ref, "hello")
			pass(time.Second)
			require.Len(r.t, r.hook.texts(api.BusMessageCreated), i+1)
		}
	})
}

func TestARefusedTenantThatKeepsWritingStarvesNobody(t *testing.T) {
	withRig(t, func(r *rig) {
		sound, refused := r.room("acme", "r"), r.room("refused", "r")
		r.hook.refuses(func(e bus.Entry) bool { return e.OrganizationID == "refused" })
		for i := range 45 {
			if i == 30 {
				r.say(sound, "hello")
			}
			r.say(refused, "again")
			pass(70 * time.Millisecond)
		}
		require.Equal(r.t, []string{"hello"}, r.hook.texts(api.BusMessageCreated))
	})
}

func TestAConsumerThatLimitsItsRateGetsNothingParked(t *testing.T) {
	withRig(t, func(r *rig) {
		var next time.Time
		r.hook.err = ErrBusy
		r.hook.refuses(func(bus.Entry) bool {
			early := time.Now().Before(next)
			if !early {
				next = time.Now().Add(200 * time.Millisecond)
			}
			return early
		})
		texts := r.sayMany(r.room("acme", "r"), "message ", unlessShort(100, 10))
		pass(5 * time.Minute)
		require.ElementsMatch(r.t, texts, r.hook.texts(api.BusMessageCreated))
	})
}

func TestALongOutageIsOnlyProbed(t *testing.T) {
	withRig(t, func(r *rig) {
		r.hook.refuses(everything)
		texts := r.sayMany(r.room("acme", "r"), "message ", unlessShort(500, 15))
		outage := unlessShort(time.Minute, 4*time.Second)
		pass(outage)
		require.LessOrEqual(r.t, r.hook.calls, breakerThreshold+1+int(outage/probeInterval))
		r.hook.refuses(nil)
		pass(2 * time.Second)
		require.ElementsMatch(r.t, texts, r.hook.texts(api.BusMessageCreated))
	})
}

func TestOneRoomsBacklogDelaysNoOtherRoom(t *testing.T) {
	withRig(t, func(r *rig) {
		r.hook.takes = 500 * time.Millisecond
		r.sayMany(r.room("acme", "busy"), "bulk", unlessShort(600, 10))
		r.say(r.room("acme", "quiet"), "urgent")
		pass(1100 * time.Millisecond)
		require.Contains(r.t, r.hook.texts(api.BusMessageCreated), "urgent")
	})
}

func TestAMessageThatIsDeletedBetweenItsEventsIsReadAgain(t *testing.T) {
	withRig(t, func(r *rig) {
		ref := r.room("acme", "r")
		r.agent(ref, api.ProviderExternal)
		pass(time.Second)
		r.hook.takes = 4 * time.Second
		regretted := r.say(ref, "@bot secret")
		pass(time.Second)
		_, err := r.svc.Delete(r.t.Context(), access.Backend(ref.Org), ref.Room, regretted.ID)
		require.NoError(r.t, err)
		pass(time.Minute)
		require.Equal(r.t, []string{""}, r.hook.texts(api.BusMessageCreated))
	})
}

func TestARequestThatIsRepeatedWhileItWaitsIsQueuedOnce(t *testing.T) {
	withRig(t, func(r *rig) {
		ref := r.room("acme", "r")
		r.agent(ref, api.ProviderOpenAI)
		r.say(ref, "@bot")
		pass(2 * time.Second)
		at := slices.IndexFunc(r.other.taken, func(e bus.Entry) bool { return e.Type == api.BusAgentRequested })
		require.NoError(r.t, r.Publish(r.t.Context(), r.other.taken[at:at+1])[0])
		require.Equal(r.t, 1, r.stored("#agents"))
	})
}

func TestARetrySparesTheConsumerWhatItHasTaken(t *testing.T) {
	withRig(t, func(r *rig) {
		ref := r.room("acme", "r")
		r.agent(ref, api.ProviderExternal)
		r.hook.refuses(func(e bus.Entry) bool { return e.Type == api.BusMessageCreated })
		r.say(ref, "@bot")
		pass(time.Minute)
		r.hook.refuses(nil)
		pass(time.Minute)
		require.Len(r.t, r.hook.texts(api.BusAgentRequested), 1)
		require.Len(r.t, r.hook.texts(api.BusMessageCreated), 1)
	})
}

func TestOneTenantsBacklogDelaysNoOthersEventsAndNoHook(t *testing.T) {
	if testing.Short() {
		t.Skip("only a large backlog could delay the other tenant")
	}
	withRig(t, func(r *rig) {
		r.hook.takes = time.Second
		for i := range 20 {
			r.sayMany(r.room("busy", fmt.Sprint("r", i)), "bulk", 20)
		}
		r.stop()
		r.start()
		urgent := r.sayMany(r.room("quiet", "r"), "urgent", 10)
		_, err := r.svc.Close(r.t.Context(), access.Backend("busy"), "r19")
		require.NoError(r.t, err)
		pass(5500 * time.Millisecond) // the whole backlog takes 50 s
		require.Contains(r.t, r.hook.texts(api.BusMessageCreated), urgent[0])
		require.Len(r.t, r.hook.texts(api.BusRoomClosed), 1)
		pass(20 * time.Second)
		require.Subset(r.t, r.hook.texts(api.BusMessageCreated), urgent)
	})
}

func TestAHangingModelLosesNoRequestAndDelaysNoOtherAgent(t *testing.T) {
	withRig(t, func(r *rig) {
		slow, quick := r.room("acme", "r"), r.room("other", "r")
		r.agent(slow, api.ProviderOpenAI)
		r.agent(quick, api.ProviderEcho)
		requests := unlessShort(400, 3)
		r.sayMany(slow, "@bot ", requests)
		pass(time.Second)
		r.say(quick, "@bot echo")
		pass(10 * time.Millisecond)
		answers := func(text string) int {
			return len(slices.DeleteFunc(r.other.texts(api.BusMessageCreated), func(got string) bool { return got != text }))
		}
		require.Equal(r.t, 2, answers("@bot echo"))

		pass(unlessShort(30*time.Second, time.Second)) // so that the restart interrupts some answers
		r.stop()
		r.start()
		pass(2 * time.Minute)
		require.Equal(r.t, requests, answers("at last"))
	})
}

func TestAJobWhoseCommitLandedUnansweredIsFound(t *testing.T) {
	withRig(t, func(r *rig) {
		ref := r.room("acme", "r")
		faulty := tabletest.NewFaulty(r.engine, tabletest.Faults{})
		faulty.Script(1, tabletest.IsCommit, tabletest.LostAfter)
		r.svc = system.New(system.Config{Table: r.Watch(faulty.Handler("request"))})
		r.say(ref, "hello")
		pass(2 * time.Second)
		require.Equal(r.t, []string{"hello"}, r.hook.texts(api.BusMessageCreated))
	})
}

// stalled is the embedded engine on a full disk: it holds one commit, and refuses all others meanwhile.
type stalled struct {
	table.Table
	held atomic.Pointer[[]table.Write]
}

func (s *stalled) Commit(ctx context.Context, token string, writes []table.Write) error {
	if s.held.Load() != nil {
		return &table.Outage{Notice: "the disk is full", Cause: errors.ErrUnsupported}
	}
	if token == "stall" {
		s.held.Store(&writes)
		return table.ErrUnknown
	}
	return s.Table.Commit(ctx, token, writes)
}

func TestAJobWhoseCommitLandsAnHourLateStillRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, engine := t.Context(), &stalled{Table: tabletest.NewMemory()}
		d, err := Open(ctx, engine, slog.New(slog.DiscardHandler))
		require.NoError(t, err)
		var relayed atomic.Int64
		d.Start(Workers{Relay: func(_ context.Context, changes []table.Change) []error {
			relayed.Add(int64(len(changes)))
			return make([]error, len(changes))
		}})
		defer d.Stop(ctx)
		head := table.Write{Item: table.Item{Key: table.Key{PK: "r#acme#r", SK: "H"}, Rev: "1"}}
		require.ErrorIs(t, d.Watch(engine).Commit(ctx, "stall", []table.Write{head}), table.ErrUnknown)
		pass(time.Hour)
		require.NoError(t, engine.Commit(ctx, "", *engine.held.Swap(nil)))
		pass(time.Minute)
		require.EqualValues(t, 1, relayed.Load())
	})
}

// slowForOneRoom takes two seconds to reject the hooks of the room "slow", and accepts all others at once.
type slowForOneRoom struct{}

func (slowForOneRoom) Publish(_ context.Context, entries []bus.Entry) []error {
	if entries[0].RoomID != "slow" {
		return []error{nil}
	}
	time.Sleep(2 * time.Second)
	return []error{errors.New("rejected")}
}

func TestPendingHooksWaitsForASlowHookThatOthersOvertake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, err := Open(t.Context(), tabletest.NewMemory(), slog.New(slog.DiscardHandler), Consumer{"hook", slowForOneRoom{}})
		require.NoError(t, err)
		d.Start(Workers{})
		defer d.Stop(t.Context())
		publish := func(room string) {
			d.Publish(t.Context(), []bus.Entry{{ID: room, RoomID: room, Type: api.BusRoomClosed, JSON: []byte("{}")}})
		}
		publish("slow")
		time.AfterFunc(100*time.Millisecond, func() { publish("quick") })
		pending, err := d.PendingHooks(t.Context(), time.Minute, false)
		require.NoError(t, err)
		require.Equal(t, 1, pending)
	})
}

func TestPendingHooksDoesNotWaitForRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lastFirstAttempt time.Time
		tried := map[string]bool{}
		consumer := &outside{refuse: func(hook bus.Entry) bool {
			if !tried[hook.ID] {
				tried[hook.ID], lastFirstAttempt = true, time.Now()
			}
			return true
		}}
		d, err := Open(t.Context(), tabletest.NewMemory(), slog.New(slog.DiscardHandler), Consumer{"hook", consumer})
		require.NoError(t, err)
		for i := range 40 {
			d.Publish(t.Context(), []bus.Entry{{ID: fmt.Sprint(i), RoomID: fmt.Sprint(i % 3), Type: api.BusRoomClosed, JSON: []byte("{}")}})
		}
		d.Start(Workers{})
		defer d.Stop(t.Context())
		pending, err := d.PendingHooks(t.Context(), time.Hour, false)
		require.NoError(t, err)
		require.Equal(t, 40, pending)
		require.Zero(t, time.Since(lastFirstAttempt), "it waited on after every hook had been tried")
	})
}
