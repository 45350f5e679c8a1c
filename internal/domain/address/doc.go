// Package address normalises phone numbers, WhatsApp ids and e-mail addresses, so that all spellings
// of an address have one canonical form. Normalising a canonical form does not change it.
//
// Text that is not clearly an address is left unchanged, because treating two people as one is worse
// than treating one person as two.
//
// Every Lambda function links this package, so it must not slow a cold start. Patterns are compiled on
// first use. libphonenumber loads all its metadata at once, so only the tests import it: they
// generate trunk_table.go from it and compare this package's results with its own.
package address

//go:generate go test -run TestTrunkTableIsCurrent -update
