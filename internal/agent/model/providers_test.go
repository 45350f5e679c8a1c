package model_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/agent/bedrock"
	"github.com/threadroom/threadroom/internal/agent/model"
	"github.com/threadroom/threadroom/internal/agent/model/modeltest"
	"github.com/threadroom/threadroom/internal/agent/openai"
)

// private stands for keys and conversation text, which providers quote in their errors.
const private = "my card is 4111"

// rig is one provider's real client on its loopback server, streaming or not.
type rig struct {
	*modeltest.Server
	connect  func(model.Timing) agent.Model
	filtered string // the stop reason of a withheld answer
	limited  string // and of one that reached max_tokens
	stream   bool
	idle     time.Duration
	onPiece  func()
	pieces   []string
}

func (r *rig) ask(ctx context.Context, prompt agent.Prompt) (string, error) {
	prompt.Stream = r.stream
	ctx, cancel := context.WithTimeout(ctx, agent.AnswerTimeout)
	defer cancel()
	return r.connect(model.Timing{MaxAttempts: 5, Idle: r.idle}).Answer(ctx, prompt, func(piece string) {
		r.pieces = append(r.pieces, piece)
		if r.onPiece != nil {
			r.onPiece()
		}
	})
}

func (r *rig) answer(t *testing.T, script ...modeltest.Reply) (string, error) {
	t.Helper()
	r.Script(script...)
	text, err := r.ask(t.Context(), agent.Prompt{Model: "m", Messages: []agent.Message{{Speaker: "ann", Text: private}}})
	if err != nil {
		require.Empty(t, text)
		require.NotContains(t, fmt.Sprintf("%v %+v", err, err), "4111")
	}
	return text, err
}

func eachProvider(t *testing.T, streams []bool, test func(*testing.T, *rig)) {
	for _, stream := range streams {
		t.Run(fmt.Sprintf("bedrock/stream=%t", stream), func(t *testing.T) {
			r := &rig{Server: modeltest.Bedrock(t), filtered: "content_filtered", limited: "max_tokens", stream: stream, idle: time.Hour}
			r.connect = func(timing model.Timing) agent.Model {
				m := bedrock.New(r.AWSConfig())
				m.Timing = timing
				return m
			}
			test(t, r)
		})
		t.Run(fmt.Sprintf("openai/stream=%t", stream), func(t *testing.T) {
			r := &rig{Server: modeltest.OpenAI(t), filtered: "content_filter", limited: "length", stream: stream, idle: time.Hour}
			r.connect = func(timing model.Timing) agent.Model {
				m := openai.New(r.URL, nil)
				m.Timing = timing
				return m
			}
			test(t, r)
		})
	}
}

// sampleProviders is eachProvider for tests of large responses, which are slow under the
// race detector. With -short it runs only the subtests whose name contains sample.
func sampleProviders(t *testing.T, streams []bool, sample string, test func(*testing.T, *rig)) {
	eachProvider(t, streams, func(t *testing.T, r *rig) {
		if testing.Short() && !strings.Contains(t.Name(), sample) {
			t.Skip("-short runs only " + sample)
		}
		test(t, r)
	})
}

var (
	bothWays = []bool{false, true}
	streamed = []bool{true}
)

func TestARoomsMessagesReachTheProviderInAShapeThatItAccepts(t *testing.T) {
	eachProvider(t, bothWays, func(t *testing.T, r *rig) {
		r.Script(modeltest.Say("Tues", "day <🙂>", "\n"))
		const arn = "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.vendor.model-v1:0"
		text, err := r.ask(t.Context(), agent.Prompt{Model: arn, System: "Be brief.", MaxTokens: 99, Messages: []agent.Message{
			{Own: true, Text: "Shall we meet?"},
			{Speaker: "ann", Text: "Yes"},
			{Own: true, Text: " \n"},
			{Speaker: "bob", Text: "When?"},
		}})
		require.NoError(t, err)
		require.Equal(t, "Tuesday <🙂>\n", text)
		if r.stream {
			require.Equal(t, []string{"Tues", "day <🙂>", "\n"}, r.pieces)
		} else {
			require.Empty(t, r.pieces)
		}
		require.Len(t, r.Requests(), 1)
		got := r.Requests()[0]
		got.Header, got.LimitField = nil, ""
		require.Equal(t, modeltest.Request{Model: arn, System: "Be brief.", MaxTokens: 99, Stream: r.stream, Messages: []modeltest.Message{
			{Role: "user", Text: "(The conversation so far follows.)"},
			{Role: "assistant", Text: "Shall we meet?"},
			{Role: "user", Text: "ann: Yes\n\nbob: When?"},
		}}, got)
	})
}

