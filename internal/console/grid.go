package console

import (
	"encoding/json"
	"regexp"

	"github.com/edocs-dev/edocs/internal/result"
)

// A grid is a result, ready to be shown.
type grid struct {
	Label   string
	Columns []gridColumn
	Rows    [][]cell
	Note    string
}

type gridColumn struct {
	result.Column
	Numeric bool
}

type cell struct {
	Text          string
	Null, Numeric bool
}

var numericType = regexp.MustCompile(`^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DOUBLE|FLOAT|DECIMAL(\(.*\))?)$`)

func newGrid(label string, p result.Page) (*grid, error) {
	var rows [][]json.RawMessage
	if err := json.Unmarshal(p.Rows, &rows); err != nil {
		return nil, err
	}
	g := &grid{Label: label, Note: p.Note}
	for _, c := range p.Columns {
		g.Columns = append(g.Columns, gridColumn{c, numericType.MatchString(c.Type)})
	}
	for _, row := range rows {
		cells := make([]cell, min(len(row), len(g.Columns)))
		for i := range cells {
			cells[i] = cell{Text: string(row[i]), Null: string(row[i]) == "null", Numeric: g.Columns[i].Numeric}
			_ = json.Unmarshal(row[i], &cells[i].Text) // what is not a string stays as it is written
		}
		g.Rows = append(g.Rows, cells)
	}
	return g, nil
}
