package broker

import (
	"bufio"
	"net"
	"sync"
)

const socketBuffer = 128 << 10

// socket is a connection with large buffers. amqp091-go would make a system call for each
// message that it publishes, and one for each 4 KiB that it reads.
type socket struct {
	net.Conn
	reader *bufio.Reader

	mu        sync.Mutex
	writer    *bufio.Writer
	gathering bool
}

func newSocket(conn net.Conn) *socket {
	return &socket{Conn: conn, reader: bufio.NewReaderSize(conn, socketBuffer), writer: bufio.NewWriterSize(conn, socketBuffer)}
}

func (s *socket) Read(p []byte) (int, error) { return s.reader.Read(p) }

func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.writer.Write(p)
	if err == nil && !s.gathering {
		err = s.writer.Flush()
	}
	return n, err
}

// gather sends what f writes in few pieces. f must not wait for an answer.
func (s *socket) gather(f func() error) error {
	s.mu.Lock()
	s.gathering = true
	s.mu.Unlock()
	err := f()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gathering = false
	if flushErr := s.writer.Flush(); err == nil {
		return flushErr
	}
	return err
}