func TestABlankSystemPromptAndAnOwnLastMessageAreAccepted(t *testing.T) {
	eachProvider(t, bothWays, func(t *testing.T, r *rig) {
		r.Script(modeltest.Say("ok"))
		_, err := r.ask(t.Context(), agent.Prompt{Model: "m", System: " ", Messages: []agent.Message{{Speaker: "ann", Text: "Hi"}, {Own: true, Text: "Hello"}}})
		require.NoError(t, err)
		got := r.Requests()[0]
		require.Equal(t, "user", got.Messages[2].Role)
		require.Empty(t, got.System)
	})
}

func TestThrottlesAndServerErrorsAreRetried(t *testing.T) {
	eachProvider(t, bothWays, func(t *testing.T, r *rig) {
		text, err := r.answer(t, modeltest.Reply{Status: 429}, modeltest.Reply{Status: 503}, modeltest.Say("ok"))
		require.NoError(t, err)
		require.Equal(t, "ok", text)
		require.Len(t, r.Requests(), 3)

		_, err = r.answer(t, modeltest.Reply{Status: 500, Message: private})
		require.ErrorContains(t, err, "500")
		require.Len(t, r.Requests(), 8)
	})
}

func TestRefusalsAreFinalAndNamedByTheirCode(t *testing.T) {
	eachProvider(t, bothWays, func(t *testing.T, r *rig) {
		_, err := r.answer(t, modeltest.Reply{Status: 404, Message: private})
		require.Regexp(t, `404 Not Found \((ResourceNotFoundException|model_not_found)\)`, err)
		_, err = r.answer(t, modeltest.Reply{Status: 429, RetryAfter: "3600"})
		require.ErrorContains(t, err, "429")
		_, err = r.answer(t, modeltest.Reply{Status: 401, Message: private})
		require.ErrorContains(t, err, "401")
		require.Len(t, r.Requests(), 3)
	})
}

func TestAFaultBeforeAnyPieceIsRetried(t *testing.T) {
	for _, fault := range []modeltest.Fault{modeltest.Cut, modeltest.End, modeltest.Exception} {
		eachProvider(t, bothWays, func(t *testing.T, r *rig) {
			text, err := r.answer(t, modeltest.Reply{Pieces: []string{"lost"}, Fault: fault}, modeltest.Say("ok"))
			require.NoError(t, err)
			require.Equal(t, "ok", text)
		})
	}
}

func TestAStreamThatBreaksHalfwayIsAnErrorAndIsNotRetried(t *testing.T) {
	for fault, want := range map[modeltest.Fault]string{modeltest.Cut: "ended before", modeltest.End: "ended before", modeltest.Exception: "broke off"} {
		eachProvider(t, streamed, func(t *testing.T, r *rig) {
			_, err := r.answer(t, modeltest.Reply{Pieces: []string{private, "b"}, At: 1, Fault: fault, Message: private}, modeltest.Say("again"))
			require.ErrorContains(t, err, want)
			require.Equal(t, []string{private}, r.pieces)
			require.Len(t, r.Requests(), 1)
		})
	}
}

func TestABodyCutShortIsAnError(t *testing.T) {
	eachProvider(t, []bool{false}, func(t *testing.T, r *rig) {
		_, err := r.answer(t, modeltest.Reply{Pieces: []string{private}, Fault: modeltest.Cut})
		require.ErrorContains(t, err, "no readable answer")
	})
}

