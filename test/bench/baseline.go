package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/threadroom/threadroom/api"
)

// baselineCommit is the first release, which kept its table in bbolt.
const baselineCommit, baselineProgram = "915111a", "baseline"

var buildBaseline = sync.OnceFunc(func() {
	source := filepath.Join(workspace.dir, "baseline-source")
	check(os.Mkdir(source, 0o700))
	archive, err := exec.Command("git", "archive", baselineCommit).Output()
	if err != nil {
		fatalf("the baseline is built from commit %s, which needs a clone with its history: %v", baselineCommit, err)
	}
	unpack := exec.Command("tar", "-x", "-C", source)
	unpack.Stdin = bytes.NewReader(archive)
	check(unpack.Run())
	build(source, filepath.Join(workspace.dir, baselineProgram), "./cmd/threadroom")
})

func serveBaseline(dataDir string) server {
	buildBaseline()
	return serveWith(baselineProgram, dataDir)
}

// A history is a server with some rooms of chat, and a last room with one long thread.
type history struct {
	server
	dir   string
	call  door
	roots []string // of the room "forum"; the first has the long thread
}

const historyRooms, messagesPerRoom = 100, 500

func newHistory(start func(string) server) *history {
	h := &history{dir: newFolder()}
	h.server = start(h.dir)
	chats := newChats(dial(h.url), "room-", historyRooms)
	spread(len(chats), func(i int) {
		call, chat := dial(h.url), chats[i]
		for range messagesPerRoom {
			chat.post(call, randomWords(chat.random, 100))
		}
	})
	return h
}

// randomWords compresses worse than any real language.
func randomWords(random *rand.Rand, size int) string {
	text := make([]byte, size)
	for i := range text {
		text[i] = "abcdefghijklmnopqrstuvwxyz    "[random.IntN(30)]
	}
	return "a" + string(text[2:]) + "z"
}

func (h *history) bytesPerMessage() (size float64) {
	check(filepath.WalkDir(h.dir, func(_ string, entry fs.DirEntry, err error) error {
		if info, statErr := entry.Info(); err == nil && statErr == nil {
			size += float64(info.Size())
		}
		return err
	}))
	return size / (historyRooms * messagesPerRoom)
}

// addForum restarts the server, and adds a room whose items are all recent, and have often been rewritten.
func (h *history) addForum(start func(string) server) {
	h.server = start(h.dir)
	h.call = dial(h.url)
	h.call(request{"POST /v1/rooms", `{"room_id":"forum"}`})
	h.roots = sample(api.DefaultPageLimit, func() string { return field(h.call(post("forum", "", prose(100))), "id") })
	for i := range 2000 {
		h.call(post("forum", h.roots[i%2*(i/2%len(h.roots))], prose(100)))
	}
}

// reads compares reads and disk use with the baseline's.
func reads() []*report {
	both := [2]*history{newHistory(serveBaseline), newHistory(serve)}
	disk := newReport(fmt.Sprintf("bytes of disk a message, of %s", whole(historyRooms*messagesPerRoom)), "baseline", "now", "target")
	disk.add("while the server runs", whole(both[0].bytesPerMessage()), whole(both[1].bytesPerMessage()))
	both[0].interrupt()
	both[1].interrupt()
	stopped := both[1].bytesPerMessage()
	disk.add("after it has stopped", whole(both[0].bytesPerMessage()), whole(stopped), verdict("420", stopped <= 420))

	old := copyFolder(both[0].dir)
	upgrade := newReport("the first start on the baseline's folder", "time")
	upgrade.add("migrate those messages, and listen", ms(timed(func() { serve(old).stop() })))

	both[0].addForum(serveBaseline)
	both[1].addForum(serve)
	r := newReport("reads over HTTP, in ms", "baseline → now", "ratio", "target")
	for _, read := range []struct{ name, path string }{
		{"get a room", "rooms/ROOM"},
		{"list 50 rooms", "rooms"},
		{"list bindings", "rooms/ROOM/channels"},
		{"page the log", "rooms/ROOM/events"},
		{"page the timeline, newest first", "rooms/ROOM/events?top_level_only=true&order=desc"},
		{"list threads", "rooms/ROOM/threads"},
		{"just written: get an event", "rooms/forum/events/ROOT"},
		{"just written: page the timeline, newest first", "rooms/forum/events?top_level_only=true&order=desc"},
		{"just written: page a thread", "rooms/forum/events?parent_event_id=ROOT"},
		{"just written: page a thread, newest first", "rooms/forum/events?order=desc&parent_event_id=ROOT"},
		{"just written: list threads", "rooms/forum/threads"},
		{"just written: summaries of 50 roots", "rooms/forum/thread-summaries?root_ids=ALL"},
	} {
		calls := 0
		p := compare(601, both, func(h *history) time.Duration {
			room := fmt.Sprint("room-", calls/2%historyRooms)
			calls++
			line := "GET /v1/" + strings.NewReplacer("ROOM", room, "ROOT", h.roots[0], "ALL", strings.Join(h.roots, ",")).Replace(read.path)
			return timed(func() { h.call(request{line: line}) })
		})
		r.add(read.name, p.String(), times(p.ratio()), verdict("1.2×", p.ratio() <= 1.2))
	}
	return []*report{r, disk, upgrade}
}
