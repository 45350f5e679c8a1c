// Package sim runs the operations under simulated time and seeded faults, and
// checks the guarantees against what happened.
//
// Every request, sweep, relay and responder is a process of its own, with its own
// clock. Processes share nothing but the table and the bus, can stall before any
// call, and can crash between any two. Beneath the faults, a journal notes each
// commit that the table really applied and which process sent it. The checks
// hold what each caller was told against that journal.
//
// # What is checked for linearizability
//
// The model of a room is whether it exists, its status and the ids in its log.
// Its operations are each commit (create, delete, and every append by a caller,
// a timer or an agent), each Room that was answered, each page of the whole log,
// each duplicate, and each room_closed and room_not_found. A commit takes effect
// between its caller's start and its acknowledgement; one that nobody
// acknowledged, by the time that the table has shown all of it.
//
// The timeline, threads, summaries and an event's content are no snapshots, so
// they are held to the contract's weaker promise: each event appears in a state
// that it had during the read, no older than what was acknowledged before the
// read began, and none is left out that was listed throughout.
//
// Each frame that a socket is posted is held to the journal too, and each
// solicitation must have one outcome, whose reason is true. Some seeds deliver
// through the local server's queues, which crash and start again, in place of
// the table's stream.
//
// The built-in agent's mode changes during a run, and each message must solicit it
// by a mode that it had during the send.
//
// Metadata and the listings of rooms and channels are not simulated.
package sim
