package main

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/threadroom/threadroom/internal/host/local"
	"github.com/threadroom/threadroom/internal/table"
)

func sockets() []*report {
	r := newReport("delivery to sockets", "median", "p99", "target")
	sinceCommit, sinceRequest := oneListener()
	r.add("1 listener, from the commit", ms(median(sinceCommit)), ms(quantile(sinceCommit, 0.99)),
		verdict("10 ms at p99", quantile(sinceCommit, 0.99) < 10*time.Millisecond))
	r.add("1 listener, from the request", ms(median(sinceRequest)), ms(quantile(sinceRequest, 0.99)))

	toLast, megabytes := crowd(1000)
	r.add("the last of 1,000 in one room, from the request", ms(median(toLast)), ms(quantile(toLast, 0.99)),
		verdict("250 ms", quantile(toLast, 0.99) < 250*time.Millisecond))
	memory := newReport("with those 1,000 sockets", "peak", "target")
	memory.add("the server's resident memory", whole(megabytes)+" MB", verdict("150 MB", megabytes < 150))
	return []*report{r, memory}
}

// stopwatch is a table that notes when its last commit ended.
type stopwatch struct {
	table.Table
	committed atomic.Pointer[time.Time]
}

func (s *stopwatch) Commit(ctx context.Context, token string, writes []table.Write) error {
	defer func() { s.committed.Store(new(time.Now())) }()
	return s.Table.Commit(ctx, token, writes)
}

// oneListener runs the server in this process, where the moment of a commit can be seen.
func oneListener() (sinceCommit, sinceRequest []time.Duration) {
	watch := new(stopwatch)
	server := must(local.Start(ctx, local.Config{Listen: "127.0.0.1:0", DataDir: newFolder(), Wrap: func(t table.Table) table.Table {
		watch.Table = t
		return watch
	}}))
	cleanUp(func() { _ = server.Close() })
	call := dial(server.URL())
	chat := newChats(call, "room-", 1)[0]
	listener := openSocket(call(ticketFor(chat.room, "listener")))
	for range 2000 {
		began := time.Now()
		chat.send(call)
		listener.await(chat.ids[len(chat.ids)-1])
		sinceCommit, sinceRequest = append(sinceCommit, time.Since(*watch.committed.Load())), append(sinceRequest, time.Since(began))
	}
	return sinceCommit, sinceRequest
}

// crowd returns how long each of 100 messages took to reach every listener, and the server's peak memory.
func crowd(size int) (toLast []time.Duration, megabytes float64) {
	server := serve(newFolder())
	call := dial(server.url)
	chat := newChats(call, "room-", 1)[0]
	listeners := make([]socket, size)
	for i := range listeners {
		listeners[i] = openSocket(call(ticketFor(chat.room, person(i))))
	}
	toLast = sample(100, func() time.Duration {
		return timed(func() {
			chat.send(call)
			var served sync.WaitGroup
			for _, listener := range listeners {
				served.Go(func() { listener.await(chat.ids[len(chat.ids)-1]) })
			}
			served.Wait()
		})
	})
	return toLast, server.peakMegabytes()
}
