package ingest

import (
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A sheetCopier writes a worksheet's rows as those of a grid.
type sheetCopier struct {
	book *book
	grid *grid
	out  *bufio.Writer

	row, column int // of the current cell
	cellType    string
	style       cellStyle
	formula     bool
	cells       []string
	line        []byte

	merged []area         // the merged cells that span rows
	fill   map[int][]area // on the second reading, those by their top row
	active []filling
}

// A filling repeats a merged cell's text in the rows that it spans.
type filling struct {
	area
	text string
}

func (b *book) copySheet(sheet sheetEntry, progress func(float64)) (*grid, error) {
	c, err := b.copyRows(sheet, nil, progress)
	if err != nil || len(c.merged) == 0 {
		return c.grid, err
	}
	// A sheet lists its merged cells only after its rows.
	fill := map[int][]area{}
	for _, a := range c.merged {
		fill[a.top] = append(fill[a.top], a)
	}
	c, err = b.copyRows(sheet, fill, progress)
	return c.grid, err
}

func (b *book) copyRows(sheet sheetEntry, fill map[int][]area, progress func(float64)) (*sheetCopier, error) {
	c := &sheetCopier{book: b, fill: fill}
	file, err := scratchFile()
	if err != nil {
		return c, err
	}
	defer file.Close()
	c.grid = &grid{name: fmt.Sprintf("%s, sheet %q", b.path, sheet.Name), sheet: sheet.Name, path: file.Name(), delimiter: ',', copied: true}
	c.out = bufio.NewWriterSize(file, 1<<16)
	err = b.read(sheet.part, func(d *xml.Decoder) error {
		size := float64(b.parts[strings.ToLower(sheet.part)].UncompressedSize64)
		return walkXML(d, c.start, func(element string, text []byte) error {
			if element == "row" {
				progress(float64(d.InputOffset()) / size)
			}
			return c.end(element, text)
		})
	})
	if err != nil {
		return c, err
	}
	return c, errors.Join(c.out.Flush(), file.Close())
}

// walkXML calls start and end for each element. The text given to end is that
// of the v and t elements in the current cell or shared string.
func walkXML(d *xml.Decoder, start func(xml.StartElement) error, end func(element string, text []byte) error) error {
	var text []byte
	depth, inText, phonetic := 0, false, false
	for {
		token, err := d.RawToken()
		switch t := token.(type) {
		case xml.StartElement:
			name := t.Name.Local
			if name == "c" || name == "si" {
				text = text[:0]
			}
			depth, inText, phonetic = depth+1, name == "v" || name == "t", phonetic || name == "rPh"
			if start != nil {
				err = start(t)
			}
		case xml.CharData:
			if inText && !phonetic {
				text = append(text, t...)
			}
		case xml.EndElement:
			depth, inText, phonetic = depth-1, false, phonetic && t.Name.Local != "rPh"
			err = end(t.Name.Local, text)
		}
		if errors.Is(err, io.EOF) && depth == 0 {
			return nil
		} else if err != nil {
			return err
		}
	}
}

var errBadCell = errors.New("a cell refers to something that is not there")

func (c *sheetCopier) start(e xml.StartElement) error {
	attribute := func(name string) string {
		if i := slices.IndexFunc(e.Attr, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
			return e.Attr[i].Value
		}
		return ""
	}
	switch e.Name.Local {
	case "row":
		row, _ := strconv.Atoi(attribute("r"))
		c.row, c.column, c.cells = max(row, c.row+1), 0, c.cells[:0]
	case "c":
		column, _, _ := parseCellName(attribute("r"))
		if column == 0 {
			column = c.column + 1
		}
		c.column, c.cellType, c.style, c.formula = column, attribute("t"), cellStyle{}, false
		if i, _ := strconv.Atoi(attribute("s")); 0 <= i && i < len(c.book.styles) {
			c.style = c.book.styles[i]
		}
	case "f":
		c.formula = true
	case "v":
		c.formula = c.formula && c.cellType != "str" // a text result may be empty
	case "mergeCell":
		if a, ok := parseArea(attribute("ref")); ok && a.left > 0 && a.bottom > a.top {
			c.merged = append(c.merged, a)
		}
	}
	return nil
}

func (c *sheetCopier) end(element string, text []byte) error {
	switch element {
	case "c":
		if c.formula && len(text) == 0 {
			c.grid.notes.add("", "", "Some formulas were saved without their results, and are NULL until a spreadsheet program saves the file.")
		}
		cell, err := c.value(string(text))
		if cell != "" {
			c.set(c.column, cell)
		}
		return err
	case "row":
		return c.endRow()
	}
	return nil
}

func (c *sheetCopier) set(column int, cell string) {
	for len(c.cells) < column {
		c.cells = append(c.cells, "")
	}
	c.cells[column-1] = cell
}

func (c *sheetCopier) endRow() error {
	if len(c.cells) == 0 {
		return nil
	}
	c.active = slices.DeleteFunc(c.active, func(f filling) bool { return f.bottom < c.row })
	for _, f := range c.active {
		c.set(f.left, f.text)
		c.grid.notes.add("", "", "Text in cells that are merged across rows was repeated in each row.")
	}
	for _, a := range c.fill[c.row] {
		// A number that was repeated would be summed twice.
		if a.left <= len(c.cells) {
			if classOf(c.cells[a.left-1], c.book.set) != classNumber {
				c.active = append(c.active, filling{a, c.cells[a.left-1]})
			}
		}
	}
	if c.grid.width = max(c.grid.width, len(c.cells)); c.grid.width > maxColumns {
		return tooManyColumns(c.grid.name)
	}
	c.grid.wide = c.grid.wide || filled(c.cells) > 1
	c.line = strconv.AppendInt(c.line[:0], int64(c.row), 10)
	for _, cell := range c.cells {
		c.line = appendCell(append(c.line, ','), cell)
	}
	if len(c.line) > maxRowBytes {
		return c.grid.rowTooLong(c.row)
	}
	c.line = append(c.line, '\n')
	_, err := c.out.Write(c.line)
	return err
}

// value spells the current cell's stored text as a CSV file would.
func (c *sheetCopier) value(stored string) (string, error) {
	switch {
	case stored == "":
		return "", nil
	case c.cellType == "s":
		i, err := strconv.Atoi(strings.TrimSpace(stored))
		if err != nil || i < 0 || i >= len(c.book.strings) {
			return "", errBadCell
		}
		return c.book.strings[i], nil
	case c.cellType == "b":
		return strconv.FormatBool(stored == "1" || stored == "true"), nil
	case c.cellType == "d" && !c.style.clock:
		return strings.TrimSuffix(strings.TrimSuffix(stored, "Z"), "T00:00:00"), nil
	case c.cellType != "" && c.cellType != "n":
		return unescapeText(stored), nil
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(stored), 64)
	if err != nil || math.IsNaN(value) {
		return "", errBadCell
	}
	cell := c.book.format(stored, value, c.style)
	c.grid.fractions = c.grid.fractions || value != math.Trunc(value) && !strings.Contains(cell, ":") // not a time
	return cell, nil
}

func (b *book) format(stored string, value float64, s cellStyle) string {
	const lastDay = 2_958_465 // 31 December 9999
	switch {
	case !s.date && !s.clock && !s.duration || value < 0 || value >= lastDay:
	case s.duration:
		seconds := int(math.Round(value * 86400))
		return fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	case value < 1 && s.clock:
		return serialTime(value).Format("15:04:05.999")
	default:
		if b.date1904 {
			value += 1462
		} else if value < 60 {
			value++ // Excel counts a 29 February 1900
		}
		if !s.clock && value == math.Trunc(value) {
			return serialTime(value).Format("2006-01-02")
		}
		return serialTime(value).Format("2006-01-02 15:04:05.999")
	}
	if strings.Trim(stored, "0123456789") == "" {
		return strings.Repeat("0", max(s.zeros-len(stored), 0)) + stored
	}
	// A spreadsheet keeps 15 digits: it stores 19.99 as 19.989999999999998.
	return b.set.spellNumber(strconv.FormatFloat(value, 'g', 15, 64))
}

var escapedCharacter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`) })

// unescapeText undoes the _x000D_ that stands for what XML cannot hold.
func unescapeText(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapedCharacter().ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16)
		return string(rune(code))
	})
}
