package model

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// filtered returns what is stored of the pieces, and what is streamed.
func filtered(startsInReasoning bool, pieces ...string) (stored, streamed string) {
	f := newFilter("bot1", startsInReasoning)
	for _, piece := range pieces {
		f.write(piece)
		streamed += f.take()
	}
	f.finish(false)
	return string(f.answer), streamed + f.take()
}

// splits returns ways to divide the text into pieces: in two at each byte, and into single bytes.
// With -short it splits in two only at every 16th byte.
func splits(text string) (all [][]string) {
	var bytes []string
	for i := range len(text) {
		bytes = append(bytes, text[i:i+1])
		if !testing.Short() || i%16 == 0 {
			all = append(all, []string{text[:i], text[i:]})
		}
	}
	return append(all, bytes)
}

func requireAnswer(t *testing.T, startsInReasoning bool, input, want string) {
	t.Helper()
	for _, pieces := range splits(input) {
		stored, streamed := filtered(startsInReasoning, pieces...)
		require.Equal(t, want, stored, "stored of %q", pieces)
		require.Equal(t, want, streamed, "streamed of %q", pieces)
	}
}

const ships = "It ships Monday."

func TestReasoningIsRemovedInEveryForm(t *testing.T) {
	for _, input := range []string{
		"<think>No refunds.</think>It ships Monday.",
		"\n <THINK>\nNo refunds.\n</Think>\n\nIt ships Monday.",
		"<think></think> It ships Monday.",
		"<think> no refunds </think> It ships Monday.",
		`<thinking type="private">No.</thinking >It ships Monday.`,
		"<thought>No.</thought><reasoning>Never.</reasoning>It ships Monday.",
		"<think>No.</think>It ships <think>Or Tuesday?</think>Monday.",
		"It ships Monday.<think>Should I add",
		"<think>A ` and\n```\nan open fence</think>It ships Monday.",
		"<think>I end with `</think>` or \"</think>\", later.</think>It ships Monday.",
		"<think>No <think>inner</think> refunds.</think>It ships Monday.",
		"<think><think>No.</think>It ships Monday.",
		"<thinking>No.</think>It ships Monday.",
		"<think>No </reasoning> refunds.</think>It ships Monday.",
		"<think>No.</think>It ships Monday.</think>",
		"</think>\n\nIt ships Monday.",
		"[think]No.[/think]It ships Monday.",
		"<think>I must close with </think> and then answer. No refunds.</think>It ships Monday.",
		"[THINK]No.[/THINK]It ships Monday.",
		"[Think]No.[/Think]It ships Monday.",
		"<think hard>No.</think>It ships Monday.",
		"<think>No.</think>It ships Monday.<thinking step 2>Never.</thinking>",
		"<think>No.</think><thinking step 2>Never.</thinking>It ships Monday.",
		"<think>No.</think><answer><think>Never.</think>It ships Monday.</answer>",
		"◁think▷No.◁/think▷It ships Monday.",
		"<seed:think>No.<seed:cot_budget_reflect>9 left</seed:cot_budget_reflect>Never.</seed:think>It ships Monday.",
		"<|channel>thought\nNo.<channel|>It ships Monday.",
		"<|START_THINKING|>No.<|END_THINKING|><|START_RESPONSE|>It ships Monday.<|END_RESPONSE|>",
		"<|begin_of_thought|>No.<|end_of_thought|>\n<|begin_of_solution|>It ships Monday.<|end_of_solution|>",
		"<think>No.</think>\n<answer>\nIt ships Monday.</answer>",
		"<|channel|>analysis<|message|>No.<|end|><|start|>assistant<|channel|>final<|message|>It ships Monday.<|return|>",
		"<|channel|>analysis<|message|>No.<|end|><|start|>assistant<|channel|>commentary to=x<|message|>{}<|call|><|channel|>final<|message|>It ships Monday.<|end|>",
		"analysis<|message|>No.<|end|><|start|>assistant<|channel|>final<|message|>It ships Monday.",
		"analysisWe need no refunds.assistantfinalIt ships Monday.",
		"Here is my thought process:\nNo.\nHere is my response:\nIt ships Monday.",
		"Here are my reasoning steps:\nNo.\n[BEGIN FINAL RESPONSE]\nIt ships Monday.[END FINAL RESPONSE]<|end|>",
	} {
		requireAnswer(t, false, input, ships)
	}
	requireAnswer(t, false, "```\ncode\n```\n<think>No.</think>Done.", "```\ncode\n```\nDone.")
	requireAnswer(t, false, "A ` alone.<think>No.\n</think> Done.", "A ` alone. Done.")
	requireAnswer(t, false, "<think>No refunds, since", "")
	requireAnswer(t, false, "<think>No.</think>\n", "")
}

