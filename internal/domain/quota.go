package domain

import "time"

// Quota is a sliding-window rate limit. Uses that are close in time share a bucket,
// which keeps the record small. A bucket counts until its latest use leaves the
// window, so no window ever holds more than the limit.
type Quota []struct {
	Last    Instant `json:"at"`
	Count   int     `json:"n"`
	Unknown Unknown `json:",embed"`
}

// period is the length of a Quota's window, and of one of its buckets.
type period struct{ window, bucket time.Duration }

var (
	perHour   = period{time.Hour, time.Minute}
	perMinute = period{time.Minute, 5 * time.Second}
)

// count adds one use, or returns false if the window is full.
func (q *Quota) count(p period, limit int, now Instant) bool {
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
