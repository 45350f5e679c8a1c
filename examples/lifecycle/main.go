// Lifecycle shows idle rooms pausing and closing, and the bus events that report it.
//
//	go run ./examples/lifecycle
package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	if _, err := c.PutChannel(ctx, "web", api.ChannelSpec{Type: "websocket"}); err != nil {
		return err
	}
	for _, part := range []func(context.Context, *client.Client) error{idleOut, checkNow, closeByHand, printHooks} {
		if err := part(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

func idleOut(ctx context.Context, c *client.Client) error {
	const room = "chat"
	fmt.Println("The room chat pauses after 5 idle minutes, and closes after an idle hour.")
	timers := api.Timers{InactiveAfterSeconds: api.Seconds(300), ClosedAfterSeconds: api.Seconds(3600)}
	if _, err := c.CreateRoom(ctx, api.NewRoom{RoomID: new(room), Timers: &timers}); err != nil {
		return err
	}
	if err := wait(ctx, c, room, 4*time.Minute); err != nil {
		return err
	}

	fmt.Println("\nA message restarts the idle clock.")
	message := api.Inbound{RoomID: new(room), ChannelID: "web", SenderID: new("ann"), Content: api.Text("Hello?")}
	if _, err := c.Inbound(ctx, message); err != nil {
		return err
	}
	if err := wait(ctx, c, room, 4*time.Minute, 2*time.Minute); err != nil {
		return err
	}

	fmt.Println("\nResuming gives it a whole new window. Then nobody speaks.")
	if _, err := c.ResumeRoom(ctx, room, api.Resume{}); err != nil {
		return err
	}
	if err := wait(ctx, c, room, 4*time.Minute, 2*time.Minute, 55*time.Minute); err != nil {
		return err
	}

	fmt.Println("\nClosed is final, and the log says how it came about.")
	if _, err := c.Inbound(ctx, message); !errors.Is(err, api.RoomClosed) {
		return errors.Join(errors.New("the closed room should have refused the message"), err)
	}
	fmt.Println("  a new message is refused with", api.RoomClosed)
	for event, err := range c.AllEvents(ctx, room, api.EventQuery{}) {
		if err != nil {
			return err
		}
		if event.Type == api.SystemEvent {
			fmt.Printf("  #%d %s\n", event.Index, event.Content.Code)
		}
	}
	return nil
}

// wait advances the clock in steps, and prints the room's status after each. AdvanceClock and Sweep
// are needed only with a manual clock; a normal server sweeps on a schedule.
func wait(ctx context.Context, c *client.Client, roomID string, steps ...time.Duration) error {
	for _, step := range steps {
		now, err := c.AdvanceClock(ctx, step)
		if err != nil {
			return err
		}
		if err := c.Sweep(ctx); err != nil {
			return err
		}
		room, err := c.Room(ctx, roomID)
		if err != nil {
			return err
		}
		fmt.Printf("  idle for %.0f minutes: %s\n", now.Sub(room.Timers.LastActivityAt.Time).Minutes(), room.Status)
	}
	return nil
}

func checkNow(ctx context.Context, c *client.Client) error {
	fmt.Println("\nA check applies timers without waiting for the sweep, and returns the rooms that changed.")
	for id, timers := range map[string]api.Timers{
		"brief":   {InactiveAfterSeconds: api.Seconds(30), ClosedAfterSeconds: api.Seconds(60)}, // both will have expired, so it closes without pausing
		"drowsy":  {InactiveAfterSeconds: api.Seconds(60)},
		"patient": {ClosedAfterSeconds: api.Seconds(86400)},
	} {
		if _, err := c.CreateRoom(ctx, api.NewRoom{RoomID: &id, Timers: &timers}); err != nil {
			return err
		}
	}
	if _, err := c.AdvanceClock(ctx, 2*time.Minute); err != nil {
		return err
	}
	var changed []string
	for more := true; more; {
		check, err := c.CheckAllTimers(ctx)
		if err != nil {
			return err
		}
		for _, room := range check.Transitioned {
			changed = append(changed, fmt.Sprintf("  %s is %s", room.ID, room.Status))
		}
		more = check.HasMore
	}
	printSorted(changed)
	return nil
}

func closeByHand(ctx context.Context, c *client.Client) error {
	fmt.Println("\nA room can also be closed at any time.")
	room, err := c.CloseRoom(ctx, "patient")
	if err != nil {
		return err
	}
	fmt.Printf("  %s is %s\n", room.ID, room.Status)
	return nil
}

// printHooks reads the local server's bus. On AWS, a rule would start a function
// whose main is lambda.Start(handler.Handle).
func printHooks(ctx context.Context, c *client.Client) error {
	fmt.Println("\nEach transition fired a hook.")
	var fired []string
	note := func(_ context.Context, hook api.LifecycleDetail) error {
		fired = append(fired, fmt.Sprintf("  %s #%d: %s (%s)", hook.RoomID, hook.Index, hook.Room.Status, hook.Reason))
		return nil
	}
	handler := client.BusHandler{RoomPaused: note, RoomResumed: note, RoomClosed: note}

	page, err := c.Bus(ctx, 0)
	if err != nil {
		return err
	}
	for _, event := range page.Events {
		if err := handler.Handle(ctx, event); err != nil {
			return err
		}
	}
	printSorted(fired) // hooks come in any order
	return nil
}

func printSorted(lines []string) {
	for _, line := range slices.Sorted(slices.Values(lines)) {
		fmt.Println(line)
	}
}
