// The relay function carries the table's stream to the bus and to sockets.
package main

import "github.com/threadroom/threadroom/internal/host/lambda"

func main() { lambda.Start(lambda.Relay) }
