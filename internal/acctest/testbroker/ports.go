//go:build unix

package testbroker

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// Ports come from below the range that the kernel gives to outgoing connections,
// one of which could otherwise take a port while its node boots or is stopped.
const firstPort, portCount = 16000, 9000

var portsHandedOut sync.Map

// FreePorts returns n unused loopback ports that no other call has returned.
func FreePorts(n int) ([]int, error) {
	var ports []int
	for _, offset := range rand.Perm(portCount) {
		if len(ports) == n {
			return ports, nil
		}
		port := firstPort + offset
		if _, taken := portsHandedOut.LoadOrStore(port, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", address(port)); err == nil && listener.Close() == nil {
			ports = append(ports, port)
		}
	}
	return nil, fmt.Errorf("fewer than %d ports from %d to %d are free on %s", n, firstPort, firstPort+portCount-1, loopback)
}
