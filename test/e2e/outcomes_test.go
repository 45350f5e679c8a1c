package e2e_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/testkit"
)

// gated is a model that answers "slow" only once it is let go.
type gated struct {
	calls       atomic.Int64
	asked, open chan struct{}
}

func (g *gated) Answer(ctx context.Context, prompt agent.Prompt, _ func(string)) (string, error) {
	g.calls.Add(1)
	text := prompt.Messages[len(prompt.Messages)-1].Text
	if text == "slow" || text == "slow @bot" {
		g.asked <- struct{}{}
		select {
		case <-g.open:
		case <-ctx.Done():
		}
	}
	return "re: " + text, nil
}

func startGated(t *testing.T, settings api.Agent) (room, *gated) {
	model := &gated{asked: make(chan struct{}, 1), open: make(chan struct{})}
	r := startWith(t, testkit.Options{Models: map[string]agent.Model{api.ProviderOpenAI: model}}).newRoom("r")
	settings.Provider = api.ProviderOpenAI
	r.agent("bot", settings)
	return r, model
}

func (p *product) skips() []string {
	return each(details[api.AgentDetail](p.t, p.Bus(), api.BusAgentSkipped), func(d api.AgentDetail) string { return d.Event.Content.Text() + ": " + d.Reason })
}

func TestAnOvertakenAnswerIsSkippedOnlyIfNobodyAskedForIt(t *testing.T) {
	for name, c := range map[string]struct {
		first, sender string
		inThread      bool
		skips         []string
	}{
		"the same sender": {first: "slow", sender: "ann", skips: []string{"slow: superseded"}},
		"a mention":       {first: "slow @bot", sender: "ann"},
		"another sender":  {first: "slow", sender: "bob"},
		"another place":   {first: "slow", sender: "ann", inThread: true},
	} {
		t.Run(name, func(t *testing.T) {
			r, model := startGated(t, api.Agent{RespondTo: api.RespondToAll})
			first, parent := r.say("ann", c.first), ""
			if <-model.asked; c.inThread {
				parent = first.ID
			}
			r.say(c.sender, "quick", under(parent))
			r.until(func() bool { return len(r.log()) == 3 })
			close(model.open)
			r.settle()
			require.ElementsMatch(t, c.skips, r.skips())
			require.Len(t, r.log(), 4-len(c.skips))
			require.Empty(t, r.failures())
		})
	}
}

func TestTheHourlyLimitBoundsTheCallsToTheModel(t *testing.T) {
	r, model := startGated(t, api.Agent{MaxAnswersPerHour: whole(1)})
	r.say("ann", "slow @bot")
	<-model.asked
	for i := range 10 {
		r.say("ann", fmt.Sprint("@bot ", i))
	}
	r.until(func() bool { return len(r.failures()) == 10 })
	close(model.open)
	r.settle()
	require.EqualValues(t, 1, model.calls.Load())
	require.Equal(t, "re: slow @bot", r.log()[11].Content.Text())
}

func TestAnAutoResponderIsAnsweredFourTimes(t *testing.T) {
	const away = "I am away until Monday."
	r, model := startGated(t, api.Agent{RespondTo: api.RespondToAll})
	for range 7 {
		r.say("ann", away)
		r.say("bob", "yes")
		r.settle()
	}
	require.EqualValues(t, 4+7, model.calls.Load())
	require.Equal(t, []string{away + ": loop", away + ": loop", away + ": loop"}, r.skips())

	r.say("ann", "I am back, and have a question.")
	r.settle()
	require.EqualValues(t, 4+7+1, model.calls.Load())
}

func TestAnAutomatedMessageSolicitsNobodyAndIsNotActivity(t *testing.T) {
	p := start(t)
	timers := pauseThenClose(60, 120)
	timers.ResumeOnMessage = true
	r := p.timedRoom("r", timers)
	r.agent("bot", api.Agent{Provider: api.ProviderEcho, RespondTo: api.RespondToAll})
	p.after(61 * time.Second)

	sent := must(p.api.Inbound(p.ctx, api.Inbound{Message: message("@bot away", from("ann"), to("bot")), RoomID: &r.id, Automated: true}))(t)

	require.True(t, sent.Event.Automated)
	require.Empty(t, sent.Event.AddressedTo)
	r.is(api.Paused)
	p.after(60 * time.Second)
	r.is(api.Closed)
}

func TestASilentExternalAgentTimesOutOnceAndMayStillAnswer(t *testing.T) {
	p := start(t)
	r := p.newRoom("r")
	r.agent("bot", external)
	silent, answered := r.say("ann", "@bot one"), r.say("ann", "@bot two")
	must(r.answer("bot", answered, "two"))(t)

	p.after(5*time.Minute - tick)
	require.Empty(t, p.failures())
	p.after(tick)
	p.after(time.Hour)
	require.Equal(t, []string{"bot timeout"}, p.failures())

	require.False(t, must(r.answer("bot", silent, "sorry"))(t).Duplicate)
	require.Equal(t, []string{"bot timeout"}, p.failures())
}

func TestAnyOtherFailureIsFinal(t *testing.T) {
	p := start(t)
	r := p.newRoom("r")
	r.agent("bot", api.Agent{Provider: api.ProviderExternal, MaxAnswersPerHour: whole(1)})
	first, second := r.say("ann", "@bot one"), r.say("ann", "@bot two")
	must(r.answer("bot", first, "one"))(t)
	p.refused(api.RateLimited)(r.answer("bot", second, "two"))
	p.after(2 * time.Hour)
	p.refused(api.RateLimited)(r.answer("bot", second, "two"))
	require.Equal(t, []string{"bot rate_limited"}, p.failures())
}

func TestMoreTimeoutsThanFitACommitAllCome(t *testing.T) {
	large(t)
	p := start(t)
	r := p.newRoom("r")
	for _, agent := range numbered("bot", 4) {
		r.agent(agent, external)
	}
	r.fill("ask", api.MaxBatch, to(numbered("bot", 4)...))
	p.after(5 * time.Minute)
	require.Len(t, p.failures(), 4*api.MaxBatch)
}
