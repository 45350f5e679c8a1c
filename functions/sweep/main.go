// The sweep function runs each minute, and does what is due.
package main

import "github.com/threadroom/threadroom/internal/host/lambda"

func main() { lambda.Start(lambda.Sweep) }
