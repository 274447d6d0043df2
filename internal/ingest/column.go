package ingest

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A column is a profile, and the reading chosen for it.
type column struct {
	name string
	profile
	json jsonKey

	sqlType
	given    bool // the type is the owner's
	notation notation
	order    order
	null     markerSet // the markers that mean NULL here
}

// A chooser picks the types of a table's columns. It sees them all, because a
// column that can be read in two ways was written like its neighbours.
type chooser struct {
	set   *settings
	grid  *grid // the first
	notes *notes

	fractions bool    // of any grid
	notations [2]bool // some column can be read in this notation alone
	orders    [2]bool // likewise
}

func chooseTypes(columns []*column, surveys []*survey, set *settings, notes *notes) {
	ch := chooser{set: set, grid: surveys[0].grid, notes: notes}
	ch.fractions = slices.ContainsFunc(surveys, func(s *survey) bool { return s.fractions })
	for _, c := range columns {
		for i := range 2 {
			ch.notations[i] = ch.notations[i] ||
				c.allNumbers(notation(i)) && !c.allNumbers(notation(1-i)) && c.numbers[i].traits&hasFraction != 0
			ch.orders[i] = ch.orders[i] || c.allDates(order(i)) && !c.allDates(order(1-i))
		}
	}
	var used markerSet
	for _, c := range columns {
		if c.sqlType, c.given = set.types[fold(c.name)]; c.given {
			ch.obey(c)
		} else {
			c.sqlType = ch.guess(c)
		}
		if c.kind != kindText {
			used |= c.markers
		}
	}
	for _, c := range columns {
		ch.chooseNull(c, used)
	}
}

func (c *column) allNumbers(in notation) bool { return c.values > 0 && c.numbers[in].count == c.values }

func (c *column) allDates(o order) bool { return c.values > 0 && c.dates[o] == c.values }

func (ch *chooser) note(c *column, override, guess string, args ...any) {
	ch.notes.add(c.name, override, guess, args...)
}

// asText keeps a column as text, and says which type it may be meant to have.
func (ch *chooser) asText(c *column, override, reason string, args ...any) sqlType {
	ch.note(c, override, "Kept as text: "+reason, args...)
	return textType
}

func (ch *chooser) guess(c *column) sqlType {
	const markMissing = "missing: [the texts that mean no value]"
	switch {
	case c.json.nested && !c.json.text:
		return jsonType
	case c.values == 0:
		return textType
	case c.dated.count == c.values:
		return ch.guessDate(c)
	case c.clocks == c.values:
		return timeType
	case c.json.text && !c.json.other && c.numeric.count == c.values:
		return ch.asText(c, typeOverride(c.name, "DOUBLE"), "the numbers are written as JSON strings.")
	case c.json.text && !c.json.other:
	case c.booleans == c.values:
		return booleanType
	case c.numeric.count == c.values:
		return ch.guessNumber(c)
	case 2*c.numeric.count >= c.values:
		return ch.asText(c, markMissing, "many values are numbers, but the one at %s is not.", ch.grid.place(c.numeric.firstMiss))
	}
	if 2*c.dated.count >= c.values {
		return ch.asText(c, markMissing, "many values are dates, but the one at %s is not.", ch.grid.place(c.dated.firstMiss))
	}
	return textType
}

// obey settles how to read a column whose type the owner gave. What stays in
// doubt makes the load fail at the first such cell.
func (ch *chooser) obey(c *column) {
	switch c.kind {
	case kindInteger, kindDecimal, kindDouble:
		if _, certain := ch.chooseNotation(c); !certain {
			ch.noteNotation(c)
		}
	case kindDate, kindTimestamp, kindInstant:
		if !ch.chooseOrder(c) {
			c.order = noOrder
		}
	}
}

// chooseNotation sets c.notation. It is not likely if the other is as likely.
func (ch *chooser) chooseNotation(c *column) (likely, certain bool) {
	asPoint, asComma := c.allNumbers(point), c.allNumbers(comma)
	marks := (c.numbers[point].traits | c.numbers[comma].traits) & (hasFraction | grouped)
	semicolons := ch.grid.delimiter == ';'
	switch {
	case ch.set.decimal != nil:
		c.notation = *ch.set.decimal
		return c.allNumbers(c.notation), true
	case asPoint && (!asComma || marks == 0):
		return true, true
	case !asPoint:
		// In a copy 1.234 may have come from a number, whatever the text cells say. Commas
		// among decimal points are more likely lists, and points alone addresses.
		mixed := ch.fractions && c.numbers[comma].traits&grouped != 0 && c.numbers[point].traits&hasFraction != 0
		if !mixed && c.numbers[comma].count > c.numbers[point].count {
			c.notation = comma
		}
		return asComma && !mixed && (semicolons || ch.notations[comma] && !ch.notations[point]), semicolons && asComma
	case ch.fractions && c.numbers[point].traits&grouped == 0:
		return true, !ch.notations[comma]
	case ch.notations[comma] != ch.notations[point]:
		if ch.notations[comma] {
			c.notation = comma
		}
		return true, c.notation == point && c.numbers[point].traits&grouped == 0
	}
	commas, thousands := ch.grid.delimiter == ',' && !ch.grid.copied, c.numbers[point].traits&grouped != 0
	return commas || !semicolons && !thousands, commas && !thousands
}

