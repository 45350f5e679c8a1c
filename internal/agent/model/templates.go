package model

import (
	"regexp"
	"sync"

	"github.com/threadroom/threadroom/internal/agent"
)

const maxCachedTemplates = 4096

// reasoningTemplate matches the names of models whose chat template is known to open a reasoning block.
var reasoningTemplate = regexp.MustCompile(`(?i)(\b|_)r1(\b|_)|qwq|think|qwen-?3\.[5-9]|minimax-m2|glm-4\.7|nemotron-3`)

// templateCache remembers which agents' responses start inside a reasoning block, because the chat
// template wrote the opening tag. The filter must know this in advance: the response reveals it only
// at the closing tag, when the reasoning would already have been streamed.
type templateCache struct {
	mu   sync.Mutex
	seen map[agentModel]bool
}

// agentModel includes the agent because a system prompt can switch reasoning on or off.
type agentModel struct{ agent, model string }

func (t *templateCache) opensReasoning(prompt agent.Prompt) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.seen[agentModel{prompt.Agent, prompt.Model}] || reasoningTemplate.MatchString(prompt.Model)
}

// record remembers whether the agent's latest answer started inside a reasoning block.
func (t *templateCache) record(prompt agent.Prompt, opened bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := agentModel{prompt.Agent, prompt.Model}
	if !opened {
		delete(t.seen, key)
		return
	}
	if t.seen == nil || len(t.seen) >= maxCachedTemplates {
		t.seen = map[agentModel]bool{}
	}
	t.seen[key] = true
}
