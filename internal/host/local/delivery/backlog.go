package delivery

import "time"

// Backlog is the jobs of one queue that have not succeeded yet.
type Backlog struct {
	Queue string
	Jobs  int
	Age   time.Duration // of the oldest
}

// Backlogs returns the backlog of each queue.
func (d *Delivery) Backlogs() (all []Backlog) {
	for _, q := range d.all {
		all = append(all, q.backlog())
	}
	return all
}

func (q *queue) backlog() Backlog {
	q.mu.Lock()
	defer q.mu.Unlock()
	b, oldest := Backlog{Queue: q.name}, key(time.Now().UnixNano())
	for k := range q.scheduled {
		b.Jobs, oldest = b.Jobs+1, min(oldest, k)
	}
	for k := range q.failed {
		if _, counted := q.scheduled[k]; !counted {
			b.Jobs, oldest = b.Jobs+1, min(oldest, k)
		}
	}
	if b.Jobs > 0 {
		b.Age = oldest.age()
	}
	return b
}