func (ch *chooser) noteNotation(c *column) {
	if c.notation == comma {
		ch.note(c, `decimal: "."`, "A comma was read as the decimal mark, and a point as a thousands mark.")
	} else {
		ch.note(c, `decimal: ","`, "A point was read as the decimal mark, and a comma as a thousands mark.")
	}
}

func (ch *chooser) guessNumber(c *column) sqlType {
	likely, certain := ch.chooseNotation(c)
	if !likely {
		return ch.asText(c, `decimal: "." or decimal: ","`, "it is not clear whether a point or a comma is the decimal mark.")
	}
	n := &c.numbers[c.notation]
	t := n.narrowestType()
	keep, convert := typeOverride(c.name, "VARCHAR"), typeOverride(c.name, t.sql)
	switch {
	case n.traits&leadingZero != 0:
		return ch.asText(c, convert, "some numbers start with 0, as codes do.")
	case n.traits&codeLike != 0 && n.traits&hasFraction == 0:
		return ch.asText(c, convert, "some numbers are written like telephone numbers or codes.")
	case n.mixedUnits || n.bare && n.unit == "%":
		return ch.asText(c, convert, "the numbers have different units or currencies.")
	case n.unit != "" && !isSign(n.unit):
		return ch.asText(c, convert, "the numbers have a unit after them.")
	case n.traits&hasFraction == 0 && t.kind != kindInteger && n.significant > 18:
		return ch.asText(c, convert, "the numbers are too long for BIGINT, as identifiers are.")
	case n.unit == "%":
		ch.note(c, keep, "The percent signs were dropped, so the values are out of 100.")
	case n.unit != "":
		ch.note(c, keep, "The currency signs were dropped.")
	case t.kind == kindDouble && n.significant > 17:
		ch.note(c, keep, "The numbers have more digits than any type holds, and were rounded.")
	case n.low > 15000 && n.high < 60000 && (n.scale > 6 || dateName().MatchString(c.name)):
		asDates := timestampType
		if t == integerType {
			asDates = dateType
		}
		ch.note(c, typeOverride(c.name, asDates.sql), "Read as numbers, but they may be a spreadsheet's serial numbers for dates.")
	}
	if n.traits&accounting != 0 {
		ch.note(c, keep, "Numbers in brackets, or with a minus after them, were read as negative.")
	}
	if !certain {
		ch.noteNotation(c)
	}
	return t
}

var (
	dateName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)date|datum|day$|time|stamp|created|updated|[_ ](at|on)$`)
	})
	placeName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)country|region|continent|market|territory|geo|iso`)
	})
)

// narrowestType keeps every digit where it can. The width of a DECIMAL does not
// follow the values, or it would tell how large the hidden ones are.
func (n *numberProfile) narrowestType() sqlType {
	const (
		fixedScale = 9       // more places than this come from a program that printed a float
		maxBigint  = 9.22e18 // a little short of it, since n.high is rounded
	)
	size := n.digits + n.scale
	switch {
	case n.traits&infinite != 0:
		return doubleType
	case n.traits&fractional == 0 && max(n.high, -n.low) < maxBigint:
		return integerType
	case n.scale <= fixedScale && size <= 18:
		return decimalType(18, n.scale)
	case size <= 38 && (n.significant > 17 || n.scale <= 2):
		return decimalType(38, n.scale)
	}
	return doubleType
}

// chooseOrder sets c.order, or reports that it cannot be known.
func (ch *chooser) chooseOrder(c *column) bool {
	const other = "date_format: MM/DD/YYYY or date_format: DD/MM/YYYY"
	switch {
	case c.form&unordered == 0:
	case ch.set.dates.layout != "":
		c.order = ch.set.dates.order
	case c.dates[dayFirst] != c.dates[monthFirst] || !c.allDates(dayFirst):
		if c.dates[monthFirst] > c.dates[dayFirst] {
			c.order = monthFirst
		}
	case ch.orders[dayFirst] != ch.orders[monthFirst]:
		if ch.orders[monthFirst] {
			c.order = monthFirst
		}
		ch.note(c, other, "Day and month cannot be told apart here, so the %s was taken to come first, as elsewhere in the file.", [...]string{"day", "month"}[c.order])
	case c.form&dotted != 0:
		ch.note(c, "date_format: MM.DD.YYYY", "The day was taken to come before the month, as is usual in dates with dots.")
	default:
		return false
	}
	return true
}

