package ops

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
)

const (
	// pieceBytes keeps a frame within a socket's limit even if every byte needs a six-byte escape.
	pieceBytes = api.MaxFrameBytes / 8
	// frameInterval lets tokens gather, since each frame costs two reads, and a post for each listener.
	frameInterval = 100 * time.Millisecond
)

// stream shows an answer to a room's sockets as it is written. The model never
// waits for them: what it writes between two frames becomes the second.
type stream struct {
	svc   *Service
	job   *job
	abort context.CancelCauseFunc
	seq   int

	mu      sync.Mutex
	pending []string
	state   string
	wake    chan struct{}
	ended   chan struct{}
	done    chan struct{}
}

// startStream returns nil, which does nothing, for an answer that is not streamed.
// abort stops the model once its answer can no longer be stored.
func (s *Service) startStream(ctx context.Context, j *job, abort context.CancelCauseFunc) *stream {
	if !j.prompt.Stream || s.cfg.Sockets == nil {
		return nil
	}
	st := &stream{
		svc: s, job: j, abort: abort, state: api.StreamPartial,
		wake: make(chan struct{}, 1), ended: make(chan struct{}), done: make(chan struct{}),
	}
	go st.run(context.WithoutCancel(ctx))
	return st
}

func (st *stream) emit(piece string) {
	if st != nil && piece != "" {
		st.update(func() { st.pending = append(st.pending, piece) })
	}
}

// finish sends the last frame, and returns once it is out.
func (st *stream) finish(stored bool) {
	if st == nil {
		return
	}
	state := api.StreamFailed
	if stored {
		state = api.StreamDone
	}
	st.update(func() { st.state = state })
	close(st.ended)
	<-st.done
}

func (st *stream) update(change func()) {
	st.mu.Lock()
	change()
	st.mu.Unlock()
	select {
	case st.wake <- struct{}{}:
	default:
	}
}

func (st *stream) run(ctx context.Context) {
	defer close(st.done)
	for range st.wake {
		st.mu.Lock()
		pieces, state := st.pending, st.state
		st.pending = nil
		st.mu.Unlock()

		var frames [][]byte
		for _, text := range st.merge(pieces) {
			frames = append(frames, st.frame(text, api.StreamPartial))
		}
		if state != api.StreamPartial {
			st.send(ctx, append(frames, st.frame("", state)))
			return
		}
		st.send(ctx, frames)
		select {
		case <-time.After(frameInterval):
		case <-st.ended:
		}
	}
}

// merge joins the pieces that have piled up. The first of all goes alone, as it
// would have if this goroutine had woken sooner.
func (st *stream) merge(pieces []string) (texts []string) {
	first := 0
	if st.seq == 0 {
		first = min(1, len(pieces))
	}
	for _, group := range [][]string{pieces[:first], pieces[first:]} {
		texts = append(texts, domain.Pieces(strings.ToValidUTF8(strings.Join(group, ""), "\uFFFD"), pieceBytes)...)
	}
	return texts
}

func (st *stream) frame(text, state string) []byte {
	frame := api.StreamFrame{Type: "stream", ChannelID: st.job.channel.ID, TriggerEventID: st.job.trigger.String(), Seq: st.seq, Text: text, State: state}
	if st.job.trigger.IsReply() {
		frame.ParentEventID = new(st.job.trigger.Parent().String())
	}
	st.seq++
	encoded, _ := json.Marshal(frame) // only ids and valid text
	return encoded
}

// audience is who hears a stream now, and why its answer can no longer be stored, if so.
type audience struct {
	listeners []string
	obstacle  string
}

// send looks the listeners up afresh, so that one who has been detached hears no more.
func (st *stream) send(ctx context.Context, frames [][]byte) {
	if len(frames) == 0 {
		return
	}
	lookup, cancel := context.WithTimeout(ctx, relayPatience)
	defer cancel()
	now, err := reading(lookup, st.svc, st.job.sc, st.readAudience)
	if err != nil {
		return // frames may be missed, and the answer goes on
	}
	if now.obstacle != "" {
		st.abort(refusal(st.job.failure(now.obstacle)))
	}
	st.svc.broadcast(ctx, now.listeners, frames)
}

func (st *stream) readAudience(w *work) (now audience, _ error) {
	head := w.Head(st.job.sc.ref())
	switch {
	case !head.Exists() || head.Incarnation != st.job.incarnation:
		return audience{obstacle: api.FailedRoomClosed}, nil
	case !head.Open():
		now.obstacle = api.FailedRoomClosed
	case !slices.Contains(head.Agents, st.job.channel.ID):
		now.obstacle = api.FailedDetached
	}
	if head.Live {
		now.listeners = w.Listeners(head.Ref)
	}
	return now, nil
}
