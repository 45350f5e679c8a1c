// Supportdesk follows one support conversation over SMS: an agent answers, a
// person takes over, and the transcript is archived when the idle room closes.
// This file is the story. desk.go is the code that you would deploy.
//
//	go run ./examples/supportdesk
package main

import (
	"context"
	"fmt"
	"time"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/client"
	"github.com/threadroom/threadroom/examples/internal/sandbox"
)

func main() { sandbox.Run(run) }

func run(ctx context.Context, url string) error {
	c, err := client.New(url)
	if err != nil {
		return err
	}
	d := &desk{client: c, handled: map[string]bool{}}
	if err := d.register(ctx); err != nil {
		return err
	}
	bus := &rule{client: c, handler: d.handler()}

	fmt.Println("A customer texts. Routing opens a room, and the assistant answers.")
	first, err := text(ctx, d, "SM1", "Where is my parcel?")
	if err != nil {
		return err
	}
	room := first.Event.RoomID
	if err := bus.deliverUntil(ctx, func() bool { return d.texts == 1 }); err != nil {
		return err
	}

	fmt.Println("\nThe carrier delivers that text a second time, and nothing happens twice.")
	if _, err := text(ctx, d, "SM1", "Where is my parcel?"); err != nil {
		return err
	}

	fmt.Println("\nThe customer wants a person. The assistant hands over, and leaves the room.")
	if _, err := text(ctx, d, "SM2", "It never came. Can I talk to a person?"); err != nil {
		return err
	}
	if err := bus.deliverUntil(ctx, func() bool { return d.texts == 2 }); err != nil {
		return err
	}

	fmt.Println("\nSam answers from the staff's inbox, and the same bridge carries it.")
	answer := api.Message{ChannelID: inbox, SenderID: new("sam"), Content: api.Text("Sorry about that. A new one ships today.")}
	if _, err := c.Inbound(ctx, api.Inbound{Message: answer, RoomID: &room}); err != nil {
		return err
	}
	if err := bus.deliverUntil(ctx, func() bool { return d.texts == 3 }); err != nil {
		return err
	}
	if _, err := text(ctx, d, "SM3", "Thank you!"); err != nil {
		return err
	}

	fmt.Println("\nAn hour passes. The room closes, and its hook archives the transcript.")
	if _, err := c.AdvanceClock(ctx, time.Hour+time.Second); err != nil {
		return err
	}
	if err := c.Sweep(ctx); err != nil {
		return err
	}
	if err := bus.deliverUntil(ctx, func() bool { return d.archived == 1 }); err != nil {
		return err
	}

	fmt.Println("\nThe customer's next text starts a new conversation.")
	next, err := text(ctx, d, "SM4", "It has arrived.")
	if err != nil {
		return err
	}
	successor, err := c.Room(ctx, next.Event.RoomID)
	if err != nil {
		return err
	}
	fmt.Println("  it names the archived room as the one before it:", *successor.PreviousRoomID == room)
	return nil
}

// text simulates the customer sending an SMS through their carrier.
func text(ctx context.Context, d *desk, carrierID, body string) (api.Sent, error) {
	const customer = "+1 (202) 555-0143"
	sent, err := d.receiveSMS(ctx, carrierID, customer, body)
	if err != nil {
		return api.Sent{}, err
	}
	outcome := ""
	if sent.Duplicate {
		outcome = " [duplicate]"
	} else if sent.RoomCreated {
		outcome = " [new room]"
	}
	fmt.Printf("  SMS from %s: %s%s\n", customer, body, outcome)
	return sent, nil
}

// rule simulates an EventBridge rule by polling the local server's bus.
type rule struct {
	client  *client.Client
	handler client.BusHandler
	after   int64
}

func (r *rule) deliverUntil(ctx context.Context, done func() bool) error {
	for !done() {
		time.Sleep(20 * time.Millisecond)
		page, err := r.client.Bus(ctx, r.after)
		if err != nil {
			return err
		}
		for _, event := range page.Events {
			if err := r.handler.Handle(ctx, event); err != nil {
				return err
			}
		}
		r.after = page.Next
	}
	return nil
}
