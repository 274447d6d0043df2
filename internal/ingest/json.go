package ingest

import (
	"bufio"
	"bytes"
	stdjson "encoding/json"
	"errors"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/segmentio/encoding/json"

	"github.com/edocs-dev/edocs/internal/refusal"
)

// A jsonKey is a member of a JSON file's objects, and what its values were.
type jsonKey struct {
	name                string
	text, nested, other bool
}

func (k *jsonKey) merge(other jsonKey) {
	k.text, k.nested, k.other = k.text || other.text, k.nested || other.nested, k.other || other.other
}

// A jsonCopier writes objects as the rows of a grid, with a column for each key.
type jsonCopier struct {
	grid      *grid
	set       *settings
	index     map[string]int
	out       *bufio.Writer
	tokenizer json.Tokenizer
	cells     [][]byte // the current row
	row       []byte
}

// copyJSON copies a file of objects, one to a line or all in one array.
func copyJSON(path string, set *settings, meter *meter) ([]*grid, error) {
	in, err := openText(path, set.encoding)
	if err != nil {
		return nil, err
	}
	defer in.file.Close()
	file, err := scratchFile()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	g := &grid{name: path, path: file.Name(), delimiter: ',', copied: true, fractions: true, keys: []jsonKey{}}
	c := &jsonCopier{grid: g, set: set, index: map[string]int{}, out: bufio.NewWriterSize(file, 1<<16)}

	defer every(progressInterval, func() { meter.set(in.done()) })()
	text := bufio.NewReaderSize(in, 1<<16)
	start, _ := text.Peek(256)
	if start = bytes.TrimSpace(start); bytes.HasPrefix(start, []byte("[")) {
		err = c.copyArray(text)
	} else {
		err = c.copyLines(text)
	}
	if err != nil {
		return nil, err
	}
	return []*grid{g}, errors.Join(c.out.Flush(), file.Close())
}

func (c *jsonCopier) copyLines(text io.Reader) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxRowBytes)
	line := 1
	for ; lines.Scan(); line++ {
		if object := bytes.TrimSpace(lines.Bytes()); len(object) > 0 {
			if err := c.copyObject(object, line); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return c.grid.rowTooLong(line)
	} else if lines.Err() != nil {
		return damaged(c.grid.name, lines.Err())
	}
	return nil
}

// copyArray counts the array's items as its lines.
func (c *jsonCopier) copyArray(text io.Reader) error {
	items := stdjson.NewDecoder(text)
	_, err := items.Token()
	var object stdjson.RawMessage
	n := 1
	for ; err == nil && items.More(); n++ {
		if err = items.Decode(&object); err != nil {
			break
		}
		if err := c.copyObject(object, n); err != nil {
			return err
		}
	}
	if err == nil {
		_, err = items.Token()
	}
	if _, after := items.Token(); err != nil || !errors.Is(after, io.EOF) {
		return refusal.Invalid("%s is not one valid JSON array: the fault is at item %d", c.grid.name, n).
			WithHint("Write one object on each line, or one array of objects.")
	}
	return nil
}

func (c *jsonCopier) copyObject(object []byte, line int) error {
	if !utf8.Valid(object) || bytes.IndexByte(object, 0) >= 0 {
		return notUTF8(c.grid.name, line)
	}
	if object[0] != '{' || !json.Valid(object) {
		return refusal.Invalid("%s, line %d, is not one valid JSON object", c.grid.name, line).
			WithHint("Write one object on each line, or one array of objects, with no comments, NaN or commas at the end.")
	}
	clear(c.cells)
	t := &c.tokenizer
	t.Reset(object)
	at, opened := -1, 0
	for t.Next() {
		switch end := len(object) - t.Remaining(); {
		case t.Depth != 1 || t.Delim == ':' || t.Delim == ',':
		case t.Delim == '{' || t.Delim == '[':
			opened = end - 1
		case t.Delim != 0:
			c.cells[at], c.grid.keys[at].nested = object[opened:end], true
		case t.IsKey:
			if at = c.column(t.String(), at+1); at == maxColumns {
				return tooManyColumns(c.grid.name)
			}
		case t.Kind().Class() == json.String:
			c.cells[at], c.grid.keys[at].text = t.String(), true
		case t.Kind() != json.Null:
			if c.cells[at], c.grid.keys[at].other = t.Value, true; c.set.decimal != nil {
				c.cells[at] = []byte(c.set.spellNumber(string(t.Value)))
			}
		}
	}
	c.row = strconv.AppendInt(c.row[:0], int64(line), 10)
	for _, cell := range c.cells {
		c.row = appendCell(append(c.row, ','), string(cell))
	}
	c.row = append(c.row, '\n')
	_, err := c.out.Write(c.row)
	return err
}

// column returns the index of a key, which is most often the expected one.
func (c *jsonCopier) column(key []byte, expected int) int {
	if expected < len(c.grid.keys) && c.grid.keys[expected].name == string(key) {
		return expected
	}
	at, ok := c.index[string(key)]
	if !ok {
		at, c.index[string(key)] = len(c.cells), len(c.cells)
		c.grid.keys, c.cells = append(c.grid.keys, jsonKey{name: string(key)}), append(c.cells, nil)
	}
	return at
}
