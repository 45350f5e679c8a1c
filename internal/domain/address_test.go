package domain_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/domain/address"
)

var addresses = []struct{ channelType, sender, want string }{
	{"email", "Ann <Ann@Example.com>", "ann@example.com"},
	{"email", "  ANN@example.com ", "ann@example.com"},
	{"email", "Doe, Ann <ann@example.com>", "ann@example.com"},
	{"email", "ann@example.com <Ann@example.com>", "ann@example.com"},
	{"email", `"bob@example.com" <ann@example.com>`, "ann@example.com"},
	{"email", "=?koi8-r?B?4c7OwQ==?= <ann@example.com>", "ann@example.com"},
	{"email", "'Ann@example.com' <ann@example.com>", "ann@example.com"},
	{"email", "Ann @ Acme <ann@example.com>", "ann@example.com"},
	{"email", "Ann <3 <ann@example.com>", "ann@example.com"},
	{"email", "ann(c)@a.com <bob@example.com>", "ann(c)@a.com <bob@example.com>"},
	{"email", "ann @a.com <bob@example.com>", "ann @a.com <bob@example.com>"},
	{"email", "Ann <ann>, Bob <bob@example.com>", "ann <ann>, bob <bob@example.com>"},
	{"email", "Ann <@>", "ann <@>"},
	{"email", `Ann 5'4" <ann@example.com>`, "ann@example.com"},
	{"email", "Ann <ann@example.com>;", "ann@example.com"},
	{"email", "Bob <bob@example.com> <ann@example.com>", "bob <bob@example.com> <ann@example.com>"},
	{"email", "Ärger@example.com", "ärger@example.com"},
	{"email", "ann+news@example.com", "ann+news@example.com"},
	{"email", "bob@example.com, Ann <ann@example.com>", "bob@example.com, ann <ann@example.com>"},
	{"email", "\u212aim@example.com", "\u212aim@example.com"},
	{"email", "No Address", "No Address"},
	{"sms", "+1 (202) 555-0143", "+12025550143"},
	{"sms", "TEL:+1.202.555.0143", "+12025550143"},
	{"mms", "\u202a+1\u00a0202\u2011555\u20110143\u202c", "+12025550143"},
	{"rcs", "202 555 0143", "2025550143"},
	{"sms", "My-Bank", "My-Bank"},
	{"sms", "()", "()"},
	{"whatsapp", "whatsapp:+1 202 555 0143", "+12025550143"},
	{"whatsapp", "12025550143", "+12025550143"},
	{"sms", "12025550143@c.us", "12025550143@c.us"},
	{"email", "12025550143@c.us", "12025550143@c.us"},
	{"whatsapp", strings.Repeat("1", 256), strings.Repeat("1", 256)},
	{"slack", " Ann <Ann@Example.com>", " Ann <Ann@Example.com>"},
}

func TestSpellingsOfOneAddressMeetAndStrangersDoNot(t *testing.T) {
	for _, c := range addresses {
		require.Equal(t, c.want, domain.Address(c.channelType, c.sender), "%s on %s", c.sender, c.channelType)
	}
}

func TestEachSpellingGivesItsOwnersAddress(t *testing.T) {
	for channelType, people := range spellings {
		for _, person := range people {
			for _, spelling := range person {
				assert.Equal(t, person[0], domain.Address(channelType, spelling), "%+q on %s", spelling, channelType)
				checkAddressRules(t, spelling)
			}
		}
	}
}

func TestStrangersNeverShareAnAddress(t *testing.T) {
	for channelType, senders := range strangers {
		owners := map[string]string{}
		for _, sender := range senders {
			for _, address := range append(domain.FormerAddresses(channelType, sender), domain.Address(channelType, sender)) {
				assert.Empty(t, owners[address], "%+q on %s is also %+q", sender, channelType, address)
				owners[address] = sender
			}
			checkAddressRules(t, sender)
		}
	}
}

