// Package architecture checks the rules of docs/contributing.md that neither the compiler nor the linter can.
package architecture
