package e2e_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
)

const (
	annMail  = "ann@example.com"
	carlMail = "carl@example.com"
)

func TestACopiedInPersonsReplySendsNobodysLaterMailToAStranger(t *testing.T) {
	p := start(t)
	p.channel("mail", "email")
	anns, carls := p.roomOf(p.route("mail", annMail, "my order")), p.roomOf(p.route("mail", carlMail, "my invoice"))

	anns.say(carlMail, "I am copied in", on("mail"))

	require.Equal(t, carls.id, p.route("mail", carlMail, "about my invoice").Event.RoomID)
	next := p.route("mail", annMail, "something private")
	require.True(t, next.RoomCreated)
	require.Empty(t, next.Warnings)
	require.Empty(t, p.announced(api.BusMessageCreated, next.Event).Recipients)
	require.Equal(t, &anns.id, p.roomOf(next).state().PreviousRoomID)
	require.Equal(t, next.Event.RoomID, p.route("mail", annMail, "and more").Event.RoomID)
}

func TestANamedRoomBecomesCurrentOnlyForSomeoneAloneInIt(t *testing.T) {
	p := start(t)
	r := p.newRoom("r")
	r.agent("bot", external)
	r.say("ann", "first")
	r.say("bob", "second")
	require.Equal(t, "r", p.route("web", "ann", "routed").Event.RoomID)
	require.True(t, p.route("web", "bob", "routed").RoomCreated)

	r.detach("web", "bob")
	r.say("cy", "ann is still here")
	require.True(t, p.route("web", "cy", "routed").RoomCreated)

	r.detach("web", "ann")
	r.detach("web", "cy")
	r.say("di", "alone again")
	require.Equal(t, "r", p.route("web", "di", "routed").Event.RoomID)
	r.attach("web", "bob")
	require.Equal(t, "r", p.route("web", "bob", "attached by a call").Event.RoomID)
}

func TestMailStaysInARoomThatOthersJoinedByACallFromTheWebOrAsABounce(t *testing.T) {
	p := start(t)
	p.channel("mail", "email")
	r := p.roomOf(p.route("mail", annMail, "my order"))
	r.say("desk", "how can I help?")
	r.attach("mail", carlMail)
	r.say(carlMail, "I was added", on("mail"))
	must(p.api.Inbound(p.ctx, api.Inbound{Message: message("undeliverable", on("mail"), from("mailer-daemon@example.com")), RoomID: &r.id, Automated: true}))(t)
	require.Len(t, r.members(), 3)
	require.Equal(t, r.id, p.route("mail", annMail, "thanks").Event.RoomID)
}

func TestAPausedRoomThatAskedGetsItsAnswerOnce(t *testing.T) {
	p := start(t)
	p.putChannel("sms", api.ChannelSpec{Type: "sms", DefaultTimers: new(pauseAfter(60))})
	r := p.roomOf(p.route("sms", "+12025550143", "where is my parcel?"))
	p.after(61 * time.Second)
	r.post("what is your zip?")
	r.is(api.Paused)

	require.Equal(t, r.id, p.route("sms", "+12025550143", "20001").Event.RoomID)
	r.is(api.Active)
	require.Equal(t, []string{"room.paused timer", "room.resumed message"}, r.hooks())

	p.after(61 * time.Second)
	require.True(t, p.route("sms", "+12025550143", "a new matter").RoomCreated)
}
