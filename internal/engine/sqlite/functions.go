package sqlite

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/mattn/go-sqlite3"

	"github.com/edocs-dev/edocs/internal/engine"
)

// These functions give DuckDB's answer where SQLite has no function, or has one that
// differs. Their names start with edocs_, so the owner's views keep their meaning.

// A function takes values that are not NULL.
type function func(args []any) (any, error)

func text(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case []byte:
		return string(v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return fmt.Sprint(v)
}

func number(v any) float64 {
	if n, ok := v.(int64); ok {
		return float64(n)
	}
	if f, ok := v.(float64); ok {
		return f
	}
	return math.NaN()
}

// isNull reports whether the driver was given NULL.
func isNull(v any) bool {
	b, ok := v.([]byte)
	return ok && b == nil
}

func failure(class engine.Class, v any) error { return fmt.Errorf("%s: %.100s", class, text(v)) }

func ofText(f func(string) string) function {
	return func(args []any) (any, error) { return f(text(args[0])), nil }
}

func ofNumber(f func(float64) float64) function {
	return ofNumbers(func(x, _ float64) float64 { return f(x) })
}

func ofNumbers(f func(x, y float64) float64) function {
	return func(args []any) (any, error) {
		v := f(number(args[0]), number(args[len(args)-1]))
		if math.IsNaN(v) || math.IsInf(v, -1) {
			return nil, failure(engine.Arithmetic, args[0])
		}
		return v, nil
	}
}

var patterns, _ = lru.New[string, *regexp.Regexp](64) // fails only for a size below one

func ofRegexp(f func(re *regexp.Regexp, s string, last any) (any, error)) function {
	return func(args []any) (_ any, err error) {
		re, ok := patterns.Get(text(args[1]))
		if !ok {
			if re, err = regexp.Compile(text(args[1])); err != nil {
				return nil, err
			}
			patterns.Add(text(args[1]), re)
		}
		return f(re, text(args[0]), args[len(args)-1])
	}
}

var functions = map[string]function{
	"floor": ofNumber(math.Floor), "ceil": ofNumber(math.Ceil), "trunc": ofNumber(math.Trunc),
	"sqrt": ofNumber(math.Sqrt), "cbrt": ofNumber(math.Cbrt), "exp": ofNumber(math.Exp), "ln": ofNumber(math.Log), "log10": ofNumber(log10),
	"sin": ofNumber(math.Sin), "cos": ofNumber(math.Cos), "tan": ofNumber(math.Tan),
	"asin": ofNumber(math.Asin), "acos": ofNumber(math.Acos), "atan": ofNumber(math.Atan),
	"atan2": ofNumbers(math.Atan2), "pow": ofNumbers(math.Pow), "round": ofNumbers(round),

	"lower": ofText(strings.ToLower), "upper": ofText(strings.ToUpper),
	"md5":    ofText(func(s string) string { sum := md5.Sum([]byte(s)); return hex.EncodeToString(sum[:]) }),
	"sha256": ofText(func(s string) string { sum := sha256.Sum256([]byte(s)); return hex.EncodeToString(sum[:]) }),
	"reverse": ofText(func(s string) string {
		runes := []rune(s)
		slices.Reverse(runes)
		return string(runes)
	}),
	"lpad": func(args []any) (any, error) { s, padding := pad(args); return padding + s, nil },
	"rpad": func(args []any) (any, error) { s, padding := pad(args); return s + padding, nil },
	"split_part": func(args []any) (any, error) {
		n := number(args[2])
		for part := range strings.SplitSeq(text(args[0]), text(args[1])) {
			if n--; n == 0 {
				return part, nil
			}
		}
		return "", nil
	},
	"regexp_matches": ofRegexp(func(re *regexp.Regexp, s string, _ any) (any, error) { return re.MatchString(s), nil }),
	"regexp_extract": ofRegexp(func(re *regexp.Regexp, s string, group any) (any, error) {
		if match := re.FindStringSubmatch(s); match != nil {
			return match[int(number(group))], nil
		}
		return "", nil
	}),
	"regexp_replace": ofRegexp(func(re *regexp.Regexp, s string, with any) (any, error) {
		size, replacement := len(s), text(with)
		s = re.ReplaceAllStringFunc(s, func(match string) string {
			if size += len(replacement) - len(match); size > maxValueBytes {
				return ""
			}
			return replacement
		})
		if size > maxValueBytes {
			return nil, errTooLong
		}
		return s, nil
	}),
	"glob": glob, "join": join, "cast": cast, "stored_time": storedTime,
	"format_time": func(args []any) (any, error) {
		t, ok := engine.ParseTime(text(args[0]))
		if !ok {
			return nil, failure(engine.Conversion, args[0])
		}
		return t.Format(text(args[1])), nil
	},
}

var errTooLong = errors.New(string(engine.OutOfMemory))

func register(c *sqlite3.SQLiteConn) error {
	for name, f := range functions {
		strict := func(args ...any) (any, error) {
			if slices.ContainsFunc(args, isNull) {
				return nil, nil
			}
			return f(args)
		}
		if err := c.RegisterFunc("edocs_"+name, strict, true); err != nil {
			return err
		}
	}
	for name, start := range aggregates {
		if err := c.RegisterAggregator("edocs_"+name, start, true); err != nil {
			return err
		}
	}
	return nil
}

func round(x, places float64) float64 {
	scale := math.Pow10(int(places))
	if math.IsInf(x*scale, 0) {
		return x
	}
	return math.Round(x*scale) / scale
}

// log10 is exact for powers of ten, which [math.Log10] is not.
func log10(x float64) float64 {
	log := math.Log10(x)
	if whole := math.Round(log); math.Abs(whole) < 300 && math.Pow10(int(whole)) == x {
		return whole
	}
	return log
}

func pad(args []any) (s, padding string) {
	runes, width := []rune(text(args[0])), int(number(args[1]))
	if len(runes) >= width {
		return string(runes[:width]), ""
	}
	fill, missing := []rune(text(args[2])), width-len(runes)
	return string(runes), string(slices.Repeat(fill, missing/len(fill)+1)[:missing])
}

// glob turns a LIKE pattern and its escape into a GLOB pattern. SQLite's LIKE
// ignores the case of letters.
func glob(args []any) (any, error) {
	pairs := []string{"%", "*", "_", "?", "*", "[*]", "?", "[?]", "[", "[[]"}
	if e := text(args[1]); e != "" {
		pairs = append([]string{e + "%", "%", e + "_", "_", e + e, strings.NewReplacer(pairs[4:]...).Replace(e)}, pairs...)
	}
	return strings.NewReplacer(pairs...).Replace(text(args[0])), nil
}

// join joins a JSON array of texts, leaving out nulls.
func join(args []any) (any, error) {
	var elements []*string
	if err := json.Unmarshal([]byte(text(args[0])), &elements); err != nil {
		return nil, err
	}
	var texts []string
	for _, element := range elements {
		if element != nil {
			texts = append(texts, *element)
		}
	}
	switch separator := text(args[1]); {
	case texts == nil:
		return nil, nil
	case len(texts)*len(separator) > maxValueBytes:
		return nil, errTooLong
	default:
		return strings.Join(texts, separator), nil
	}
}

// storedTime reads what a date or timestamp column holds, and returns so many
// characters of its usual spelling. What is no time at all is left as it is.
func storedTime(args []any) (any, error) {
	t, ok := engine.ParseTime(text(args[0]))
	switch n := number(args[0]); {
	case math.Abs(n) > 1e11 && math.Abs(n) < 1e14:
		t, ok = time.UnixMilli(int64(n)), true
	case n > 1721425.5 && n < 5373484.5: // a Julian day
		t, ok = time.UnixMilli(int64(math.Round((n-2440587.5)*86400e3))), true
	case n > 1e7 && n < 1e8: // as 20250601
		t, ok = engine.ParseTime(text(args[0])[:4] + "-" + text(args[0])[4:6] + "-" + text(args[0])[6:])
	case math.Abs(n) <= 1e11:
		t, ok = time.UnixMicro(int64(math.Round(n*1e6))), true
	}
	if !ok {
		return args[0], nil
	}
	spelt := engine.FormatTime(t)
	return spelt[:min(len(spelt), int(number(args[1])))], nil
}

var (
	integerBits = map[string]int{"TINYINT": 8, "SMALLINT": 16, "INTEGER": 32, "BIGINT": 64}
	booleans    = map[string]any{"true": true, "t": true, "1": true, "yes": true, "y": true, "false": false, "f": false, "0": false, "no": false, "n": false}
	plainNumber = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)
)

