package result

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// A Builder writes a Table a value at a time. It is the one place that decides
// how each kind of value is spelt.
type Builder struct {
	table Table
	data  []byte
	inRow bool
}

// NewBuilder starts a table with these columns.
func NewBuilder(columns []Column) *Builder {
	return &Builder{table: Table{Columns: columns}, data: make([]byte, 0, 512)}
}

// Len returns the number of finished rows.
func (b *Builder) Len() int { return b.table.Len() }

// Size returns the number of bytes written.
func (b *Builder) Size() int { return len(b.data) }

// Table returns the finished rows. The builder must not be used again.
func (b *Builder) Table() *Table {
	b.table.data = b.data
	return &b.table
}

// next returns the buffer, ready for a value. Whoever writes one ends it with a
// comma, which the close of its row, list or object then replaces.
func (b *Builder) next() []byte {
	if !b.inRow {
		b.inRow = true
		return append(b.data, '[')
	}
	return b.data
}

func (b *Builder) put(data []byte) {
	b.data = data
	b.data = append(b.data, ',')
}

func (b *Builder) raw(v []byte) { b.put(append(b.next(), v...)) }

func (b *Builder) close(bracket byte) {
	b.put(append(bytes.TrimSuffix(b.next(), []byte{','}), bracket))
}

// EndRow finishes a row.
func (b *Builder) EndRow() {
	b.close(']')
	b.inRow = false
	b.table.ends = append(b.table.ends, len(b.data))
	// append grows a large buffer by a quarter, and so copies a large result five times over.
	if size := len(b.data); cap(b.data)-size < size/8 {
		b.data = append(make([]byte, 0, 2*size), b.data...)
	}
}

// Null writes NULL.
func (b *Builder) Null() { b.put(append(b.next(), "null"...)) }

// Bool writes a boolean.
func (b *Builder) Bool(v bool) { b.put(strconv.AppendBool(b.next(), v)) }

// maxExact is where JSON readers that use doubles begin to round integers.
const maxExact = 1 << 53

// Int writes an integer: a number, or past 2^53 a string.
func (b *Builder) Int(v int64) {
	if v < -maxExact || v > maxExact {
		b.Text(strconv.FormatInt(v, 10))
		return
	}
	b.put(strconv.AppendInt(b.next(), v, 10))
}

// Digits writes an integer of any size, given in decimal.
func (b *Builder) Digits(v string) {
	if n, err := strconv.ParseInt(v, 10, 64); err == nil {
		b.Int(n)
		return
	}
	b.Text(v)
}

// Decimal writes a decimal number as a string with at least scale digits after
// the point, and no zero beyond them. A negative scale leaves it as it is.
func (b *Builder) Decimal(v []byte, scale int) {
	whole, fraction, _ := bytes.Cut(v, []byte{'.'})
	if scale < 0 || len(fraction) == scale || len(v) == 0 || v[len(v)-1] > '9' { // NaN and Infinity end in a letter
		b.TextBytes(v)
		return
	}
	digits := string(bytes.TrimRight(fraction, "0"))
	digits += strings.Repeat("0", max(scale-len(digits), 0))
	b.Text(strings.TrimSuffix(string(whole)+"."+digits, "."))
}

// Scaled is [Builder.Decimal] for the number v / 10^scale.
func (b *Builder) Scaled(v int64, scale int) {
	data, magnitude := append(b.next(), '"'), uint64(v)
	if v < 0 {
		data, magnitude = append(data, '-'), -magnitude
	}
	var room [20]byte
	digits := strconv.AppendUint(room[:0], magnitude, 10)
	whole := max(len(digits)-scale, 0)
	if data = append(data, digits[:whole]...); whole == 0 {
		data = append(data, '0')
	}
	if scale > 0 {
		data = append(data, '.')
	}
	for range scale - len(digits) {
		data = append(data, '0')
	}
	b.put(append(append(data, digits[whole:]...), '"'))
}

// Float writes a floating-point number of 32 or 64 bits, in the fewest digits
// that identify it. What JSON has no number for is a string.
func (b *Builder) Float(v float64, bits int) {
	switch abs := math.Abs(v); {
	case math.IsNaN(v):
		b.Text("NaN")
	case math.IsInf(v, 1):
		b.Text("Infinity")
	case math.IsInf(v, -1):
		b.Text("-Infinity")
	case abs == 0:
		b.Int(0)
	case abs < 1e-6 || abs >= 1e21:
		b.put(strconv.AppendFloat(b.next(), v, 'e', -1, bits))
	default:
		b.put(strconv.AppendFloat(b.next(), v, 'f', -1, bits))
	}
}

