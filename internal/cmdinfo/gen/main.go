// Command gen writes the table of package cmdinfo to the file that it is given.
// It starts a throwaway Redis, as package redistest does, and asks it for COMMAND.
// What that reply does not say, it knows only from the lists in facts.go and modules.go.
package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"strings"

	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/redistest"
)

// release is the version of Redis that the table describes.
const release = "8.8"

var errOtherRelease = errors.New("the table needs Redis " + release)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: gen FILE")
	}
	reply, err := askServer()
	if err != nil {
		log.Fatal(err)
	}
	src, err := generate(reply)
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(os.Args[1], src, 0o644); err != nil {
		log.Fatal(err)
	}
}

// askServer returns a real server's reply to COMMAND.
func askServer() (any, error) {
	server, err := redistest.Launch()
	if err != nil {
		return nil, err
	}
	defer server.Close()
	if version := server.Version(); !strings.HasPrefix(version, release+".") {
		return nil, fmt.Errorf("%w, but the server is %s: set REDIS_SERVER", errOtherRelease, version)
	}
	conn, err := net.Dial("tcp", server.Addr())
	if err != nil {
		return nil, err
	}
	defer conn.Close()

	if _, err := conn.Write(proto.AppendCommand(nil, "command")); err != nil {
		return nil, err
	}
	return proto.NewReader(conn, 4096).Reply()
}
