// Package relay forwards TCP connections from a loopback port to a server, to add latency or to cut the connection.
package relay

import (
	"context"
	"net"
	"slices"
	"sync/atomic"
	"time"
)

// Relay passes on connections.
type Relay struct {
	listener net.Listener
	open     context.Context
	close    context.CancelFunc
	frozen   atomic.Bool
}

// Start relays to a server, and adds delay to each round trip.
func Start(server string, delay time.Duration) (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{listener: listener}
	r.open, r.close = context.WithCancel(context.Background())
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", server)
			if err != nil {
				_ = near.Close()
				continue
			}
			go r.pass(near, far, delay/2)
			go r.pass(far, near, delay/2)
		}
	}()
	return r, nil
}

func (r *Relay) pass(from, to net.Conn, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 1024)
	defer close(packets)
	context.AfterFunc(r.open, func() { _ = to.Close() })
	go func() {
		for p := range packets {
			if time.Sleep(time.Until(p.due)); !r.frozen.Load() {
				_, _ = to.Write(p.data) // the other direction notices
			}
		}
		_ = to.Close()
	}()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if packets <- (packet{slices.Clone(buffer[:n]), time.Now().Add(delay)}); err != nil {
			return
		}
	}
}

// Address returns where the relay listens.
func (r *Relay) Address() string { return r.listener.Addr().String() }

// Freeze keeps connections open but passes nothing on, as if the server had been stopped.
func (r *Relay) Freeze() { r.frozen.Store(true) }

// Close ends all connections and refuses new ones, as if the server had been killed.
func (r *Relay) Close() {
	_ = r.listener.Close()
	r.close()
}
