// Threading shows how replies gather under a root, and the ways to read them.
//
//	go run ./examples/threading
package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/client"
	"github.com/threadroom/threadroom/examples/internal/sandbox"
)

const room = "launch"

func main() { sandbox.Run(run) }

func run(ctx context.Context, url string) error {
	c, err := client.New(url)
	if err != nil {
		return err
	}
	if err := setUp(ctx, c); err != nil {
		return err
	}

	fmt.Println("A message without a parent is a root. Name it as the parent to reply.")
	root, err := say(ctx, c, "ann", "", "Is the release ready?")
	if err != nil {
		return err
	}
	reply, err := say(ctx, c, "bob", root.ID, "One test still fails.")
	if err != nil {
		return err
	}

	fmt.Println("\nThreads are one level deep: a reply to a reply joins the root.")
	nested, err := say(ctx, c, "ann", reply.ID, "Which one?")
	if err != nil {
		return err
	}
	fmt.Println("  its parent is the root:", *nested.ParentEventID == root.ID)

	fmt.Println("\nAn agent that is mentioned in a thread answers in that thread.")
	mention, err := say(ctx, c, "bob", root.ID, "@echo the upload test")
	if err != nil {
		return err
	}
	answer, err := nextReply(ctx, c, mention)
	if err != nil {
		return err
	}
	fmt.Println(" ", line(answer))

	fmt.Println("\nA parent that does not exist never loses the message.")
	if _, err := say(ctx, c, "cho", "no-such-event", "Lunch, anyone?"); err != nil {
		return err
	}

	fmt.Println("\nThe main timeline holds the roots, and each thread is read on its own.")
	if err := printRoom(ctx, c); err != nil {
		return err
	}

	fmt.Println("\nA summary describes a thread without reading its replies.")
	summaries, err := c.Summaries(ctx, room, root.ID)
	if err != nil {
		return err
	}
	summary := summaries[root.ID]
	fmt.Printf("  %d replies, most recently from %s\n", summary.ReplyCount, strings.Join(summary.RecentParticipants, ", "))
	return nil
}

func setUp(ctx context.Context, c *client.Client) error {
	if _, err := c.PutChannel(ctx, "web", api.ChannelSpec{Type: "websocket"}); err != nil {
		return err
	}
	// The echo provider needs no model. For a real one, name bedrock or openai.
	if _, err := c.PutChannel(ctx, "echo", api.ChannelSpec{Type: "ai", Agent: &api.Agent{Provider: api.ProviderEcho}}); err != nil {
		return err
	}
	if _, err := c.CreateRoom(ctx, api.NewRoom{RoomID: new(room)}); err != nil {
		return err
	}
	_, err := c.Attach(ctx, room, api.Attachment{ChannelID: "echo"})
	return err
}

func say(ctx context.Context, c *client.Client, sender, parentID, text string) (api.Event, error) {
	sent, err := c.Inbound(ctx, api.Inbound{
		RoomID:    new(room),
		ChannelID: "web", SenderID: &sender, Content: api.Text(text), ParentEventID: parentID,
	})
	if err != nil {
		return api.Event{}, err
	}
	fmt.Println(" ", line(sent.Event))
	for _, warning := range sent.Warnings {
		fmt.Println("  stored with the warning", warning.Code)
	}
	return sent.Event, nil
}

// nextReply polls to keep the example short. A real program would get the reply from a socket or a bus rule.
func nextReply(ctx context.Context, c *client.Client, after api.Event) (api.Event, error) {
	query := api.EventQuery{ParentEventID: after.ID, AfterIndex: new(api.Whole(after.Index))}
	for {
		for reply, err := range c.AllEvents(ctx, room, query) {
			return reply, err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func printRoom(ctx context.Context, c *client.Client) error {
	for root, err := range c.AllEvents(ctx, room, api.EventQuery{TopLevelOnly: true}) {
		if err != nil {
			return err
		}
		fmt.Println(" ", line(root))
		if root.Thread == nil {
			continue
		}
		for reply, err := range c.AllEvents(ctx, room, api.EventQuery{ParentEventID: root.ID}) {
			if err != nil {
				return err
			}
			fmt.Println("     ", line(reply))
		}
	}
	return nil
}

func line(e api.Event) string {
	speaker := e.Source.ChannelID
	if e.Source.ParticipantID != nil {
		speaker = *e.Source.ParticipantID
	}
	return fmt.Sprintf("#%d %s: %s", e.Index, speaker, e.Content.Text())
}
