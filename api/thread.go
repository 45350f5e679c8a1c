package api

// Summary describes a thread that has replies.
type Summary struct {
	RootEventID        string   `json:"root_event_id"`
	ReplyCount         int64    `json:"reply_count"`
	LastReplyAt        Time     `json:"last_reply_at"`
	LastReplyID        string   `json:"last_reply_id"`
	RecentParticipants []string `json:"recent_participants"`
}

// Summaries holds a Summary for each root that was asked for and has replies.
type Summaries struct {
	Summaries map[string]Summary `json:"summaries"`
}

// ThreadPage is a page of a room's thread roots, ordered by latest reply.
type ThreadPage struct {
	Roots      []Event `json:"roots"`
	NextCursor *string `json:"next_cursor"`
}
