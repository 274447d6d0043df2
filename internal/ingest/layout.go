package ingest

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/edocs-dev/edocs/internal/refusal"
)

// A layout says where in a grid the table is.
type layout struct {
	*grid
	set         *settings
	names       []string
	unnamed     []bool
	header      []string // its cells, or nil if there is no header row
	first, last int      // the lines that may hold data
}

const (
	sampleRows = 200
	titleRows  = 50 // the most that may stand above a header
)

// findLayout reads the start of a grid. It returns nil if the grid is empty.
func findLayout(g *grid, set *settings) (*layout, error) {
	l := &layout{grid: g, set: set, first: set.area.top, last: math.MaxInt}
	if set.area.bottom > 0 {
		l.last = set.area.bottom
	}
	if g.keys != nil {
		cells := make([]string, len(g.keys))
		for i, key := range g.keys {
			cells[i] = key.name
		}
		return l, l.name(cells)
	}
	rows, err := l.sample()
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	if set.area.top == 0 {
		if top := l.findTop(rows); top > 0 {
			rows = rows[top:]
			g.notes.add("", "range: A1", "The table was taken to start at %s, and what stands above it to be a title.", g.place(rows[0].line))
		}
	}

	top, below := rows[0], l.classes(rows[1:])
	cells := slices.Clone(top.cells)
	for len(cells) < l.copiedWidth() {
		cells = append(cells, "")
	}
	l.first = top.line
	if !l.isHeader(top, rows[1:], below) {
		clear(cells)
		return l, l.name(cells)
	}
	l.header, l.first = top.cells, top.last+1
	if len(rows) > 2 && set.area.top == 0 && l.isUnits(rows[1], l.classes(rows[2:])) {
		l.first = rows[1].last + 1
		g.notes.add("", fmt.Sprint("range: A", top.line), "The row below the header was taken to give units, and left out.")
	}
	return l, l.name(cells)
}

func (l *layout) copiedWidth() int {
	return len(l.crop(make([]string, l.width)))
}