func TestFormerAddressesAreWhatFormat1MayHold(t *testing.T) {
	for _, c := range []struct {
		channelType, sender string
		want                []string
	}{
		{"slack", "mailto:ann@example.com", nil},
		{"email", "Ann <Ann@Example.com>", nil},
		{"email", "MAILTO:Ann@example.com", []string{"mailto:ann@example.com"}},
		{"email", "Ann <ann@example.com.>", []string{"ann@example.com."}},
		{"email", "=?gb2312?B?086yyZjl?= ann@example.com", []string{"=?gb2312?b?086yyzjl?= ann@example.com"}},
		{"email", "ann@Bücher.example", []string{"ann@bücher.example"}},
		{"email", "ann@xn--bcher-kva.example", []string{"ann@bücher.example"}},
		{"sms", "+1 (202) 555-0143", nil},
		{"sms", "+49 (0) 209 22 33 44 55", []string{"+49020922334455"}},
		{"sms", "＋１２０２５５５０１４３", []string{"＋１２０２５５５０１４３"}},
		{"sms", "+5541987654321", nil},
		{"whatsapp", "whatsapp:+12025550143", nil},
		{"whatsapp", "12025550143@c.us", []string{"12025550143@c.us"}},
		{"whatsapp", "+55 41 98765-4321", []string{"+554187654321"}},
		{"whatsapp", "whatsapp:+554187654321", []string{"+554187654321"}},
		{"whatsapp", "554187654321@c.us", []string{"554187654321@c.us", "+554187654321"}},
		{"whatsapp", "+55 11 93456-7890", nil}, // without its 9, it is a landline
		{"whatsapp", "+525512345678", []string{"+5215512345678"}},
		{"whatsapp", "+5491123456789", []string{"+541123456789"}},
		{"whatsapp", "+2290197123456", []string{"+22997123456"}},
		{"whatsapp", "+2250707123456", []string{"+22507123456"}},
		{"whatsapp", "+2250507123456", nil}, // 07 12 34 56 was another operator's
		{"whatsapp", "US.1349", []string{"whatsapp:US.1349"}},
	} {
		assert.Equal(t, c.want, domain.FormerAddresses(c.channelType, c.sender), "%s on %s", c.sender, c.channelType)
	}
}

func TestEverySpellingStillReachesWhatFormat1Stored(t *testing.T) {
	for channelType, format1 := range map[string]func(string) string{
		"email": address.Format1Email, "sms": address.Format1Phone, "whatsapp": address.Format1WhatsApp,
	} {
		for _, sender := range slices.Concat(slices.Concat(spellings[channelType]...), strangers[channelType]) {
			reached := append(domain.FormerAddresses(channelType, sender), domain.Address(channelType, sender))
			assert.Contains(t, reached, format1(sender), "%+q on %s", sender, channelType)
		}
	}
}

func TestAnOrdinarySenderCostsOneRead(t *testing.T) {
	for _, sender := range []string{"ann", "user-42", "U024BE7LH", "ann@example.com", "+12025550143", "+4920922334455"} {
		assert.Equal(t, []string{sender}, domain.Addresses(sender))
	}
}

// checkAddressRules requires what holds for any sender on any type of channel.
func checkAddressRules(t *testing.T, sender string) {
	t.Helper()
	var possible []string
	for _, channelType := range []string{"email", "sms", "whatsapp", "slack"} {
		current := domain.Address(channelType, sender)
		require.NoError(t, domain.CheckSender("participant_id", current), "%+q", sender)
		require.Equal(t, current, domain.Address(channelType, current), "%+q: a participant_id can be sent back", sender)
		possible = append(possible, current)
		for _, former := range domain.FormerAddresses(channelType, sender) {
			require.NotEqual(t, current, former)
			require.Equal(t, current, domain.Address(channelType, former))
			possible = append(possible, former)
		}
	}
	slices.Sort(possible)
	require.Equal(t, slices.Compact(possible), domain.Addresses(sender))
}

func FuzzAddress(f *testing.F) {
	for _, c := range addresses {
		f.Add(c.sender)
	}
	for _, channelType := range []string{"email", "sms", "whatsapp"} {
		for _, sender := range slices.Concat(slices.Concat(spellings[channelType]...), strangers[channelType]) {
			f.Add(sender)
		}
	}
	f.Add(`"a <b"@example.com`)
	f.Add(`"b@example.com ("@example.com`)
	f.Fuzz(func(t *testing.T, sender string) {
		if domain.CheckSender("sender_id", sender) == nil {
			checkAddressRules(t, sender)
		}
	})
}

func BenchmarkAddresses(b *testing.B) {
	for _, sender := range []string{"ann", "user-42", "ann@example.com", "+12025550143", "+49 (0) 209 22 33 44 55"} {
		b.Run(sender, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				domain.Addresses(sender)
			}
		})
	}
}
