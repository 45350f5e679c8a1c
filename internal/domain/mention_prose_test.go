package domain_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/threadroom/threadroom/internal/domain"
)

var quotedOrCode = []string{
	"> @bot where is it?\nThanks, solved.",
	"> @bot where is it?\r\n\r\nThanks",
	"Thanks\r> @bot",
	">@bot",
	">> @bot",
	"> > @bot",
	"  > @bot",
	"\t> @bot",
	"\u00a0> @bot",
	"\ufeff> @bot",
	"＞ @bot",
	"- > @bot",
	"12. > @bot",
	"`@bot`",
	"type `ask @bot now` there",
	"``@bot``",
	"`` a ` @bot ``",
	"` a `` @bot `",
	"```@bot```",
	"`a\n@bot`",
	"`a\r\n@bot`",
	"`` and `@bot`",
	"`a\\` and `@bot`",
	"\\\\`@bot`",
	"```\n@bot\n```",
	"```go\r\n@bot\r\n```\r\n",
	"``` @bot\nx\n```",
	"~~~\n@bot\n~~~",
	"```\n\n@bot",
	"~~~\n```\n@bot\n~~~",
	"````\n```\n@bot\n```\n````",
	"```\n```go\n@bot\n```",
	"```\n> ```\n@bot\n```",
	"- a\n    ```\n\n    @bot\n    ```",
	"1. ```\n\n   @bot\n   ```",
	"see: ```\n@bot\n\nx\n```",
	"see: ```go\n@bot\n```",
	"see ```a\n@bot b```",
}

var ownWords = []string{
	"> where is it?\n@bot help",
	"> where is it?\r\n@bot help",
	"> where is it?\r@bot help",
	"> @bot-2\n@bot",
	"@bot\n> @bot-2",
	"2 > 1, @bot",
	"-> @bot",
	"    @bot",
	"- @bot",
	"> ```\n@bot",
	"> `a\n@bot `",
	"`a\n> b\n@bot `",
	"it`s late, @bot",
	"@bot it`s late",
	"`a` @bot `b`",
	"`a`@bot",
	"`` @bot `",
	"`a\n\n@bot `",
	"`a\r\n\r\n@bot `",
	"- a`\n- @bot `",
	"\\`@bot\\`",
	"`@bot-2` @bot",
	"~~@bot~~",
	"~~~ hi @bot ~~~",
	"```\n@bot-2\n```\n@bot",
	"```\r\nx\r\n```  \r\n@bot",
	"~~~\nx\n~~~~\n@bot",
	"```\n`\n```\n@bot `",
	"```a``` @bot",
	"```a```\n@bot",
	"```a\nb```\n@bot",
	"see: ```\nx\n```\n@bot",
	"@bot see: ```\nx\n```",
	"what is ```\n@bot",
	"type ``` first\n@bot\n```\nx\n```",
	"see ```a\nb```\n@bot\n```\nx\n```",
}

func TestAMentionInAQuoteOrInCodeSolicitsNobody(t *testing.T) {
	for _, text := range quotedOrCode {
		assert.Empty(t, domain.Mentioned(text, agents), "%q", text)
	}
}

func TestAMentionBesideAQuoteOrCodeCounts(t *testing.T) {
	for _, text := range ownWords {
		assert.Equal(t, []string{"bot"}, domain.Mentioned(text, agents), "%q", text)
	}
}

// Each text is measured at two sizes: four times the text should take four times as long.
func BenchmarkMentionedInHostileText(b *testing.B) {
	repeated := func(unit string) func(int) string {
		return func(size int) string { return strings.Repeat(unit, size/len(unit)) }
	}
	for name, build := range map[string]func(size int) string{
		"at signs":        repeated("@"),
		"near misses":     repeated("@bots "),
		"punctuation":     repeated("@-"),
		"inline code":     repeated("`a"),
		"lone backticks":  repeated("`\n\n"),
		"escapes":         repeated("\\\\\\`"),
		"quotes":          repeated(">\r"),
		"fences":          repeated("```\n"),
		"unclosed fences": repeated("a ```go\n"),
		"unmatched runs": func(size int) string {
			var text strings.Builder
			for n := 1; text.Len() < size; n++ {
				text.WriteString("a" + strings.Repeat("`", n))
			}
			return text.String()
		},
	} {
		for label, size := range map[string]int{"64KiB": 64 << 10, "256KiB": 256 << 10} {
			text := "@" + build(size)
			b.Run(name+"/"+label, func(b *testing.B) {
				for b.Loop() {
					domain.Mentioned(text, agents)
				}
			})
		}
	}
}
