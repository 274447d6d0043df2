// Package result is the result of a query: named, typed columns, and rows that
// are encoded as JSON once, by the engine that read them, and only sliced after
// that.
package result

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// A Column has the type name of the SQL dialect that callers write, whichever
// engine produced it.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// A Table is a result, or a run of its rows. It is not changed once built.
type Table struct {
	Columns []Column
	Skipped int  // rows of the result that come before these
	More    bool // whether rows of the result come after these

	data  []byte // JSON arrays, each followed by a comma; the last perhaps by a bracket
	ends  []int  // where each row's comma ends
	whole []byte // what Bytes returns, if data is a part of that
}

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.ends) }

// Size returns the number of bytes in the rows.
func (t *Table) Size() int { return len(t.data) }

// Row returns row i, a JSON array.
func (t *Table) Row(i int) json.RawMessage { return bytes.TrimSpace(t.span(i, i+1)) }

// Cells returns the values of row i.
func (t *Table) Cells(i int) []json.RawMessage {
	return t.AppendCells(make([]json.RawMessage, 0, len(t.Columns)), i)
}

// AppendCells is [Table.Cells] for a caller who reads many rows.
func (t *Table) AppendCells(cells []json.RawMessage, i int) []json.RawMessage {
	row := t.Row(i)
	for start := 1; start < len(row); {
		end, _ := valueEnd(row, start)
		if cell := bytes.TrimSpace(row[start:end]); len(cell) > 0 {
			cells = append(cells, slices.Clip(cell))
		}
		start = end + 1
	}
	return cells
}

// span returns rows [from, to), separated by commas.
func (t *Table) span(from, to int) []byte {
	if from >= to {
		return nil
	}
	start, end := 0, t.ends[to-1]-1
	if from > 0 {
		start = t.ends[from-1]
	}
	return t.data[start:end:end]
}

// Bytes returns the table as {"columns":…,"rows":…}. Equal tables give equal
// bytes, so a digest of them identifies a result. They must not be changed.
func (t *Table) Bytes() []byte {
	head := t.head()
	if bytes.HasPrefix(t.whole, head) { // unless a column has been renamed since
		return t.whole
	}
	return slices.Concat(head, t.span(0, t.Len()), []byte("]}"))
}

func (t *Table) head() []byte {
	head := append(make([]byte, 0, 64*len(t.Columns)+32), `{"columns":`...)
	return append(appendColumns(head, t.Columns), `,"rows":[`...)
}

func appendColumns(b []byte, columns []Column) []byte {
	b = append(b, '[')
	for i, c := range columns {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendString(append(b, `{"name":`...), c.Name)
		b = appendString(append(b, `,"type":`...), c.Type)
		b = append(b, '}')
	}
	return append(b, ']')
}

// Distinct returns names in which a repeat, in any letter case, has gained _1, _2
// and so on, as the columns of a table need.
func Distinct(names []string) []string {
	distinct, next := make([]string, len(names)), map[string]int{}
	for i, name := range names {
		distinct[i] = name
		for key := strings.ToLower(name); next[strings.ToLower(distinct[i])] > 0; next[key]++ {
			distinct[i] = name + "_" + strconv.Itoa(next[key])
		}
		next[strings.ToLower(distinct[i])] = 1
	}
	return distinct
}
