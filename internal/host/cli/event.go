package cli

import (
	"fmt"
	"strings"

	"github.com/threadroom/threadroom/api"
)

// describeEvent formats an event as a heading followed by its text. Each line of the text is quoted,
// so that a message cannot imitate another event's heading. branch and indent draw the tree around a
// reply.
func describeEvent(e api.Event, branch, indent string) string {
	heading := []string{fmt.Sprintf("#%d %s", e.Index, member(e.Source.ChannelID, e.Source.ParticipantID)), timestamp(e.CreatedAt), e.ID}
	if e.ParentEventID != nil && branch == "" {
		heading = append(heading, "reply to "+*e.ParentEventID)
	}
	if e.Thread != nil && e.ParentEventID == nil {
		heading = append(heading, count(e.Thread.ReplyCount, "reply", "replies"))
	}
	if e.EditedAt != nil && e.DeletedAt == nil {
		heading = append(heading, "edited")
	}
	text := branch + oneLine(strings.Join(heading, " · "))
	switch {
	case e.Content == nil:
		return text + " · deleted"
	case e.Content.TargetEventID != "":
		return text + oneLine(fmt.Sprintf(" · %s of %s", e.Type, e.Content.TargetEventID))
	}
	quote := "\n" + indent + "> "
	return text + quote + strings.NewReplacer("\r\n", quote, "\n", quote).Replace(describeContent(e.Content))
}

func describeContent(content *api.Content) string {
	switch content.Type {
	case "text", "rich", "system":
		return content.Text()
	}
	label := content.Type
	if content.URL != nil {
		label += " " + *content.URL
	}
	if content.Latitude != nil && content.Longitude != nil {
		label += fmt.Sprintf(" %g,%g", *content.Latitude, *content.Longitude)
	}
	return strings.TrimSpace("[" + label + "] " + content.Text())
}

func member(channel string, participant *string) string {
	if participant == nil {
		return channel
	}
	return oneLine(*participant) + " (" + channel + ")"
}