func (ch *chooser) guessDate(c *column) sqlType {
	const sayWhich = "date_format: DD/MM/YYYY or date_format: MM/DD/YYYY"
	switch {
	case !ch.chooseOrder(c):
		return ch.asText(c, sayWhich, "day and month cannot be told apart in these dates.")
	case !c.allDates(c.order):
		return ch.asText(c, "", "some dates have day and month in another order than the rest, or than date_format says.")
	case c.form&zoned != 0 && c.form&naive != 0:
		return ch.asText(c, typeOverride(c.name, "TIMESTAMPTZ"), "only some of the times have an offset. As TIMESTAMPTZ, the others would be in UTC.")
	}
	if c.form&shortYear != 0 {
		ch.note(c, typeOverride(c.name, "VARCHAR"), "Years of two digits were read as 1969 to 2068.")
	}
	if c.form&subMicro != 0 {
		ch.note(c, typeOverride(c.name, "VARCHAR"), "Times were cut to whole microseconds.")
	}
	switch {
	case c.form&zoned != 0:
		return instantType
	case c.form&timed != 0:
		return timestampType
	}
	return dateType
}

// chooseNull decides which markers mean NULL. In a column of text NA may be
// Namibia, so it takes evidence that the file uses it for missing values.
func (ch *chooser) chooseNull(c *column, usedElsewhere markerSet) {
	const override = "missing: [the texts that mean no value], or missing: []"
	program := markerSet(1)<<len(programMarkers) - 1
	switch {
	case ch.set.missing.given:
		c.null = c.markers
		return
	case c.given && c.kind == kindText:
		return
	case c.kind != kindText:
		c.null = c.markers
	default:
		c.null = c.markers & usedElsewhere & program
		if c.values > 0 && (c.capitals == c.values || placeName().MatchString(c.name)) {
			c.null &^= ch.set.missing.match("NA")
		}
	}
	if c.null&^program != 0 || c.null != 0 && c.kind == kindText { // NA among numbers is no guess
		ch.note(c, override, "Markers of a missing value were read as NULL.")
	}
	if c.markers&^c.null&program != 0 {
		ch.note(c, override, "Texts that often mark a missing value were kept as text.")
	}
}

// asItStands reports whether DuckDB reads the column's cells as we would.
func (c *column) asItStands() bool {
	switch {
	case c.null != 0 || c.given && c.kind != kindText:
		return false
	case c.given:
		return true
	case c.cleaned:
		return false
	case c.kind == kindText || c.kind == kindBoolean:
		return true
	case c.kind == kindInteger:
		return c.numbers[c.notation].traits&(respelled|hasFraction) == 0
	case c.kind == kindDecimal || c.kind == kindDouble:
		return c.numbers[c.notation].traits&respelled == 0
	}
	return c.kind != kindTime && c.form&nonISO == 0
}

// appendValue writes a cell as DuckDB reads it, or reports that it is not of the
// column's type.
func (c *column) appendValue(dst []byte, cell string, set *settings) ([]byte, bool) {
	cleaned := cell
	if c.cleaned {
		cleaned = clean(cell)
	}
	if !c.given || c.sqlType != textType {
		cell = cleaned
	}
	if cell == "" || c.null != 0 && cleaned != "" && set.missing.match(cleaned)&c.null != 0 {
		return dst, true
	}
	switch c.kind {
	case kindBoolean:
		value, ok := parseBoolean(cell)
		if !ok {
			at := slices.Index([]string{"no", "yes", "n", "y", "f", "t", "0", "1"}, strings.ToLower(cell))
			value, ok = at%2 == 1, at >= 0
		}
		if value {
			return append(dst, "true"...), ok
		}
		return append(dst, "false"...), ok
	case kindInteger, kindDecimal, kindDouble:
		n, ok := parseNumber(cell, c.notation)
		if !ok {
			return dst, false
		}
		return n.appendTo(dst, c.kind == kindInteger)
	case kindDate, kindTimestamp, kindInstant:
		m, ok := set.dates.parse(cell)
		if !ok {
			m, ok = parseSerial(cell)
		}
		if !ok || c.order == noOrder {
			return dst, false
		}
		return m.appendTo(dst, c.order, c.kind)
	case kindTime:
		t, _, ok := parseClock(cell)
		return t.appendTo(dst), ok
	}
	return appendCell(dst, cell), true
}