// cast takes a value, a type's name, and whether to give NULL in place of an error.
// SQLite's own CAST never fails: it makes 0 of any word.
func cast(args []any) (any, error) {
	v := convert(args[0], text(args[1]))
	if v == nil && number(args[2]) == 0 {
		return nil, failure(engine.Conversion, args[0])
	}
	return v, nil
}

func convert(v any, to string) any {
	s := strings.TrimSpace(text(v))
	switch to {
	case "BOOLEAN":
		if n := number(v); !math.IsNaN(n) {
			return n != 0
		}
		return booleans[strings.ToLower(s)]
	case "DATE", "TIMESTAMP", "TIMESTAMPTZ":
		switch t, ok := engine.ParseTime(s); {
		case !ok:
			return nil
		case to == "DATE":
			return t.Format(time.DateOnly)
		default:
			return engine.FormatTime(t)
		}
	}
	if f, ok := v.(float64); ok && integerBits[to] > 0 {
		s = text(math.RoundToEven(f))
	}
	if len(s) > 400 || !plainNumber.MatchString(s) {
		return nil
	}
	width, scale, decimal := engine.DecimalDigits(to)
	if exact, ok := new(big.Rat).SetString(s); ok && (decimal || integerBits[to] > 0) {
		s = exact.FloatString(max(scale, 0)) // which rounds halves away from zero
	}
	if bits := integerBits[to]; bits > 0 {
		if n, err := strconv.ParseInt(s, 10, bits); err == nil {
			return n
		}
	} else if f, err := strconv.ParseFloat(s, 64); err == nil && (!decimal || width < 0 || math.Abs(f) < math.Pow10(width-scale)) {
		return f
	}
	return nil
}
