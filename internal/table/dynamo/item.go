package dynamo

import (
	"errors"
	"fmt"
	"iter"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/threadroom/threadroom/internal/table"
)

type attributes = map[string]types.AttributeValue

// record is an item as DynamoDB holds it.
type record struct {
	PK       string `dynamodbav:"pk"`
	SK       string `dynamodbav:"sk"`
	Format   int    `dynamodbav:"format"`
	Rev      string `dynamodbav:"rev"`
	Data     []byte `dynamodbav:"data"`
	Count    int64  `dynamodbav:"reply_count"`
	Expires  int64  `dynamodbav:"expires_at"`
	ThreadPK string `dynamodbav:"parent_event_id"`
	ThreadSK string `dynamodbav:"thread_sk"`
	DuePK    string `dynamodbav:"due_pk"`
	DueSK    string `dynamodbav:"due_sk"`
	ListPK   string `dynamodbav:"list_pk"`
	ListSK   string `dynamodbav:"list_sk"`
}

func decodeItem(attrs attributes) (table.Item, error) {
	var r record
	if err := attributevalue.UnmarshalMap(attrs, &r); err != nil {
		return table.Item{}, fmt.Errorf("table: an item that Threadroom did not write: %w", err)
	}
	if r.PK == "" || r.SK == "" {
		return table.Item{}, errors.New("table: an item without pk and sk; is this a Threadroom table?")
	}
	return table.Item{
		PK: r.PK, SK: r.SK,
		Format: r.Format, Rev: r.Rev, Data: r.Data, Count: r.Count, Expires: r.Expires,
		Threads:  table.IndexKey{PK: r.ThreadPK, SK: r.ThreadSK},
		Due:      table.IndexKey{PK: r.DuePK, SK: r.DueSK},
		Listings: table.IndexKey{PK: r.ListPK, SK: r.ListSK},
	}, nil
}

func decodeItems(rows []attributes) ([]table.Item, error) {
	var items []table.Item
	for _, row := range rows {
		item, err := decodeItem(row)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func encodeKey(key table.Key) attributes {
	pk, sk := table.Primary.Attrs()
	return attributes{pk: text(key.PK), sk: text(key.SK)}
}

func encodeItem(item *table.Item) attributes {
	attrs := encodeKey(item.Key)
	for name, value := range replaceable(item) {
		if value != nil {
			attrs[name] = value
		}
	}
	if item.Count != 0 {
		attrs[table.AttrCount] = number(item.Count)
	}
	return attrs
}

// replaceable yields every attribute except the key and the counter, in a fixed order. It yields nil
// for a zero value, which is not stored. That keeps the indexes sparse.
func replaceable(item *table.Item) iter.Seq2[string, types.AttributeValue] {
	return func(yield func(string, types.AttributeValue) bool) {
		more := yield(table.AttrRev, text(item.Rev)) &&
			yield(table.AttrFormat, number(int64(item.Format))) &&
			yield(table.AttrData, binary(item.Data)) &&
			yield(table.AttrExpires, number(item.Expires))
		for _, index := range table.Indexes {
			pk, sk := index.Attrs()
			at := item.In(index)
			more = more && yield(pk, text(at.PK)) && yield(sk, text(at.SK))
		}
	}
}

func text(s string) types.AttributeValue {
	if s == "" {
		return nil
	}
	return &types.AttributeValueMemberS{Value: s}
}

func number(n int64) types.AttributeValue {
	if n == 0 {
		return nil
	}
	return &types.AttributeValueMemberN{Value: strconv.FormatInt(n, 10)}
}

func binary(b []byte) types.AttributeValue {
	if len(b) == 0 {
		return nil
	}
	return &types.AttributeValueMemberB{Value: b}
}
