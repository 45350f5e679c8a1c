package client

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/threadroom/threadroom/api"
)

// idSyntax matches room, channel and event ids, and the fixed path segments between them. None of its
// characters needs escaping in a path.
var idSyntax = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:@-]{0,127}$`)

func roomPath(roomID string, rest ...string) []string {
	return append([]string{"v1", "rooms", roomID}, rest...)
}

// joinPath builds a path, and rejects any segment that is not a valid id. Escaping is not enough,
// because gateways decode paths and servers clean them: deleting the event "..", or any event of the
// room "old?", would reach the route that deletes a room.
func joinPath(segments []string) (string, error) {
	collection := ""
	for _, segment := range segments {
		if !idSyntax.MatchString(segment) {
			argument := strings.TrimSuffix(collection, "s") + "_id" // after "rooms" comes room_id
			return "", api.Errorf(api.InvalidRequest,
				"%s %.130q is no id: use 1 to 128 letters, digits and . _ : @ -, starting with a letter or a digit", argument, segment)
		}
		collection = segment
	}
	return "/" + strings.Join(segments, "/"), nil
}

func pageValues(q api.PageQuery) url.Values {
	values := url.Values{}
	if q.Limit != 0 {
		values.Set("limit", strconv.Itoa(q.Limit))
	}
	setText(values, "cursor", q.Cursor)
	return values
}

func setText(values url.Values, name, text string) {
	if text != "" {
		values.Set(name, text)
	}
}

func setWhole(values url.Values, name string, n *api.Whole) {
	if n != nil {
		values.Set(name, strconv.FormatInt(int64(*n), 10))
	}
}
