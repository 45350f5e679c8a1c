package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/client"
)

type treeCmd struct {
	Room  string  `arg:"" help:"The room's id."`
	Event *string `arg:"" optional:"" help:"The id of any message, to print only its thread."`
}

func (*treeCmd) Help() string {
	return `With --json, each line is {"event": ..., "replies": [...]}.

Examples:

  threadroom tree standup
  threadroom tree standup EVENT`
}

func (cmd *treeCmd) Run(ctx context.Context, a *app, c *client.Client) error {
	if cmd.Event != nil {
		root, err := c.Event(ctx, cmd.Room, *cmd.Event)
		if err == nil && root.ParentEventID != nil {
			root, err = c.Event(ctx, cmd.Room, *root.ParentEventID)
		}
		if err != nil {
			return err
		}
		return showThread(ctx, a, c, root)
	}
	empty := true
	for root, err := range c.AllEvents(ctx, cmd.Room, api.EventQuery{TopLevelOnly: true, Limit: fullPage()}) {
		if err != nil {
			return err
		}
		if err := showThread(ctx, a, c, root); err != nil {
			return err
		}
		empty = false
	}
	if empty {
		a.note("The room has no messages.")
	}
	return nil
}

func showThread(ctx context.Context, a *app, c *client.Client, root api.Event) error {
	thread := struct {
		Event   api.Event   `json:"event"`
		Replies []api.Event `json:"replies"`
	}{root, []api.Event{}}
	if root.Thread != nil && root.ParentEventID == nil {
		for reply, err := range c.AllEvents(ctx, root.RoomID, api.EventQuery{ParentEventID: root.ID, Limit: fullPage()}) {
			if err != nil {
				return err
			}
			thread.Replies = append(thread.Replies, reply)
		}
	}
	lines := []string{describeEvent(root, "", "")}
	for i, reply := range thread.Replies {
		if i < len(thread.Replies)-1 {
			lines = append(lines, describeEvent(reply, "├─ ", "│  "))
		} else {
			lines = append(lines, describeEvent(reply, "└─ ", "   "))
		}
	}
	return a.show(thread, strings.Join(lines, "\n"))
}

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
