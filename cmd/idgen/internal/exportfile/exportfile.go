// Package exportfile reads the output of `idgen export` within bounds on its size.
package exportfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"example.com/idgen/protocol"
)

const (
	// maxTextBytes leaves room for indentation.
	maxTextBytes = 4 * protocol.MaxImportBytes
	// recordDepth is how many objects lie around a record: the file, and a section of it.
	recordDepth = 2
)

var (
	errTooLarge = fmt.Errorf("an import may have %d MiB without its white space, and %d MiB with it; divide its sequences and "+
		"pools among several files, and keep each scoped sequence with its scopes", protocol.MaxImportBytes>>20, maxTextBytes>>20)
	errLongRecord = fmt.Errorf("a part of it goes on for more than %d MiB", protocol.MaxRecordBytes>>20)
)

// Read checks that source is one JSON object, and returns it without white space. It holds only one record at a time
// beside the result, because the command often shares a container's memory with the daemon. name is for errors.
func Read(name string, source io.Reader) ([]byte, error) {
	// The part of the buffer that stays unused is never touched, and so costs no memory.
	c := &compactor{source: source, out: bytes.NewBuffer(make([]byte, 0, protocol.MaxImportBytes+2*protocol.MaxRecordBytes))}
	c.decoder = json.NewDecoder(c)
	err := c.copyFile()
	switch {
	case errors.Is(err, errTooLarge):
		return nil, fmt.Errorf("%s is too large to import at once: %w", name, err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("%s is not the whole output of `idgen export`: it ends too soon", name)
	case err != nil:
		return nil, fmt.Errorf("%s is not the whole output of `idgen export`: %w", name, err)
	}
	return c.out.Bytes(), nil
}

type compactor struct {
	source  io.Reader
	read    int64 // bytes of source
	decoder *json.Decoder
	value   json.RawMessage
	out     *bytes.Buffer
}

// Read feeds the decoder, which keeps all that it has read of the value that it is at.
func (c *compactor) Read(p []byte) (int, error) {
	pending := c.read - c.decoder.InputOffset()
	switch {
	case c.read > maxTextBytes || c.out.Len() > protocol.MaxImportBytes:
		return 0, errTooLarge
	case pending > protocol.MaxRecordBytes:
		return 0, errLongRecord
	}
	// The decoder scans pending white space again after each read, so short reads would make a long stretch slow.
	n, err := io.ReadAtLeast(c.source, p, min(len(p), int(pending)+1))
	c.read += int64(n)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return n, err
}

func (c *compactor) copyFile() error {
	start, err := c.decoder.Token()
	if err != nil {
		return err
	}
	if start != json.Delim('{') {
		return errors.New("it is not a JSON object")
	}
	if err := c.copyMembers(1); err != nil {
		return err
	}
	if c.out.Len() > protocol.MaxImportBytes {
		return errTooLarge
	}
	if _, err := c.decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("more follows the object")
	}
	return nil
}

// copyMembers copies an object whose opening brace has been read. depth counts it and the objects around it.
func (c *compactor) copyMembers(depth int) error {
	c.out.WriteByte('{')
	for first := true; c.decoder.More(); first = false {
		name, err := c.decoder.Token()
		if err != nil {
			return err
		}
		if !first {
			c.out.WriteByte(',')
		}
		quoted, _ := json.Marshal(name) // It is a string.
		c.out.Write(quoted)
		c.out.WriteByte(':')
		if depth == 1 && isSection(name) {
			err = c.copySection()
		} else {
			err = c.copyValue()
		}
		if err != nil {
			return err
		}
	}
	c.out.WriteByte('}')
	_, err := c.decoder.Token()
	return err
}

func isSection(name json.Token) bool {
	return name == "machines" || name == "sequences" || name == "scopes" || name == "pools"
}

func (c *compactor) copySection() error {
	start, err := c.decoder.Token()
	switch {
	case err != nil:
		return err
	case start == nil:
		c.out.WriteString("null")
		return nil
	case start != json.Delim('{'):
		return errors.New("one of its sections is not an object")
	}
	return c.copyMembers(recordDepth)
}

func (c *compactor) copyValue() error {
	if err := c.decoder.Decode(&c.value); err != nil {
		return err
	}
	return json.Compact(c.out, c.value)
}
