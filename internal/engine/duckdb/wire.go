package duckdb

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"

	"github.com/edocs-dev/edocs/internal/result"
)

// On the pipes between a node and its worker, each message is a gob, a byte that
// says whether a table follows, and that table. Inside the gob, a large table
// would be copied several times on each side.

const pipeSize = 64 << 10

type sender struct {
	w        *bufio.Writer
	messages *gob.Encoder
}

func newSender(pipe io.Writer) sender {
	w := bufio.NewWriterSize(pipe, pipeSize)
	return sender{w, gob.NewEncoder(w)}
}

func (s sender) send(message any, t *result.Table) error {
	if err := s.messages.Encode(message); err != nil {
		return err
	}
	if t == nil {
		return errors.Join(s.w.WriteByte(0), s.w.Flush())
	}
	return errors.Join(s.w.WriteByte(1), t.Send(s.w), s.w.Flush())
}

type receiver struct {
	r        *bufio.Reader
	messages *gob.Decoder
}

func newReceiver(pipe io.Reader) receiver {
	r := bufio.NewReaderSize(pipe, pipeSize)
	return receiver{r, gob.NewDecoder(r)} // which reads no further than it must from a buffered reader
}

func (r receiver) receive(message any, t **result.Table) error {
	if err := r.messages.Decode(message); err != nil {
		return err
	}
	follows, err := r.r.ReadByte()
	if follows == 1 {
		*t, err = result.Receive(r.r)
	}
	return err
}
