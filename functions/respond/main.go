// The respond function writes agents' answers.
package main

import (
	"github.com/threadroom/threadroom/internal/host/lambda"
	"github.com/threadroom/threadroom/internal/host/lambda/respond"
)

func main() { lambda.Start(respond.Handler) }
