package delivery

import "slices"

// origin says whose job it is. Only requests to agents have an agent.
type origin struct{ org, agent, room string }

// scheduler chooses the job that a queue starts next. It goes round-robin over the flows, and
// within a flow over its rooms, so that one backlog delays no other tenant and no other room.
type scheduler struct {
	perRoom int // the most workers that one room can have
	rooms   map[origin]*roomJobs
	flows   map[origin]*flow // by an origin without its room
	ready   []*flow          // the flows that have a ready room, in round-robin order
}

// flow is the unit of fair scheduling: all rooms of one tenant or, in the agents' queue, of one agent.
type flow struct {
	ready   []*roomJobs // the rooms that can start a job, in round-robin order
	running int
	listed  bool // it is in scheduler.ready
}

// roomJobs holds the keys of one origin's waiting jobs.
type roomJobs struct {
	origin
	flow    *flow
	fresh   []key // oldest first
	retries []key // their backoff is over, but they start only when no fresh job waits
	running int
	listed  bool // it is in flow.ready
}

// push adds a waiting job.
func (s *scheduler) push(from origin, k key, retry bool) {
	r := s.rooms[from]
	if r == nil {
		id := origin{org: from.org, agent: from.agent}
		if s.flows[id] == nil {
			s.flows[id] = &flow{}
		}
		r = &roomJobs{origin: from, flow: s.flows[id]}
		s.rooms[from] = r
	}
	if retry {
		r.retries = append(r.retries, k)
	} else {
		at, _ := slices.BinarySearch(r.fresh, k)
		r.fresh = slices.Insert(r.fresh, at, k)
	}
	s.relist(r)
}

// pop takes up to n jobs of the next room for one worker, skipping the flows that already have perFlow
// workers. It returns a nil room if no job can start. Otherwise, call done when the worker has finished.
func (s *scheduler) pop(n, perFlow int, newestFirst bool) (r *roomJobs, keys []key) {
	at := slices.IndexFunc(s.ready, func(f *flow) bool { return f.running < perFlow })
	if at < 0 {
		return nil, nil
	}
	f := s.ready[at]
	r = f.ready[0]
	s.ready, f.ready = slices.Delete(s.ready, at, at+1), f.ready[1:]
	f.listed, r.listed = false, false
	f.running++
	r.running++

	switch fresh := len(r.fresh); {
	case fresh == 0:
		keys, r.retries = split(r.retries, n)
	case newestFirst:
		r.fresh, keys = split(r.fresh, max(0, fresh-n))
	default:
		keys, r.fresh = split(r.fresh, n)
	}
	s.relist(r)
	return r, slices.Clone(keys)
}

// split returns the first n keys, or all if there are fewer, and the rest.
func split(keys []key, n int) (first, rest []key) {
	n = min(n, len(keys))
	return keys[:n], keys[n:]
}

// done ends the work that pop began.
func (s *scheduler) done(r *roomJobs) {
	r.flow.running--
	r.running--
	s.relist(r)
}

// relist puts a room and its flow at the back of the round-robin if they have become ready, and forgets them if they are idle.
func (s *scheduler) relist(r *roomJobs) {
	f, waiting := r.flow, len(r.fresh)+len(r.retries)
	if !r.listed && waiting > 0 && r.running < s.perRoom {
		r.listed, f.ready = true, append(f.ready, r)
	}
	if !f.listed && len(f.ready) > 0 {
		f.listed, s.ready = true, append(s.ready, f)
	}
	if waiting+r.running == 0 {
		delete(s.rooms, r.origin)
	}
	if len(f.ready)+f.running == 0 {
		delete(s.flows, origin{org: r.org, agent: r.agent})
	}
}

// prioritize moves a room to the front of the round-robin, if it is ready.
func (s *scheduler) prioritize(from origin) {
	if r := s.rooms[from]; r != nil && r.listed {
		moveToFront(r.flow.ready, r)
		moveToFront(s.ready, r.flow)
	}
}

func moveToFront[T comparable](list []T, item T) {
	copy(list[1:], list[:slices.Index(list, item)])
	list[0] = item
}
