// Floor is the simplest possible Go server on a Unix socket, which the benchmark uses as a baseline.
//
//	floor echo SOCKET   answers idgen's frames with numbers from a counter
//	floor http SOCKET   runs an empty fasthttp handler
package main

import (
	"encoding/binary"
	"io"
	"log"
	"net"
	"os"
	"sync/atomic"

	"github.com/valyala/fasthttp"

	"example.com/idgen/protocol"
)

var counter atomic.Uint64

func main() {
	if len(os.Args) != 3 || os.Args[1] != "echo" && os.Args[1] != "http" {
		log.Fatal("usage: floor echo|http SOCKET")
	}
	listener, err := net.Listen("unix", os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	if os.Args[1] == "http" {
		server := fasthttp.Server{Handler: func(*fasthttp.RequestCtx) {}, NoDefaultServerHeader: true}
		log.Fatal(server.Serve(listener))
	}
	for {
		conn, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		go echo(conn)
	}
}

// echo makes one read and one write for each request. Its answer to a count of
// 1 has the shape of idgen's, so that the same code can load and check both.
// A larger count gets 8 bytes for each item.
func echo(conn net.Conn) {
	defer conn.Close()
	request := make([]byte, protocol.HeaderSize)
	var reply []byte
	for {
		if _, err := io.ReadFull(conn, request); err != nil {
			return
		}
		count := uint64(min(binary.BigEndian.Uint32(request[4:]), protocol.MaxCount))
		first := counter.Add(count) - count + 1
		if count == 1 {
			reply = protocol.AppendReplyHeader(reply[:0], protocol.OK, protocol.RunSize)
			reply = protocol.AppendRuns(reply, []protocol.Run{{First: first, Length: 1, Step: 1}})
		} else {
			reply = protocol.AppendReplyHeader(reply[:0], protocol.OK, 8*int(count))
			for i := range count {
				reply = binary.BigEndian.AppendUint64(reply, first+i)
			}
		}
		if _, err := conn.Write(reply); err != nil {
			return
		}
	}
}
