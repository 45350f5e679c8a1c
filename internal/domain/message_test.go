package domain_test

import (
	"encoding/json/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
)

func fingerprint(t *testing.T, content string) string {
	out := api.Outbound{ChannelID: "web", IdempotencyKey: "k"}
	require.NoError(t, json.Unmarshal([]byte(content), &out.Content))
	m, err := domain.NewOutbound(out)
	require.NoError(t, err)
	return m.Fingerprint
}

func TestARepeatIsJudgedByValuesAndNotBySpelling(t *testing.T) {
	template := func(parameters string) string {
		return `{"type":"template","template_id":"t","parameters":` + parameters + `}`
	}
	for a, b := range map[string]string{
		`{"body":"é<"}`:           `{ "language":null, "type":"Text", "body":"\u00e9\u003c" }`,
		template(`{"a":1,"b":2}`): template(`{"b":2.0, "a":1e0}`),
	} {
		require.Equal(t, fingerprint(t, a), fingerprint(t, b), a)
	}
	for a, b := range map[string]string{
		`{"body":"a"}`:                     `{"body":"a","language":""}`,
		template(`[12345678901234567890]`): template(`[12345678901234567891]`),
		template(`[1,2]`):                  template(`[2,1]`),
	} {
		require.NotEqual(t, fingerprint(t, a), fingerprint(t, b), a)
	}
}

func TestDigestsKeepPartsApart(t *testing.T) {
	require.NotEqual(t, domain.Digest("ab", "c"), domain.Digest("a", "bc"))
}