func (l *layout) sample() (rows []row, err error) {
	for b, err := range l.blocks() {
		if err == nil {
			err = l.checkEncoding(b)
		}
		if err != nil {
			return nil, err
		}
		if _, ok := separatorLine(b.text); ok && b.line == 1 {
			l.first = max(l.first, 2)
		}
		s := l.scanner(b)
		for r := (row{}); s.next(&r); r = (row{}) {
			if rows = append(rows, r); len(rows) == sampleRows {
				return rows, nil
			}
		}
		if err := s.err(); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// findTop returns the index of the table's first row, below any title.
func (l *layout) findTop(rows []row) (top int) {
	width, edge := 0, 0 // the most cells that a row fills, and the last column that any does
	for _, r := range rows {
		width, edge = max(width, filled(r.cells)), max(edge, reach(r.cells))
	}
	// pandas leaves the names of its index empty, as in ",weight", and fills the rest.
	indexed := func(r row) bool {
		n := filled(r.cells)
		return n < width && reach(r.cells) == edge && filled(r.cells[edge-n:edge]) == n
	}
	for ; top < min(len(rows)-1, titleRows); top++ {
		r, next := rows[top], rows[top+1]
		n := filled(r.cells)
		comment := strings.HasPrefix(r.cells[0], "#") && // so does a header such as "#,name"
			(len(r.cells) != len(rows[(top+len(rows))/2].cells) || strings.HasPrefix(next.cells[0], "# ") || l.namesValues(next, rows[top+2:]))
		lone := n == 1 && width > 1 && !indexed(r)
		apart := width == 1 && next.line > r.last+1 && l.namesValues(next, rows[top+2:])
		if !comment && !lone && !apart {
			break
		}
	}
	// Details of an export, or names for groups of columns, fill more cells. They
	// are passed over only for a row that is clearly the header.
	most := 0
	for i := top; i < min(len(rows)-1, titleRows) && most < width; i++ {
		n := filled(rows[i].cells)
		if i > top && n > most && l.allNames(rows[i]) &&
			(l.namesValues(rows[i], rows[i+1:]) || n == width && 2*most <= width && !indexed(rows[top])) {
			return i
		}
		most = max(most, n)
	}
	if top > 0 && filled(rows[top].cells) < 2 && width > 1 && !indexed(rows[top]) {
		return 0 // a table with little in it but its first column
	}
	return top
}

func filled(cells []string) (n int) {
	for _, cell := range cells {
		if trim(cell) != "" {
			n++
		}
	}
	return n
}

// reach returns the number of cells up to the last that is filled.
func reach(cells []string) int {
	n := len(cells)
	for n > 0 && trim(cells[n-1]) == "" {
		n--
	}
	return n
}

// classes returns what each column of rows mostly holds.
func (l *layout) classes(rows []row) []class {
	var profiles []profile
	for _, r := range rows {
		for i, cell := range r.cells {
			if i == len(profiles) {
				profiles = append(profiles, profile{})
			}
			profiles[i].add(cell, r.line, l.set)
		}
	}
	return classesOf(profiles)
}

func classesOf(profiles []profile) []class {
	classes := make([]class, len(profiles))
	for i := range profiles {
		classes[i] = profiles[i].class()
	}
	return classes
}

// allNames reports whether every filled cell of r could name a column.
func (l *layout) allNames(r row) bool {
	return !slices.ContainsFunc(r.cells, func(cell string) bool {
		return classOf(cell, l.set) > classText && !isYear(cell) || strings.Contains(cell, "@")
	})
}

// namesValues reports whether r has text above each column of numbers or dates,
// and there is such a column.
func (l *layout) namesValues(r row, below []row) (found bool) {
	for i, c := range l.classes(below) {
		if c <= classText {
			continue
		}
		if i >= len(r.cells) || classOf(r.cells[i], l.set) != classText && !isYear(r.cells[i]) {
			return false
		}
		found = found || !isYear(r.cells[i])
	}
	return found
}

func isYear(cell string) bool {
	year, err := strconv.Atoi(trim(cell))
	return err == nil && 1800 <= year && year <= 2200
}

// isHeader decides whether the top row names the columns. Taking data for a
// header loses a row, and shows its values to every role as names.
func (l *layout) isHeader(top row, rows []row, below []class) bool {
	if l.set.header != nil {
		return *l.set.header
	}
	alike, unlike := 0, 0
	for i, cell := range top.cells[:min(len(top.cells), len(below))] {
		c := classOf(cell, l.set)
		alsoBelow := func(is func(string) bool) bool { return is(cell) && i < len(rows[0].cells) && is(rows[0].cells[i]) }
		switch {
		case c == classEmpty:
		case below[i] == classText && alsoBelow(func(cell string) bool { return strings.Contains(cell, "@") }):
			alike++
		case below[i] <= classText:
		case c != below[i] || isYear(cell) && !alsoBelow(isYear):
			unlike++
		default:
			alike++
		}
	}
	switch {
	case unlike > alike || unlike > 0 && alike == 0:
		return true
	case unlike > 0 || alike == 0 && l.allNames(top):
		l.notes.add("", "header: false", "The first row was taken to name the columns, though it is much like the rows below.")
		return true
	}
	l.notes.add("", "header: true", "The first row looks like data, so the columns are named column1, column2 and so on.")
	return false
}

// isUnits reports whether r has a short text above numbers, and nothing above
// other columns.
func (l *layout) isUnits(r row, below []class) bool {
	units, others := 0, 0
	for i, c := range below {
		cell := ""
		if i < len(r.cells) {
			cell = clean(r.cells[i])
		}
		switch {
		case cell == "":
			others++
		case c != classNumber || len(cell) > 16 || cell != "-" && classOf(cell, l.set) != classText:
			return false
		default:
			units++
		}
	}
	return units > 0 && units+others > 1
}

func (l *layout) name(cells []string) error {
	if len(cells) > maxColumns {
		cells = cells[:max(reach(cells), maxColumns)]
	}
	if len(cells) > maxColumns {
		return tooManyColumns(l.grid.name)
	}
	l.names = columnNames(cells)
	for i, name := range l.names {
		given := tidyName(cells[i])
		l.unnamed = append(l.unnamed, given == "")
		if given != "" && name != given {
			l.notes.add(name, "", "An earlier column has the same name, so this one was given a number.")
		}
	}
	return nil
}

func tooManyColumns(name string) error {
	return refusal.New(refusal.TooLarge, "%s has more than %d columns", name, maxColumns)
}

// tidyName trims a header, and puts a space for each line break in it.
func tidyName(cell string) string {
	parts := strings.FieldsFunc(clean(cell), func(r rune) bool { return r < ' ' })
	for i := range parts {
		parts[i] = trim(parts[i])
	}
	return strings.Join(parts, " ")
}

// columnNames makes a name for each header cell, different in any letter case.
func columnNames(cells []string) []string {
	names := make([]string, len(cells))
	given, taken := map[string]bool{}, map[string]bool{}
	for i, cell := range cells {
		names[i] = tidyName(cell)
		given[fold(names[i])] = true
	}
	for i, name := range names {
		own := name
		if name == "" {
			name = fmt.Sprint("column", i+1)
		}
		names[i] = uniqueName(name, func(n string) bool { return taken[fold(n)] || n != own && given[fold(n)] })
		taken[fold(names[i])] = true
	}
	return names
}

// A rowScanner gives the rows of a block that are within a layout.
type rowScanner struct {
	*scanner
	layout  *layout
	skipped bool // it passed over a row other than the header
	repeats int  // the line of a repeated header, if any
}

func (l *layout) scanner(b block) *rowScanner {
	return &rowScanner{scanner: newScanner(b.text, l.delimiter, b.line), layout: l}
}

func (s *rowScanner) next(r *row) bool {
	l := s.layout
	for s.scan(r) {
		if l.copied {
			r.line, _ = strconv.Atoi(r.cells[0])
			r.last, r.cells = r.line, slices.Delete(r.cells, 0, 1)
		}
		r.cells = l.crop(r.cells)
		switch {
		case r.line > l.last:
			s.skipped = true
			return false
		case r.line < l.first:
			s.skipped = s.skipped || r.line > 1 || l.header == nil
		case l.keys == nil && blank(r.cells):
			s.skipped = true
		case len(l.header) > 1 && slices.EqualFunc(r.cells, l.header, func(a, b string) bool { return trim(a) == trim(b) }):
			s.skipped, s.repeats = true, r.line
		default:
			return true
		}
	}
	return false
}

func (s *rowScanner) err() error {
	if !s.badQuote || s.line > s.layout.last {
		return nil
	}
	return refusal.Invalid("%s, line %d, has a quote that is not closed at the end of its cell", s.layout.grid.name, s.line).
		WithHint(`Put the whole cell in quotes, and write a quote inside it as "".`)
}

func (l *layout) crop(cells []string) []string {
	if a := l.set.area; a.right > 0 && a.right < len(cells) {
		cells = cells[:a.right]
	}
	if a := l.set.area; a.left > 1 {
		cells = slices.Delete(cells, 0, min(a.left-1, len(cells)))
	}
	return cells
}
