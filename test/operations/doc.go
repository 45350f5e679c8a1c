// Package operations tests the operations without a server, under simulated time. It covers
// their budgets, faults and races that a test must arrange exactly, permissions, and storage formats.
package operations
