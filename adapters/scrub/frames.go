package scrub

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
)

// The parts of a WebSocket frame's first two bytes, from RFC 6455, section 5.2.
const (
	finalBit      = 0x80
	extensionBits = 0x70
	opcodeBits    = 0x0f
	controlBit    = 0x08
	maskBit       = 0x80

	continuation = 0
	maxShort     = 125
	lengthIn2    = 126
	lengthIn8    = 127
)

var errFrame = errors.New("the server sent a WebSocket frame that can't be scrubbed")

// Frames scrubs what a WebSocket server sends, a message at a time and in constant memory. A long message
// leaves in more fragments than it came in. A frame that is compressed, masked or out of order is an error.
func (s *Secrets) Frames(from io.Reader) io.Reader {
	f := &frames{from: bufio.NewReader(from), message: stream{secrets: s}, chunk: make([]byte, chunkSize)}
	return &pieces{produce: f.next}
}

type frames struct {
	from       *bufio.Reader
	chunk, out []byte

	message   stream
	inMessage bool
	// opcode is for the next fragment that leaves.
	opcode byte
	// left is how much of the present frame is unread, and final says that the message ends with it.
	left  uint64
	final bool
}

func (f *frames) next() ([]byte, error) {
	if f.left == 0 {
		first, length, err := f.readHead()
		switch opcode := first & opcodeBits; {
		case err != nil:
			return nil, err
		case first&controlBit != 0:
			return f.control(first, length)
		case f.inMessage != (opcode == continuation):
			return nil, errFrame
		case !f.inMessage:
			f.inMessage, f.opcode = true, opcode
		}
		f.left, f.final = length, first&finalBit != 0
	}
	piece := f.chunk[:min(f.left, chunkSize)]
	if _, err := io.ReadFull(f.from, piece); err != nil {
		return nil, err
	}
	f.left -= uint64(len(piece))
	first, last := f.opcode, f.final && f.left == 0
	if last {
		first |= finalBit
	}
	f.inMessage, f.opcode = !last, continuation
	return f.frame(first, f.message.next(piece, last)), nil
}

func (f *frames) readHead() (first byte, length uint64, err error) {
	head := f.chunk[:2]
	if _, err := io.ReadFull(f.from, head); err != nil {
		return 0, 0, err
	}
	if head[0]&extensionBits != 0 || head[1]&maskBit != 0 {
		return 0, 0, errFrame
	}
	switch first, length = head[0], uint64(head[1]); length {
	case lengthIn2:
		var short uint16
		err = binary.Read(f.from, binary.BigEndian, &short)
		length = uint64(short)
	case lengthIn8:
		err = binary.Read(f.from, binary.BigEndian, &length)
	}
	return first, length, err
}

// control scrubs a ping, a pong or a close, any of which may come between the fragments of a message.
func (f *frames) control(first byte, length uint64) ([]byte, error) {
	if first&finalBit == 0 || length > maxShort {
		return nil, errFrame
	}
	if _, err := io.ReadFull(f.from, f.chunk[:length]); err != nil {
		return nil, err
	}
	return f.frame(first, []byte(f.message.secrets.Text(string(f.chunk[:length])))), nil
}

func (f *frames) frame(first byte, payload []byte) []byte {
	switch n := len(payload); {
	case n <= maxShort:
		f.out = append(f.out[:0], first, byte(n))
	case n <= math.MaxUint16:
		f.out = binary.BigEndian.AppendUint16(append(f.out[:0], first, lengthIn2), uint16(n))
	default:
		f.out = binary.BigEndian.AppendUint64(append(f.out[:0], first, lengthIn8), uint64(n))
	}
	f.out = append(f.out, payload...)
	return f.out
}
