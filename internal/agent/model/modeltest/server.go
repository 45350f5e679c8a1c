// Package modeltest runs loopback servers that speak the wire formats of
// Bedrock's Converse and of OpenAI's chat completions, for the real clients to call.
package modeltest

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// Reply scripts the answer to one request.
type Reply struct {
	Pieces    []string // streamed one by one, or joined
	Reasoning []string // sent before the text, in the provider's separate field
	Stop      string   // the stop or finish reason; "" means a normal end

	// Status refuses the request with an HTTP error. Message is the error's text.
	Status     int
	Message    string
	RetryAfter string

	// The server sends the first At pieces, waits for Release if it is set, and then injects the Fault.
	At      int
	Release <-chan struct{}
	Fault   Fault
}

// Fault is how a reply goes wrong.
type Fault int

// The faults. If the answer is not streamed, Cut, End and Exception all truncate the body.
const (
	None      Fault = iota
	Hang            // silence, until the caller gives up
	Cut             // the connection breaks
	End             // the stream ends properly, with no stop reason
	Exception       // an error event inside the stream
)

// Say returns a Reply that succeeds.
func Say(pieces ...string) Reply { return Reply{Pieces: pieces} }

// Request is a recorded request, in a form common to both wire formats.
type Request struct {
	Model      string
	System     string
	Messages   []Message
	MaxTokens  int
	LimitField string // OpenAI only: the JSON field that held MaxTokens
	Stream     bool
	Header     http.Header
}

// Message is one message of a Request.
type Message struct{ Role, Text string }

// format is a provider's wire format.
type format interface {
	parse(*http.Request) (Request, error)
	refuse(w http.ResponseWriter, status int, message string)
	whole(reasoning, text, stop string) []byte
	streamType() string
	begin() []byte
	reasoning(text string) []byte
	piece(text string) []byte
	exception(message string) []byte
	end(stop string) []byte
}

// Server answers from a script, and records the requests.
type Server struct {
	// URL is the endpoint for Bedrock, or the base URL for OpenAI.
	URL string

	format  format
	closing chan struct{}

	mu       sync.Mutex
	script   []Reply
	requests []Request
	arrived  chan struct{} // closed, and replaced, at each request
}

func start(t testing.TB, format format, pattern string, script []Reply) *Server {
	s := &Server{format: format, script: script, closing: make(chan struct{}), arrived: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc(pattern, s.serve)
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		close(s.closing)
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Script sets the replies to the next requests, in order. The last reply repeats.
func (s *Server) Script(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = replies
}

// Requests returns the requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Await blocks until n requests have come, or the test has ended.
func (s *Server) Await(n int) {
	for {
		s.mu.Lock()
		count, arrived := len(s.requests), s.arrived
		s.mu.Unlock()
		if count >= n {
			return
		}
		select {
		case <-arrived:
		case <-s.closing:
			return
		}
	}
}

// AWSConfig points an SDK client at the server, with made-up credentials.
func (s *Server) AWSConfig() aws.Config {
	return aws.Config{
		Region:       "us-east-1",
		BaseEndpoint: &s.URL,
		Credentials:  credentials.NewStaticCredentialsProvider("test", "test", ""),
	}
}

func (s *Server) record(request Request) Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	close(s.arrived)
	s.arrived = make(chan struct{})
	if len(s.script) == 0 {
		return Reply{Status: http.StatusBadRequest, Message: "no reply is scripted"}
	}
	reply := s.script[0]
	if len(s.script) > 1 {
		s.script = s.script[1:]
	}
	return reply
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	request, err := s.format.parse(r)
	request.Header = r.Header
	reply := s.record(request)
	switch {
	case err != nil:
		s.format.refuse(w, http.StatusBadRequest, err.Error())
	case reply.Status != 0:
		if reply.RetryAfter != "" {
			w.Header().Set("Retry-After", reply.RetryAfter)
		}
		s.format.refuse(w, reply.Status, reply.Message)
	case request.Stream:
		s.stream(w, r, reply)
	default:
		s.whole(w, r, reply)
	}
}

func (s *Server) whole(w http.ResponseWriter, r *http.Request, reply Reply) {
	s.pause(r, reply)
	body := s.format.whole(strings.Join(reply.Reasoning, ""), strings.Join(reply.Pieces, ""), reply.Stop)
	w.Header().Set("Content-Type", "application/json")
	if reply.Fault != None {
		send(w, body[:len(body)/2])
		panic(http.ErrAbortHandler)
	}
	send(w, body)
}

func (s *Server) stream(w http.ResponseWriter, r *http.Request, reply Reply) {
	w.Header().Set("Content-Type", s.format.streamType())
	send(w, s.format.begin())
	for _, text := range reply.Reasoning {
		send(w, s.format.reasoning(text))
	}
	for _, text := range reply.Pieces[:reply.At] {
		send(w, s.format.piece(text))
	}
	s.pause(r, reply)
	switch reply.Fault {
	case None:
		for _, text := range reply.Pieces[reply.At:] {
			send(w, s.format.piece(text))
		}
		send(w, s.format.end(reply.Stop))
	case Cut:
		panic(http.ErrAbortHandler)
	case Exception:
		send(w, s.format.exception(reply.Message))
	}
}

// pause waits for Release, or forever for a Hang. It drops the connection if the client or the test ends first.
func (s *Server) pause(r *http.Request, reply Reply) {
	release := reply.Release
	if reply.Fault == Hang {
		release = nil
	} else if release == nil {
		return
	}
	select {
	case <-release:
		return
	case <-r.Context().Done():
	case <-s.closing:
	}
	panic(http.ErrAbortHandler)
}

// send ignores errors, because the client may disconnect at any time.
func send(w http.ResponseWriter, data []byte) {
	_, _ = w.Write(data)
	_ = http.NewResponseController(w).Flush()
}

// jsonf fills each %s of a JSON template with a quoted string.
func jsonf(template string, texts ...string) []byte {
	quoted := make([]any, len(texts))
	for i, text := range texts {
		encoded, err := json.Marshal(text)
		if err != nil {
			panic(err)
		}
		quoted[i] = encoded
	}
	return fmt.Appendf(nil, template, quoted...)
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	send(w, body)
}
