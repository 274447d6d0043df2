package ingest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/edocs-dev/edocs/internal/engine"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// A part is a grid's share of a table.
type part struct {
	*survey
	cellOf []int // for each of the table's columns, its index in a row, or -1
}

// loadTable fills in table from its grids, which take the given share of the
// work that is left.
func loadTable(l *loader, table *Table, grids []*grid, set *settings, share float64) error {
	var surveys []*survey
	var notes notes
	l.meter.step(0.25 * share)
	for i, g := range grids {
		s, err := surveyGrid(g, set, func(done float64) { l.meter.set((float64(i) + done) / float64(len(grids))) })
		if err != nil {
			return err
		}
		if s != nil {
			surveys = append(surveys, s)
			notes.merge(g.notes)
		}
	}
	columns, parts := unite(surveys, &notes)
	if len(columns) == 0 {
		return refusal.Invalid("%s is empty", grids[0].name).WithHint("Export it again, or check `sheet` and `range` in edocs.yaml.")
	}
	if len(columns) > maxColumns {
		return tooManyColumns(grids[0].name)
	}
	chooseTypes(columns, surveys, set, &notes)
	var types []string
	for _, c := range columns {
		table.Columns = append(table.Columns, Column{c.name, c.sql})
		types = append(types, quoteText(c.name)+": "+quoteText(c.sql))
	}
	table.Notes = notes
	for _, p := range parts {
		table.Rows += p.rows
	}

	load := func(in csvInput) error {
		l.meter.step(share)
		rows, err := l.create(table.Name, in.query(types))
		if err == nil && rows != table.Rows {
			_, _ = l.exec("DROP TABLE " + engine.Quote(table.Name))
			return fmt.Errorf("%s: DuckDB read %d of %d rows", grids[0].name, rows, table.Rows)
		}
		return err
	}
	// Rewriting is always right. Reading the files themselves saves a pass.
	if in, ok := directInput(columns, parts); ok && load(in) == nil {
		return nil
	}
	l.meter.step(0.3 * share)
	in, err := rewrite(columns, parts, l.meter)
	if err != nil {
		return err
	}
	// DuckDB's threads guess where rows start, which line breaks in cells can defeat.
	if err = load(in); err != nil {
		in.serial = true
		err = load(in)
	}
	return err
}

// unite matches the columns of several grids by name. It drops those that have
// neither a name nor a value, which a delimiter at the end of each row leaves.
func unite(surveys []*survey, notes *notes) (columns []*column, parts []part) {
	index := map[string]int{}
	for _, s := range surveys {
		p := part{survey: s, cellOf: slices.Repeat([]int{-1}, len(columns))}
		for i, name := range s.names {
			if s.unnamed[i] && s.profiles[i].values == 0 && s.profiles[i].markers == 0 {
				continue
			}
			at, ok := index[fold(name)]
			if !ok {
				at, index[fold(name)] = len(columns), len(columns)
				columns, p.cellOf = append(columns, &column{name: name}), append(p.cellOf, -1)
			}
			p.cellOf[at] = i
			if columns[at].merge(&s.profiles[i]); s.keys != nil {
				columns[at].json.merge(s.keys[i])
			}
		}
		parts = append(parts, p)
	}
	for i := range parts {
		p := &parts[i]
		p.cellOf = append(p.cellOf, slices.Repeat([]int{-1}, len(columns)-len(p.cellOf))...)
		for at, cell := range p.cellOf {
			if cell < 0 && p.keys == nil {
				notes.add(columns[at].name, "", "Some of the files lack this column. It is NULL in their rows.")
			}
		}
	}
	return columns, parts
}

// A csvInput is files that follow RFC 4180, with values as DuckDB spells them.
type csvInput struct {
	paths     []string
	delimiter byte
	header    bool
	lineEnds  lineEnds
	padded    bool // each row starts with an empty cell
	serial    bool
}

func (in csvInput) query(types []string) string {
	star, newline := "*", `\n`
	if in.padded {
		// No column's name can be a space.
		star, types = `* EXCLUDE (" ")`, append([]string{"' ': 'VARCHAR'"}, types...)
	}
	if in.lineEnds == endCRLF {
		newline = `\r\n`
	}
	return fmt.Sprintf(`SELECT %s FROM read_csv(%s, auto_detect = false, hive_partitioning = false, compression = 'none',
		columns = {%s}, header = %t, delim = %s, quote = '"', escape = '"', new_line = '%s', max_line_size = %d, buffer_size = %d, parallel = %t)`,
		star, quotePaths(in.paths), strings.Join(types, ", "), in.header, quoteText(string(in.delimiter)), newline,
		maxRowBytes+2*blockSize, 4*(maxRowBytes+2*blockSize), !in.serial)
}

// directInput returns the grids' own files, if DuckDB would read them exactly
// as they were surveyed.
func directInput(columns []*column, parts []part) (in csvInput, ok bool) {
	first := parts[0]
	in = csvInput{delimiter: first.delimiter, header: first.header != nil, lineEnds: first.lineEnds}
	for _, p := range parts {
		if p.irregular || p.decoded || p.copied || p.set.area != (area{}) ||
			p.delimiter != in.delimiter || (p.header != nil) != in.header || p.lineEnds != in.lineEnds ||
			len(p.names) != len(columns) || !slices.IsSorted(p.cellOf) || p.cellOf[0] < 0 {
			return in, false
		}
		in.paths = append(in.paths, p.path)
	}
	return in, (in.lineEnds == endLF || in.lineEnds == endCRLF) &&
		!slices.ContainsFunc(columns, func(c *column) bool { return !c.asItStands() })
}

// rewrite copies the table's rows to a scratch file, in DuckDB's spelling.
func rewrite(columns []*column, parts []part, meter *meter) (csvInput, error) {
	file, err := scratchFile()
	if err != nil {
		return csvInput{}, err
	}
	defer file.Close()
	for i, p := range parts {
		err := eachBlock(p.grid,
			func(done float64) { meter.set((float64(i) + done) / float64(len(parts))) },
			func(b block) ([]byte, error) { return p.rewriteBlock(b, columns) },
			func(rows []byte) error {
				_, err := file.Write(rows)
				return err
			})
		if err != nil {
			return csvInput{}, err
		}
	}
	return csvInput{paths: []string{file.Name()}, delimiter: ',', padded: true}, file.Close()
}

func (p part) rewriteBlock(b block, columns []*column) ([]byte, error) {
	out := make([]byte, 0, len(b.text)+len(b.text)/8)
	var r row
	for s := p.scanner(b); s.next(&r); {
		// The empty first cell keeps a row of one NULL from being an empty line.
		for i, c := range columns {
			out = append(out, ',')
			if at := p.cellOf[i]; 0 <= at && at < len(r.cells) {
				var ok bool
				if out, ok = c.appendValue(out, r.cells[at], p.set); !ok {
					return nil, refusal.Invalid("%s, %s: the value of %q cannot be read as %s", p.grid.name, p.place(r.line), c.name, c.sql).
						WithHint("Correct the cell, or check `types`, `missing`, `decimal` and `date_format` in edocs.yaml.")
				}
			}
		}
		out = append(out, '\n')
	}
	return out, nil
}
