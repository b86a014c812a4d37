// Spends half a second in main.(*Server).handle, under main.serve.
package main

import "time"

type Server struct{ state uint64 }

//go:noinline
func (s *Server) handle() {
	for start := time.Now(); time.Since(start) < 500*time.Millisecond; {
		for i := uint64(0); i < 200000; i++ {
			s.state = s.state*s.state + i
		}
	}
}

//go:noinline
func serve() {
	(&Server{}).handle()
}

func main() {
	serve()
}
