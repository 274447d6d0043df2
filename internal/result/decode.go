package result

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	quickjson "github.com/segmentio/encoding/json"
)

var errNotAResult = errors.New("not a result: want a JSON object with columns and then rows")

// Decode is the inverse of [Table.Bytes]. The table shares data, since a copy
// costs a large result more than reading it does. Its errors quote no value.
func Decode(data []byte) (*Table, error) {
	head, rows, _ := bytes.Cut(data, []byte(`,"rows":`)) // in a column's name, the quotes would be escaped
	rows, closed := bytes.CutSuffix(trim(rows), []byte("}"))
	rows = trim(rows)
	var object struct {
		Columns []Column `json:"columns"`
	}
	if !closed || !isArray(rows) || json.Unmarshal(slices.Concat(head, []byte("}")), &object) != nil || len(object.Columns) == 0 {
		return nil, errNotAResult
	}
	t := &Table{Columns: object.Columns, data: rows[1:]}
	for start := 0; start < len(t.data); {
		end, commas := valueEnd(t.data, start)
		row := trim(t.data[start:end])
		if end == len(t.data) {
			return nil, errNotAResult
		}
		if start = end + 1; len(row) == 0 {
			continue // there are no rows, or it is not JSON
		}
		if !isArray(row) || commas+1 != len(t.Columns) || len(trim(row[1:])) < 2 {
			return nil, fmt.Errorf("not a result: row %d does not have a value for each of %d columns", t.Len()+1, len(t.Columns))
		}
		t.ends = append(t.ends, start)
	}
	if !quickjson.Valid(rows) { // last, since it has no limit on nesting
		return nil, errNotAResult
	}
	return t, nil
}

// trim takes off what JSON counts as space, which is less than Unicode does.
func trim(b []byte) []byte { return bytes.Trim(b, " \t\r\n") }

func isArray(value []byte) bool { return len(value) > 0 && value[0] == '[' }

// maxDepth is the limit of encoding/json on nesting.
const maxDepth = 10_000

// valueEnd finds the comma or bracket after the element of an array that begins at
// start, or else the end of text. It counts the commas between that element's own.
// The library would copy each element.
func valueEnd(text []byte, start int) (end, commas int) {
	for i, depth := start, 0; i < len(text) && depth < maxDepth; i++ {
		switch text[i] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth < 0 {
				return i, commas
			}
		case ',':
			if depth == 0 {
				return i, commas
			}
			if depth == 1 {
				commas++
			}
		}
	}
	return len(text), commas
}

// Send writes t so that another process can take it up without parsing its rows.
func (t *Table) Send(w io.Writer) error {
	head := appendColumns(make([]byte, 0, 2*t.Len()+64*len(t.Columns)), t.Columns)
	head = binary.AppendUvarint(append(head, '\n'), uint64(t.Len()))
	last := 0
	for _, end := range t.ends {
		head, last = binary.AppendUvarint(head, uint64(end-last)), end
	}
	_, err := w.Write(head)
	if err == nil {
		_, err = w.Write(t.data[:last])
	}
	return err
}

// Receive is the inverse of [Table.Send]. It trusts the sender.
func Receive(r *bufio.Reader) (*Table, error) {
	t := new(Table)
	columns, err := r.ReadBytes('\n')
	if err == nil {
		err = quickjson.Unmarshal(columns, &t.Columns)
	}
	if err != nil {
		return nil, err
	}
	rows, err := binary.ReadUvarint(r)
	end := 0
	for ; err == nil && rows > 0; rows-- {
		var size uint64
		size, err = binary.ReadUvarint(r)
		end += int(size)
		t.ends = append(t.ends, end)
	}
	if err != nil || end == 0 {
		return t, err
	}
	// The rows are read into their place in what Bytes returns.
	head := t.head()
	t.whole = make([]byte, len(head)+end+1)
	t.data = t.whole[copy(t.whole, head):][:end]
	_, err = io.ReadFull(r, t.data)
	copy(t.whole[len(t.whole)-2:], "]}")
	return t, err
}
