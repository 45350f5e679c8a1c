package domain

import "time"

// Instant is a time in microseconds since 1970. Zero means "not set".
type Instant int64

// At returns the Instant of a time.
func At(t time.Time) Instant { return Instant(t.UnixMicro()) }

// Add returns the instant d later.
func (i Instant) Add(d time.Duration) Instant { return i + Instant(d.Microseconds()) }

// Sub returns the time from earlier to i.
func (i Instant) Sub(earlier Instant) time.Duration { return i.Time().Sub(earlier.Time()) }

// Time returns the instant in UTC.
func (i Instant) Time() time.Time { return time.UnixMicro(int64(i)).UTC() }

func (i Instant) plusSeconds(n int64) Instant { return i + Instant(n)*1e6 }
