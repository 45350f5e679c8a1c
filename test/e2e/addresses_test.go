package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
)

func TestHoweverAnAddressIsDressedItReachesOneRoom(t *testing.T) {
	p := start(t)
	for channelType, people := range map[string][][]string{
		"sms": {
			{"+4920922334455", "+49 (0) 209 22 33 44 55"},
			{"+12025550143", "+1202555\u034f0143\ufe0f", "＋１２０２５５５０１４３"},
			{"+12025550143;ext=12", "+1 202 555 0143 x12"},
		},
		"whatsapp": {
			{"+5541987654321", "+55 41 98765-4321", "whatsapp:+554187654321"},
			{"+12025550143", "12025550143@c.us"},
			{"12025550143@lid", "12025550143:3@lid"},
			{"US.1349", "whatsapp:US.1349"},
		},
		"email": {
			{"ann@example.com", "mailto:ann@example.com", "=?gb2312?B?086yyZjl?= ann@example.com"},
			{"ann@xn--bcher-kva.example", "ann@bücher.example"},
		},
	} {
		p.channel(channelType, channelType)
		for _, spellings := range people {
			var r room
			for i, spelling := range reversed(spellings) {
				sent := p.route(channelType, spelling, "hello")
				require.Equal(t, i == 0, sent.RoomCreated, spelling)
				require.Equal(t, spellings[0], *sent.Event.Source.ParticipantID)
				require.Equal(t, spelling, *sent.Event.Source.SenderID)
				r = p.roomOf(sent)
			}

			r.detach(channelType, spellings[1])
			require.Empty(t, r.members())
		}
	}
}

func TestQuotingAMentionDoesNotAskTheAgentAgain(t *testing.T) {
	r := start(t).newRoom("r")
	r.agent("bot", api.Agent{Provider: "echo"})

	require.Empty(t, r.say("ann", "> @bot where is it?\nThanks, solved.").AddressedTo)
	require.Empty(t, r.say("ann", "Type `@bot` to ask.").AddressedTo)
	require.Equal(t, []string{"bot"}, r.say("ann", "> It ships Monday.\n@bot which Monday?").AddressedTo)
}