// Text writes a string, or a UUID.
func (b *Builder) Text(v string) { b.put(appendString(b.next(), v)) }

// TextBytes is [Builder.Text] for text in a driver's buffer.
func (b *Builder) TextBytes(v []byte) { b.put(appendString(b.next(), v)) }

// Binary writes bytes as base64.
func (b *Builder) Binary(v []byte) {
	b.put(append(base64.StdEncoding.AppendEncode(append(b.next(), '"'), v), '"'))
}

// Date writes the date of v.
func (b *Builder) Date(v time.Time) {
	data := b.moment(v)
	b.put(append(data[:bytes.LastIndexByte(data, 'T')], '"'))
}

// Time writes the time of day of v.
func (b *Builder) Time(v time.Time) { b.Text(v.Format("15:04:05.999999999")) }

// Timestamp writes the date and time of v, with no offset.
func (b *Builder) Timestamp(v time.Time) { b.put(append(b.moment(v), '"')) }

// Instant writes v with its offset.
func (b *Builder) Instant(v time.Time) { b.put(append(b.moment(v), `+00:00"`...)) }

// moment returns the buffer with an open string of v in UTC. Package time writes
// RFC 3339 several times as fast as any other layout.
func (b *Builder) moment(v time.Time) []byte {
	return bytes.TrimSuffix(v.UTC().AppendFormat(append(b.next(), '"'), time.RFC3339Nano), []byte{'Z'})
}

// Interval writes an ISO 8601 duration, such as P1Y2M3DT4H5M6.5S. Each part
// carries its own sign.
func (b *Builder) Interval(months, days, micros int64) {
	data := append(b.next(), `"P`...)
	part := func(n int64, unit byte) {
		if n != 0 {
			data = append(strconv.AppendInt(data, n, 10), unit)
		}
	}
	part(months/12, 'Y')
	part(months%12, 'M')
	part(days, 'D')
	if empty := months == 0 && days == 0 && micros == 0; empty || micros != 0 {
		data = append(data, 'T')
		part(micros/3600e6, 'H')
		part(micros/60e6%60, 'M')
		if rest := micros % 60e6; empty || rest != 0 {
			data = append(strconv.AppendFloat(data, float64(rest)/1e6, 'f', -1, 64), 'S')
		}
	}
	b.put(append(data, '"'))
}

// JSON writes a JSON document as a string of its compact text. As a value of
// its own, JSON's null would read as NULL and its large numbers be rounded.
func (b *Builder) JSON(v []byte) {
	var compact bytes.Buffer
	if json.Compact(&compact, v) == nil {
		v = compact.Bytes()
	}
	b.TextBytes(v)
}

// List writes the values that fill writes, as an array.
func (b *Builder) List(fill func()) {
	b.data = append(b.next(), '[')
	fill()
	b.close(']')
}

// Object writes an object. fill calls [Builder.Key] before each value.
func (b *Builder) Object(fill func()) {
	b.data = append(b.next(), '{')
	fill()
	b.close('}')
}

// Key names the next value of an object.
func (b *Builder) Key(name string) { b.data = append(appendString(b.data, name), ':') }

// KeyOf names the next value of an object after the one value that write writes.
func (b *Builder) KeyOf(write func(*Builder)) {
	key := Builder{inRow: true}
	write(&key)
	if name := key.data[:len(key.data)-1]; name[0] == '"' {
		b.data = append(append(b.data, name...), ':')
	} else {
		b.Key(string(name))
	}
}

// appendString writes a JSON string. Nearly all text needs no escape, and is
// copied without the allocations of encoding/json.
func appendString[S string | []byte](b []byte, s S) []byte {
	var seen byte
	for i := range len(s) {
		c := s[i]
		if c < ' ' || c == '"' || c == '\\' {
			return appendEscaped(b, string(s))
		}
		seen |= c
	}
	if seen >= utf8.RuneSelf && !utf8.Valid([]byte(s)) {
		return appendEscaped(b, string(s))
	}
	return append(append(append(b, '"'), s...), '"')
}

func appendEscaped(b []byte, s string) []byte {
	w := bytes.NewBuffer(b)
	e := json.NewEncoder(w)
	e.SetEscapeHTML(false)
	_ = e.Encode(s) // a string always encodes
	return w.Bytes()[:w.Len()-1]
}
