// Package domain holds the stored records, and the rules that change them. It does
// no I/O: callers pass in the time and any random values.
//
// The JSON tags of the records are the storage format. They are short because
// DynamoDB bills by the kilobyte. format.go says how they may change.
//
// Requests arrive here as types of package api, to be checked and copied. No record
// contains such a type, and only package view turns a record back into one.
package domain