func TestStopReasons(t *testing.T) {
	eachProvider(t, bothWays, func(t *testing.T, r *rig) {
		text, err := r.answer(t, modeltest.Reply{Pieces: []string{"as far as it got"}, Stop: r.limited})
		require.NoError(t, err)
		require.Equal(t, "as far as it got", text)

		_, err = r.answer(t, modeltest.Reply{Pieces: []string{"half"}, Stop: r.filtered})
		require.ErrorContains(t, err, r.filtered)

		_, err = r.answer(t, modeltest.Say(" ", "\n"))
		require.ErrorIs(t, err, model.ErrEmpty)
	})
}

func TestAHangEndsWithTheContext(t *testing.T) {
	eachProvider(t, bothWays, func(t *testing.T, r *rig) {
		r.Script(modeltest.Reply{Fault: modeltest.Hang})
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			r.Await(1)
			cancel()
		}()
		_, err := r.ask(ctx, agent.Prompt{Model: "m", Messages: []agent.Message{{Speaker: "ann", Text: "Hi"}}})
		require.ErrorIs(t, err, context.Canceled)
		require.Len(t, r.Requests(), 1)
	})
}

func TestAStalledStreamEnds(t *testing.T) {
	eachProvider(t, streamed, func(t *testing.T, r *rig) {
		r.idle = time.Millisecond
		_, err := r.answer(t, modeltest.Reply{Pieces: []string{"x", "y"}, At: 1, Fault: modeltest.Hang})
		require.ErrorIs(t, err, model.ErrStalled)
	})
}

func TestAPieceIsEmittedBeforeTheNextIsWritten(t *testing.T) {
	eachProvider(t, streamed, func(t *testing.T, r *rig) {
		release := make(chan struct{}, 2)
		r.onPiece = func() { release <- struct{}{} }
		text, err := r.answer(t, modeltest.Reply{Pieces: []string{"x", "y"}, At: 1, Release: release})
		require.NoError(t, err)
		require.Equal(t, "xy", text)
	})
}

func TestAProxysErrorPageIsReportedByItsStatus(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<html>"+private, http.StatusBadGateway)
	}))
	defer proxy.Close()
	eachProvider(t, bothWays, func(t *testing.T, r *rig) {
		r.URL = proxy.URL
		_, err := r.answer(t)
		require.ErrorContains(t, err, "502 Bad Gateway")
	})
}

func TestAStreamThatBreaksInItsReasoningIsRetried(t *testing.T) {
	eachProvider(t, streamed, func(t *testing.T, r *rig) {
		text, err := r.answer(t, modeltest.Reply{Pieces: []string{"<think>Hm", "m"}, At: 1, Fault: modeltest.Cut}, modeltest.Say("ok"))
		require.NoError(t, err)
		require.Equal(t, "ok", text)
		require.Equal(t, []string{"ok"}, r.pieces)
	})
}

func TestReasoningThatALimitCutsShortIsNoAnswer(t *testing.T) {
	eachProvider(t, bothWays, func(t *testing.T, r *rig) {
		ask := func(reply modeltest.Reply) (string, error) {
			r.Script(reply)
			return r.ask(t.Context(), agent.Prompt{Model: "deepseek-r1", Messages: []agent.Message{{Speaker: "ann", Text: "Hi"}}})
		}
		_, err := ask(modeltest.Reply{Pieces: []string{"The user wants"}, Stop: r.limited})
		require.ErrorIs(t, err, model.ErrEmpty)
		require.Empty(t, r.pieces)

		text, err := ask(modeltest.Reply{Reasoning: []string{"Hmm."}, Pieces: []string{"\n\nIt ships"}, Stop: r.limited})
		require.NoError(t, err)
		require.Equal(t, "It ships", text)
	})
}

func TestReadingStopsAtTheSizeOfAMessage(t *testing.T) {
	flood := slices.Repeat([]string{strings.Repeat("x", 4<<10)}, 70)
	// Each stream hangs after its flood, so only a reader that stops by itself returns.
	for name, c := range map[string]struct {
		sample string
		reply  modeltest.Reply
	}{
		"text":               {"bedrock/stream=true", modeltest.Reply{Pieces: flood}},
		"separate reasoning": {"bedrock/stream=false", modeltest.Reply{Reasoning: flood}},
		"inline reasoning":   {"openai/stream=false", modeltest.Reply{Pieces: append([]string{"<think>"}, flood...)}},
		"one event":          {"openai/stream=true", modeltest.Reply{Pieces: []string{strings.Repeat("x", 3<<20)}}},
	} {
		t.Run(name, func(t *testing.T) {
			sampleProviders(t, bothWays, c.sample, func(t *testing.T, r *rig) {
				reply := c.reply
				if r.stream {
					reply.At, reply.Fault = len(reply.Pieces), modeltest.Hang
				}
				_, err := r.answer(t, reply)
				require.ErrorIs(t, err, model.ErrTooLong)
				require.LessOrEqual(t, len(strings.Join(r.pieces, "")), api.MaxBodyBytes)
				require.Len(t, r.Requests(), 1)
			})
		})
	}
}

