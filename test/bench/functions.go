package main

import "time"

func functions() []*report {
	s := newStore()
	aws := newCloud(s.engine)
	inbound := aws.start("inbound")
	call := gateway(nil, inbound)
	chat := newChats(call, "room-", 1)[0]

	const messages = 500
	cpu := median(sample(7, func() time.Duration {
		before := inbound.cpu()
		for range messages {
			chat.send(call)
		}
		return (inbound.cpu() - before) / messages
	}))
	warm := newReport("a warm `inbound`", "CPU", "target", "RoomKit, quoted")
	warm.add("one message, through the runtime client, the handler, the SDK and TLS", ms(cpu), verdict("1 ms", cpu <= time.Millisecond), "3.1–4.3 ms")

	cold := newReport("function", "start to first answer", "target", "memory then", "after 500 calls", "target", "RoomKit, quoted")
	for _, c := range []struct {
		name string
		call func(*function)
	}{
		{"inbound", func(f *function) { chat.send(gateway(nil, f)) }},
		{"threads", func(f *function) { gateway(f, nil)(request{line: "GET /v1/rooms/" + chat.room + "/events"}) }},
		{"sweep", func(f *function) { invoke[struct{}](f, struct{}{}) }},
	} {
		var first []float64
		took := median(sample(15, func() time.Duration {
			f := aws.start(c.name)
			defer f.stop()
			c.call(f)
			took := time.Since(f.started)
			first = append(first, f.peakMegabytes())
			return took
		}))
		f := aws.start(c.name)
		for range 500 {
			c.call(f)
		}
		peak := f.peakMegabytes()
		cold.add("`"+c.name+"`", ms(took), verdict("25 ms", took <= 25*time.Millisecond),
			whole(median(first))+" MB", whole(peak)+" MB", verdict("30 MB", peak <= 30), "440–650 ms; 55 MB")
	}
	return []*report{warm, cold}
}
