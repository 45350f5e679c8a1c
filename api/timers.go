package api

// Timers pause and close an idle room. A nil threshold turns that timer off.
type Timers struct {
	InactiveAfterSeconds   *Whole `json:"inactive_after_seconds"`
	ClosedAfterSeconds     *Whole `json:"closed_after_seconds"`
	WarnBeforeCloseSeconds *Whole `json:"warn_before_close_seconds"`
	ResumeOnMessage        bool   `json:"resume_on_message"`
	ResetBy                string `json:"reset_by,omitzero"`
	LastActivityAt         *Time  `json:"last_activity_at"`
}

// The values of Timers.ResetBy.
const (
	ResetByAny     = "any"
	ResetByInbound = "inbound"
)

// Seconds returns a threshold for [Timers].
func Seconds(n int64) *Whole { return new(Whole(n)) }

// TimersPatch is the body of PATCH /v1/rooms/{id}/timers.
type TimersPatch struct {
	InactiveAfterSeconds   Patch[Whole]  `json:"inactive_after_seconds,omitzero"`
	ClosedAfterSeconds     Patch[Whole]  `json:"closed_after_seconds,omitzero"`
	WarnBeforeCloseSeconds Patch[Whole]  `json:"warn_before_close_seconds,omitzero"`
	ResumeOnMessage        Patch[bool]   `json:"resume_on_message,omitzero"`
	ResetBy                Patch[string] `json:"reset_by,omitzero"`
	LastActivityAt         Patch[Time]   `json:"last_activity_at,omitzero"`
}

// Transition is the next change of status that a room's timers will make.
type Transition struct {
	Status Status `json:"status"`
	At     Time   `json:"at"`
}

// TimerCheck is the response to POST /v1/check-timers.
type TimerCheck struct {
	Transitioned []Room `json:"transitioned"`
	HasMore      bool   `json:"has_more"`
}