func TestAnAnswerOfTheSizeOfAMessageIsRead(t *testing.T) {
	sampleProviders(t, bothWays, "openai/stream=true", func(t *testing.T, r *rig) {
		full := strings.Repeat("\x01", api.MaxBodyBytes)
		text, err := r.answer(t, modeltest.Reply{Reasoning: []string{strings.Repeat("x", api.MaxBodyBytes)}, Pieces: []string{full}})
		require.NoError(t, err)
		require.Len(t, text, len(full))
	})
}

func TestAnEndlessBodyIsNotReadToItsEnd(t *testing.T) {
	for status, want := range map[int]string{200: "over 256 KiB", 400: "400 Bad Request"} {
		sampleProviders(t, []bool{false}, "bedrock", func(t *testing.T, r *rig) {
			const size = 128 << 20
			written := 0
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(status)
				block := []byte(strings.Repeat(" ", 64<<10))
				for err := error(nil); err == nil && written < size; written += len(block) {
					_, err = w.Write(block)
				}
			}))
			r.URL = server.URL
			_, err := r.answer(t)
			server.Close()
			require.ErrorContains(t, err, want)
			require.Less(t, written, size/2)
		})
	}
}

func TestAKnownRefusalIsLoggedWithItsHint(t *testing.T) {
	for cause, reply := range map[model.Cause]modeltest.Reply{
		model.ContextOverflow: {Status: 400, Message: "the request exceeds the available context size. "},
		model.NeedsProfile:    {Status: 400, Message: "Invocation of model ID m with on-demand throughput isn’t supported. "},
		model.NoSystemPrompt:  {Status: 400, Message: "This model doesn't support system messages. "},
		model.QuotaExhausted:  {Status: 429, Message: "Too many tokens per day, please wait. "},
	} {
		reply.Message += private
		eachProvider(t, bothWays, func(t *testing.T, r *rig) {
			_, err := r.answer(t, reply)
			require.ErrorContains(t, err, string(cause))
			require.Len(t, r.Requests(), 1)
		})
	}
}

func TestBedrockGetsADefaultTokenLimitUnlessTheModelsIsLower(t *testing.T) {
	refusal := modeltest.Reply{Status: 400, Message: "The maximum tokens you requested exceeds the model limit of 2048."}
	server := modeltest.Bedrock(t, refusal, modeltest.Say("ok"), refusal)
	m, prompt := bedrock.New(server.AWSConfig()), agent.Prompt{Model: "m", Messages: []agent.Message{{Speaker: "ann", Text: "Hi"}}}
	_, err := m.Answer(t.Context(), prompt, nil)
	require.NoError(t, err)

	prompt.MaxTokens = 3000
	_, err = m.Answer(t.Context(), prompt, nil)
	require.ErrorContains(t, err, string(model.MaxTokensTooHigh))

	var limits []int
	for _, request := range server.Requests() {
		limits = append(limits, request.MaxTokens)
	}
	require.Equal(t, []int{4096, 0, 3000}, limits)
}

func TestAnUntrustedCertificateIsNotRetried(t *testing.T) {
	// Parsing the machine's root certificates is slow, and this test needs none.
	t.Setenv("SSL_CERT_FILE", os.DevNull)
	t.Setenv("SSL_CERT_DIR", t.TempDir())
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	eachProvider(t, streamed, func(t *testing.T, r *rig) {
		r.URL = server.URL
		_, err := r.answer(t)
		var failure *model.Failure
		require.ErrorAs(t, err, &failure)
		require.False(t, failure.Retryable)
	})
}
