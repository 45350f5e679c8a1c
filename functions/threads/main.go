// The threads function serves every read of the HTTP API.
package main

import "github.com/threadroom/threadroom/internal/host/lambda"

func main() { lambda.Start(lambda.Threads) }