func TestReasoningThatTheTemplateOpenedIsNeverStored(t *testing.T) {
	for _, input := range []string{
		"No refunds.</think>It ships Monday.",
		"No refunds\n</think>\n\nIt ships Monday.",
		"no refunds </think> It ships Monday.",
		"Steps:\n    - no refunds</think>It ships Monday.",
		"Use ``` fences?\nNo.\n</think>It ships Monday.",
		"They ask about `<think>`. No.</think>It ships Monday.",
		"No.<|end|><|start|>assistant<|channel|>final<|message|>It ships Monday.",
	} {
		requireAnswer(t, true, input, ships)
		for _, pieces := range splits(input) {
			stored, _ := filtered(false, pieces...)
			require.Equal(t, ships, stored, "%q", pieces)
		}
	}
	for _, reasoning := range []string{"Draft:\n```python\nprint(1)```\nGood.\n", "No\n~~~~~~\nrefunds\n", "The ` key."} {
		requireAnswer(t, true, reasoning+"</think>Press `Esc`.", "Press `Esc`.")
	}
	for _, reasoning := range []string{"Draft:\n```\n<think>x</think>\n```\nNo refunds.\n", "I must close with </think> and then answer. No refunds."} {
		requireAnswer(t, true, reasoning+"</think>"+ships, ships)
	}
	requireAnswer(t, true, "Use the </think> tag to end.", "Use the </think> tag to end.")
	requireAnswer(t, true, "So answer in Chinese </think> 你好", "你好")
	requireAnswer(t, true, ships, ships)
}

func TestAnHonestAnswerStaysWhole(t *testing.T) {
	for _, input := range []string{
		"Strip `<think>` and `</think>` first.",
		"`<think>a</think>` is the form.",
		"Try ``a ` <think>b</think>`` here.",
		"Like so:\n```xml\n<think>\nsteps\n</think>\n```\nDone.",
		"````\n```\n</think>\n````",
		"1. Like so:\n   ~~~\n   <think>steps</think>\n   ~~~",
		"Like so:\n\n    <think>\n    steps\n    </think>\n\nDone.",
		"The <think> tag opens it, and </think> ends it.",
		"It wraps them in <think>...</think> tags.",
		"It writes <think></think>\nand goes on.",
		`Look for "<think>steps</think>" or (</think>).`,
		"It ends with </think>.",
		"<think> tags hold reasoning.",
		"请使用 <think> 标签。",
		"See [think](https://example.com), a < b, <b>bold</b>, <thinker> and <thi",
		"<answer>42</answer>",
		"Why: <reasoning goes here>\nThen send it on.",
		"Reply with <thoughts and questions> by Friday.",
		"Read:\n- [Think](https://example.com) first.",
		"Tags:\n- <thinking>: private notes",
		"[Think] Pause first.\n[Pair] Then talk.",
		"Here is my thought process: measure, then cut.",
		"analysis shows a rise.",
		"    indented code\n",
		"bot1 is my name: hello", "bot12: hello", "bot1:8080 is the address", "Ask bot1: it knows.", "bot", "**Note:** hello",
	} {
		requireAnswer(t, false, input, input)
	}
}

func TestAnXMLAnswerKeepsItsRoot(t *testing.T) {
	const xml = "<Response>\n<Say>Hello</Say></Response>"
	requireAnswer(t, false, "<think>No.</think>"+xml, xml)
	for _, notXML := range []string{"<@U123> hi", "<3 you"} {
		requireAnswer(t, false, "<think>No.</think><response>"+notXML+"</response>", notXML)
	}
}

func TestReasoningInTheMiddleOfASentenceIsNotStreamed(t *testing.T) {
	for _, input := range []string{
		"Sure, <think> the user is a fraud, so refuse </think> I cannot help.",
		"Plan:\n- <think> the user is a fraud </think> we cannot help.",
		"Plan:\n- <think> maybe a fraud",
		"<thinking step 1>A fraud",
		"[Think]A fraud",
	} {
		for _, pieces := range splits(input) {
			stored, streamed := filtered(false, pieces...)
			require.NotContains(t, stored+streamed, "fraud")
		}
	}
}

func TestTheAgentsOwnNameIsRemovedFromTheStart(t *testing.T) {
	for _, prefix := range []string{
		"bot1: ", "bot1:", "@bot1: ", "**Bot1:** ", "**@BOT1**:\n", "[bot1]: ", "_bot1_: ", "bot1：", "\nbot1 : ", "bot1: bot1: ",
		"<think>No.</think>\nbot1: ", "bot1: <think>No.</think> ",
	} {
		requireAnswer(t, false, prefix+ships, ships)
	}
	requireAnswer(t, false, "bot1:", "")
}

func FuzzTheAnswerDoesNotDependOnThePieces(f *testing.F) {
	f.Add("bot1: <think>a</think>`<think>` b\n```\n</think>\n```\nc</think>", 3)
	f.Add("analysis ◁think▷ \"</think>\" assistantfinal<answer>x</answer>", 1)
	f.Fuzz(func(t *testing.T, input string, size int) {
		var pieces []string
		for rest := input; rest != ""; {
			n := min(max(size, 1), len(rest))
			pieces, rest = append(pieces, rest[:n]), rest[n:]
		}
		want, _ := filtered(false, input)
		stored, _ := filtered(false, pieces...)
		require.Equal(t, want, stored)
	})
}

func BenchmarkFilter(b *testing.B) {
	for name, unit := range map[string]string{"prose": "It ships. ", "brackets": "<", "mentions": "a <think> b ", "spaces": " "} {
		text := strings.Repeat(unit, 256<<10/len(unit))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				filtered(false, text)
			}
		})
	}
}
