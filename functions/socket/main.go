// The socket function serves the WebSocket API.
package main

import "github.com/threadroom/threadroom/internal/host/lambda"

func main() { lambda.Start(lambda.Socket) }
