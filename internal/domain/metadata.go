package domain

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/threadroom/threadroom/api"
)

// Metadata is a room's own JSON object. It is stored apart from the Head, which
// every message rewrites.
type Metadata struct {
	Version int64          `json:"v"`
	Object  jsontext.Value `json:"object"`
}

// MergeMetadata returns object with the top-level keys of patch. null removes a
// key or, as the whole patch, every key.
func MergeMetadata(object, patch []byte) ([]byte, error) {
	patch, err := callerObject("metadata", patch)
	if err != nil || patch == nil {
		return nil, err
	}
	merged := map[string]jsontext.Value{}
	if err := json.Unmarshal(orDefault(object, "{}"), &merged); err != nil {
		return nil, err
	}
	if err := applyPatch(merged, patch); err != nil {
		return nil, err
	}
	object, err = json.Marshal(merged, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	return NewMetadata(object)
}

// applyPatch reads one key at a time, and stops once the keys that it has set
// cannot fit. A whole patch as a map would take many times its own size.
func applyPatch(object map[string]jsontext.Value, patch []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(patch), NamesChecked)
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	for leastBytes := 0; decoder.PeekKind() != '}'; {
		token, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		key := token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if value.Kind() == 'n' {
			delete(object, key)
			continue
		}
		object[key] = value.Clone()
		if leastBytes += len(key) + len(`"":0,`); leastBytes > api.MaxMetadataBytes {
			return api.Errorf(api.TooLarge, "metadata has too many keys: a room's is at most %d bytes", api.MaxMetadataBytes)
		}
	}
	return nil
}

// NewMetadata checks a room's metadata, and measures it without its spelling:
// spaces and needless escapes do not count. It returns nil for none.
func NewMetadata(raw []byte) ([]byte, error) {
	raw, err := callerObject("metadata", raw)
	if err != nil || raw == nil {
		return nil, err
	}
	object := jsontext.Value(bytes.Clone(raw))
	if err := object.Format(NamesChecked); err != nil {
		return nil, invalid("metadata is not valid JSON")
	}
	if len(object) > api.MaxMetadataBytes {
		return nil, api.Errorf(api.TooLarge, "metadata would be %d bytes: a room's is at most %d", len(object), api.MaxMetadataBytes)
	}
	return object, nil
}

func callerObject(field string, raw []byte) ([]byte, error) {
	if raw = present(raw); raw != nil && raw[0] != '{' {
		return nil, invalid("%s must be a JSON object", field)
	}
	return raw, nil
}

// present returns nil for a JSON value that is absent or null.
func present(raw []byte) []byte {
	if raw = bytes.TrimSpace(raw); len(raw) == 0 || string(raw) == "null" {
		return nil
	}
	return raw
}

func orDefault(raw []byte, fallback string) []byte {
	if len(raw) == 0 {
		return []byte(fallback)
	}
	return raw
}
