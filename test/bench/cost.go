package main

import (
	"fmt"
	"time"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/access"
	"github.com/threadroom/threadroom/internal/table"
)

// List prices in us-east-1, in dollars a million.
const (
	priceHTTPRequest = 1.00
	priceInvocation  = 0.20
	priceGBSecond    = 13.3334 // on arm64
	priceWriteUnit   = 0.625
	priceReadUnit    = 0.125
	priceBusEvent    = 1.00
)

// Dollars a month for a gigabyte, and for its point-in-time recovery.
const priceStorage = 0.25 + 0.20

const (
	functionGB = 0.5 // as template.yaml has it
	// Nothing here runs on AWS, so a function's billed time is assumed.
	secondsAnInvocation = 0.003
	secondsARoundTrip   = 0.010
)

// bill adds up what AWS would count.
type bill struct {
	requests, invocations, roundTrips, busEvents float64
	readUnits, relayReadUnits, writeUnits        float64
}

func (b *bill) add(m *metered, call func()) {
	call()
	own := m.Take()
	batches, relay := m.relay(), m.Take()
	published := m.bus.events.Swap(0)
	b.requests++
	b.invocations += float64(1 + batches)
	b.roundTrips += float64(own.RoundTrips+relay.RoundTrips) + float64(published)
	b.busEvents += float64(published)
	b.readUnits += own.ReadUnits
	b.relayReadUnits += relay.ReadUnits
	b.writeUnits += float64(own.WriteUnits)
}

// cells gives the units of one request, and the dollars of a million.
func (b *bill) cells() []string {
	each := func(total float64) float64 { return total / b.requests }
	seconds := each(b.invocations*secondsAnInvocation + b.roundTrips*secondsARoundTrip)
	cells := []string{fmt.Sprintf("%.1f", each(b.writeUnits)), fmt.Sprintf("%.1f + %.1f", each(b.readUnits), each(b.relayReadUnits))}
	total := 0.0
	for _, part := range []float64{
		priceHTTPRequest,
		each(b.invocations)*priceInvocation + seconds*functionGB*priceGBSecond,
		each(b.writeUnits)*priceWriteUnit + each(b.readUnits+b.relayReadUnits)*priceReadUnit,
		each(b.busEvents) * priceBusEvent,
	} {
		cells, total = append(cells, dollars(part)), total+part
	}
	return append(cells, "**"+dollars(total)+"**")
}

func dollars(amount float64) string { return fmt.Sprintf("$%.2f", amount) }

func cost() []*report {
	s := newStore()
	room := s.room("room")
	roots := s.fill(room, api.DefaultPageLimit, speakers, topLevel)
	s.fill(room, api.DefaultPageLimit*len(roots), speakers, func(i int) string { return roots[i/api.DefaultPageLimit] })
	m := s.metered(2 * time.Millisecond) // so that calls which start together overlap, and count as one round trip
	keys := 0
	send := func(named *string, parent string, keyed bool) func() {
		return func() {
			in := api.Inbound{RoomID: named, Message: message("ann", parent, prose(usualText))}
			if keys++; keyed {
				in.IdempotencyKey = fmt.Sprint(keys)
			}
			must(m.Inbound(ctx, access.Backend(tenant), in))
		}
	}
	r := newReport("a million", "write units each", "read units each, and the relay's", "API Gateway", "Lambda", "DynamoDB", "EventBridge", "total")
	for _, c := range []struct {
		name string
		call func()
	}{
		{"messages", send(&room.Room, "", false)},
		{"messages with an idempotency key", send(&room.Room, "", true)},
		{"routed messages", send(nil, "", false)},
		{"replies", send(&room.Room, roots[1], false)},
		{"timeline pages of 50", func() { pageOf(room, api.EventQuery{TopLevelOnly: true})(m) }},
		{"thread pages of 50", func() { pageOf(room, api.EventQuery{ParentEventID: roots[0]})(m) }},
		{"summaries of 50 roots", func() { must(m.Summaries(ctx, access.Backend(room.Org), room.Room, roots)) }},
	} {
		new(bill).add(m, c.call) // a sender's first message also attaches them
		var b bill
		for range 20 {
			b.add(m, c.call)
		}
		r.add(append([]string{c.name}, b.cells()...)...)
	}

	bytes := bytesAMessage()
	idle := newReport("an idle month", "bytes each", "storage and recovery")
	idle.add("for each million messages of chat that are kept", whole(bytes), dollars(bytes*1e6/(1<<30)*priceStorage))
	return []*report{r, idle}
}

// bytesAMessage is what DynamoDB bills as storage, with its overhead on each item and index entry.
func bytesAMessage() float64 {
	const messages, overhead = 2000, 100
	s := newStore()
	room := s.room("room")
	for chat := newChat(room.Room, 0); len(chat.ids) < messages; {
		chat.ids = append(chat.ids, s.say(room, chat.speaker(), chat.parent()))
	}
	total := 0
	check(s.engine.Scan(ctx, func(item table.Item) error {
		total += item.Size() + overhead
		for _, index := range table.Indexes {
			if at := item.In(index); at.PK != "" {
				total += new(table.Entry(index, at, item.Key)).Size() + overhead
			}
		}
		return nil
	}))
	return float64(total) / messages
}
