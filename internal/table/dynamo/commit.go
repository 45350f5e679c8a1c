package dynamo

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/threadroom/threadroom/internal/table"
)

// Commit implements table.Table. A single Put, Update or Delete is sent without a transaction, at half
// the price. Such a request has no idempotency token, so a retry of a write that was already applied
// fails its condition.
func (t *Table) Commit(ctx context.Context, token string, writes []table.Write) error {
	if err := table.CheckCommit(token, writes); err != nil || len(writes) == 0 {
		return err
	}
	actions := make([]types.TransactWriteItem, len(writes))
	for i := range writes {
		actions[i] = t.action(&writes[i])
	}
	if !table.Transactional(writes) {
		return t.writeOne(ctx, actions[0])
	}
	in := &dynamodb.TransactWriteItemsInput{TransactItems: actions}
	if token != "" {
		in.ClientRequestToken = &token
	}
	_, err := call(ctx, t.client.TransactWriteItems, in, sortedJSON)
	return err
}

func (t *Table) writeOne(ctx context.Context, action types.TransactWriteItem) (err error) {
	switch {
	case action.Put != nil:
		a := action.Put
		_, err = call(ctx, t.client.PutItem, &dynamodb.PutItemInput{
			TableName: a.TableName, Item: a.Item,
			ConditionExpression: a.ConditionExpression, ExpressionAttributeValues: a.ExpressionAttributeValues,
		})
	case action.Update != nil:
		a := action.Update
		_, err = call(ctx, t.client.UpdateItem, &dynamodb.UpdateItemInput{
			TableName: a.TableName, Key: a.Key,
			UpdateExpression: a.UpdateExpression, ExpressionAttributeNames: a.ExpressionAttributeNames,
			ConditionExpression: a.ConditionExpression, ExpressionAttributeValues: a.ExpressionAttributeValues,
		})
	default:
		a := action.Delete
		_, err = call(ctx, t.client.DeleteItem, &dynamodb.DeleteItemInput{
			TableName: a.TableName, Key: a.Key,
			ConditionExpression: a.ConditionExpression, ExpressionAttributeValues: a.ExpressionAttributeValues,
		})
	}
	return err
}

func (t *Table) action(w *table.Write) types.TransactWriteItem {
	cond, values := condition(w.IfRev)
	switch w.Op {
	case table.Put:
		return types.TransactWriteItem{Put: &types.Put{
			TableName: &t.name, Item: encodeItem(&w.Item), ConditionExpression: cond, ExpressionAttributeValues: values,
		}}
	case table.Update:
		if values == nil {
			values = attributes{}
		}
		return types.TransactWriteItem{Update: &types.Update{
			TableName: &t.name, Key: encodeKey(w.Item.Key), ConditionExpression: cond, ExpressionAttributeValues: values,
			UpdateExpression: update(w, values), ExpressionAttributeNames: aliases,
		}}
	case table.Delete:
		return types.TransactWriteItem{Delete: &types.Delete{
			TableName: &t.name, Key: encodeKey(w.Item.Key), ConditionExpression: cond, ExpressionAttributeValues: values,
		}}
	default:
		if cond == nil { // DynamoDB requires a condition here, so use one that always holds
			cond = new("attribute_exists(pk) OR attribute_not_exists(pk)")
		}
		return types.TransactWriteItem{ConditionCheck: &types.ConditionCheck{
			TableName: &t.name, Key: encodeKey(w.Item.Key), ConditionExpression: cond, ExpressionAttributeValues: values,
		}}
	}
}

func condition(ifRev string) (*string, attributes) {
	switch ifRev {
	case table.AnyRev:
		return nil, nil
	case "":
		return new("attribute_not_exists(pk)"), nil
	default:
		return new(table.AttrRev + " = :if_rev"), attributes{":if_rev": text(ifRev)}
	}
}

// aliases replace the attribute names that are reserved words in expressions. DynamoDB rejects an
// unused alias, but every update uses both: it either sets or removes each attribute.
var aliases = map[string]string{"#" + table.AttrData: table.AttrData, "#" + table.AttrFormat: table.AttrFormat}

// update returns the write's update expression, and adds its operands to values.
func update(w *table.Write, values attributes) *string {
	var set, remove []string
	for name, value := range replaceable(&w.Item) {
		path := name
		if _, reserved := aliases["#"+name]; reserved {
			path = "#" + name
		}
		if value == nil {
			remove = append(remove, path)
			continue
		}
		set = append(set, path+" = :"+name)
		values[":"+name] = value
	}
	expression := "SET " + strings.Join(set, ", ")
	if len(remove) > 0 {
		expression += " REMOVE " + strings.Join(remove, ", ")
	}
	if w.Add != 0 {
		expression += " ADD " + table.AttrCount + " :add"
		values[":add"] = number(w.Add)
	}
	return &expression
}

// sortedJSON sorts the keys in a request's JSON, so that a retry has identical bytes. The SDK writes
// maps in random order, and DynamoDB may reject an idempotency token that is reused with a different
// body.
func sortedJSON(o *dynamodb.Options) {
	o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
		return stack.Build.Add(middleware.BuildMiddlewareFunc("SortedJSON", sortMembers), middleware.Before)
	})
}

func sortMembers(ctx context.Context, in middleware.BuildInput, next middleware.BuildHandler) (middleware.BuildOutput, middleware.Metadata, error) {
	req := in.Request.(*smithyhttp.Request)
	body, err := io.ReadAll(req.GetStream())
	if err == nil {
		err = (*jsontext.Value)(&body).Format(jsontext.ReorderRawObjects(true))
	}
	if err == nil {
		in.Request, err = req.SetStream(bytes.NewReader(body))
	}
	if err != nil {
		return middleware.BuildOutput{}, middleware.Metadata{}, err
	}
	return next.HandleBuild(ctx, in)
}
