package domain

import "time"

// Quota counts uses over a sliding window. Uses that lie close together share a
// bucket until the last of them leaves the window. That keeps the record small,
// and never lets a window hold too many.
type Quota []struct {
	Last  Instant `json:"at"`
	Count int     `json:"n"`
}

// period is the length of a Quota's window, and of one of its buckets.
type period struct{ window, bucket time.Duration }

var (
	perHour   = period{time.Hour, time.Minute}
	perMinute = period{time.Minute, 5 * time.Second}
)

// spend counts one more use, or returns false if the window is full.
func (q *Quota) spend(p period, limit int, now Instant) bool {
	buckets := *q
	for len(buckets) > 0 && buckets[0].Last.Add(p.window) <= now {
		buckets = buckets[1:]
	}
	used := 0
	for _, bucket := range buckets {
		used += bucket.Count
	}
	if used >= limit {
		return false
	}
	width := Instant(p.bucket.Microseconds())
	if len(buckets) == 0 || buckets[len(buckets)-1].Last/width < now/width {
		buckets = append(buckets, make(Quota, 1)...)
	}
	last := &buckets[len(buckets)-1]
	last.Last, last.Count = max(last.Last, now), last.Count+1
	*q = buckets
	return true
}
