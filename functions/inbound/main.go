// The inbound function serves every write of the HTTP API.
package main

import "github.com/threadroom/threadroom/internal/host/lambda"

func main() { lambda.Start(lambda.Inbound) }
