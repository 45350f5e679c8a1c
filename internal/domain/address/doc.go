// Package address reduces the spellings of a phone number, a WhatsApp id or an
// e-mail address to one canonical form, which maps to itself.
//
// What is not recognisably an address is left alone, since merging two strangers
// is worse than splitting one person.
//
// Every Lambda function links this package, so patterns are compiled on first
// use, and libphonenumber, which loads all its metadata at start, is linked only
// into the tests. They generate trunk_table.go from it and compare the results.
package address

//go:generate go test -run TestTrunkTableIsCurrent -update
