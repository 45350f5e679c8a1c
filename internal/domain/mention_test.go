package domain_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/domain"
)

var (
	agents   = []string{"bot", "bot-2", "bot--3", "bot--eu", "Desk.v1"}
	mentions = map[string][]string{
		"@bot":                              {"bot"},
		"(@BOT), what's @bot's view?":       {"bot"},
		"@bot-2, then @bot.":                {"bot-2", "bot"},
		"thanks @desk.V1...":                {"Desk.v1"},
		"@bot: hi\n@bot-2":                  {"bot", "bot-2"},
		"- @bot":                            {"bot"},
		"请@bot回答":                           {"bot"},
		"ann@bot":                           nil,
		"ann+@bot, zoë@bot, ann@bot.com":    nil,
		"@bot.com @bot@example.com":         nil,
		"@bots @bot_ @bot-3 @boté @ bot":    nil,
		"@bot...what":                       {"bot"},
		"@bot--hi":                          {"bot"},
		"@bot--3":                           {"bot--3"},
		"_@bot_ and __@bot-2__":             {"bot", "bot-2"},
		"@bot--eu":                          {"bot--eu"},
		"_hey @bot_":                        {"bot"},
		"_hey @bot_two @bot--4_":            nil,
		"@ann/@bot":                         {"bot"},
		"ann_@bot https://example.com/@bot": nil,
		"@":                                 nil,
	}
)

func TestAMentionIsAWholeWordOutsideAnAddress(t *testing.T) {
	for text, want := range mentions {
		require.Equal(t, want, domain.Mentioned(text, agents), text)
	}
}

func FuzzMentioned(f *testing.F) {
	for text := range mentions {
		f.Add(text)
	}
	for _, text := range slices.Concat(quotedOrCode, ownWords) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, id := range domain.Mentioned(text, agents) {
			require.Contains(t, strings.ToLower(text), "@"+strings.ToLower(id))
		}
		require.Contains(t, domain.Mentioned("@bot "+text, agents), "bot")
		if !strings.Contains(text, "```") && !strings.Contains(text, "~~~") {
			require.Contains(t, domain.Mentioned(text+"\n@bot", agents), "bot")
		}
	})
}
