package delivery

import "slices"

// lane names the jobs of one room and, among requests, of one agent there.
type lane struct{ org, agent, room string }

// roomJobs holds the keys of a lane's jobs that could start, oldest first.
type roomJobs struct {
	lane
	group   *group
	untried []key
	retries []key // whose backoff is over; they wait for the untried
	running int
	listed  bool // in its group's rooms
}

// group is a tenant's lanes or, among requests, one agent's.
type group struct {
	rooms   []*roomJobs // those that could start a job, in the order of their turns
	running int
	listed  bool // in the lanes' groups
}

// lanes decides whose turn it is. Groups take turns, and within each its rooms
// do, so that no backlog delays another tenant or another room.
type lanes struct {
	perRoom int
	rooms   map[lane]*roomJobs
	byGroup map[lane]*group
	groups  []*group // those that have rooms, in the order of their turns
}

// room returns a lane's jobs. Call update after changing them.
func (l *lanes) room(id lane) *roomJobs {
	if l.rooms[id] == nil {
		groupID := lane{org: id.org, agent: id.agent}
		if l.byGroup[groupID] == nil {
			l.byGroup[groupID] = &group{}
		}
		l.rooms[id] = &roomJobs{lane: id, group: l.byGroup[groupID]}
	}
	return l.rooms[id]
}

// update gives a room a turn if it can use one, and forgets it if it is idle.
func (l *lanes) update(r *roomJobs) {
	g, waiting := r.group, len(r.untried)+len(r.retries)
	if !r.listed && waiting > 0 && r.running < l.perRoom {
		r.listed, g.rooms = true, append(g.rooms, r)
	}
	if !g.listed && len(g.rooms) > 0 {
		g.listed, l.groups = true, append(l.groups, g)
	}
	if waiting+r.running == 0 {
		delete(l.rooms, r.lane)
	}
	if len(g.rooms)+g.running == 0 {
		delete(l.byGroup, lane{org: r.org, agent: r.agent})
	}
}

// next returns the room whose turn it is, of the groups with fewer than limit workers, or nil.
// It counts one more worker there, until release.
func (l *lanes) next(limit int) *roomJobs {
	at := slices.IndexFunc(l.groups, func(g *group) bool { return g.running < limit })
	if at < 0 {
		return nil
	}
	g := l.groups[at]
	r := g.rooms[0]
	l.groups, g.rooms = slices.Delete(l.groups, at, at+1), g.rooms[1:]
	g.listed, r.listed = false, false
	g.running, r.running = g.running+1, r.running+1
	return r
}

// promote gives a room the next turn, if it is waiting for one.
func (l *lanes) promote(r *roomJobs) {
	if r.listed {
		moveToFront(r.group.rooms, r)
		moveToFront(l.groups, r.group)
	}
}

func moveToFront[T comparable](list []T, item T) {
	copy(list[1:], list[:slices.Index(list, item)])
	list[0] = item
}

func (l *lanes) release(r *roomJobs) {
	r.group.running, r.running = r.group.running-1, r.running-1
	l.update(r)
}

// take removes up to n keys. With newestFirst, an untried job comes from the end.
func (r *roomJobs) take(n int, newestFirst bool) (keys []key) {
	from := &r.untried
	if len(r.untried) == 0 {
		from, newestFirst = &r.retries, false
	}
	n = min(n, len(*from))
	if rest := len(*from) - n; newestFirst {
		keys, *from = (*from)[rest:], (*from)[:rest]
	} else {
		keys, *from = (*from)[:n], (*from)[n:]
	}
	return slices.Clone(keys)
}
