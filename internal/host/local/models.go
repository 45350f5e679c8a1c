package local

import (
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/agent/bedrock"
	"github.com/threadroom/threadroom/internal/agent/openai"
)

func environmentModels() map[string]agent.Model {
	models := map[string]agent.Model{api.ProviderBedrock: new(lazyBedrock)}
	if baseURL, key := os.Getenv("OPENAI_BASE_URL"), os.Getenv("OPENAI_API_KEY"); baseURL != "" || key != "" {
		models[api.ProviderOpenAI] = openai.New(baseURL, func(context.Context) (string, error) { return key, nil })
	}
	return models
}

// lazyBedrock reads the AWS configuration at the first answer, so that a broken
// profile troubles nobody who does not use Bedrock.
type lazyBedrock struct {
	mu    sync.Mutex
	model *bedrock.Model
}

func (l *lazyBedrock) Answer(ctx context.Context, prompt agent.Prompt, emit func(string)) (string, error) {
	model, err := l.load(ctx)
	if err != nil {
		return "", err
	}
	return model.Answer(ctx, prompt, emit)
}

func (l *lazyBedrock) load(ctx context.Context) (*bedrock.Model, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.model == nil {
		cfg, err := config.LoadDefaultConfig(ctx)
		if err != nil {
			return nil, fmt.Errorf("load the AWS configuration for Bedrock: %w", err)
		}
		l.model = bedrock.New(cfg)
	}
	return l.model, nil
}
