package duckdb

import (
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"time"

	duck "github.com/duckdb/duckdb-go/v2"

	"github.com/edocs-dev/edocs/internal/result"
)

func isJSON(t duck.TypeInfo) bool { return t.Alias() == "JSON" }

func holdsJSON(t duck.TypeInfo) bool {
	switch d := t.Details().(type) {
	case *duck.ListDetails:
		return holdsJSON(d.Child)
	case *duck.ArrayDetails:
		return holdsJSON(d.Child)
	case *duck.MapDetails:
		return holdsJSON(d.Key) || holdsJSON(d.Value)
	case *duck.StructDetails:
		return slices.ContainsFunc(d.Entries, func(e duck.StructEntry) bool { return holdsJSON(e.Info()) })
	}
	return isJSON(t)
}

// typeName corrects the driver's name for a type.
func typeName(t duck.TypeInfo, name string) string {
	switch {
	case isJSON(t):
		return "JSON"
	case t.InternalType() == duck.TYPE_ENUM, t.InternalType() == duck.TYPE_BIT:
		return "VARCHAR"
	}
	return name
}

func encode(b *result.Builder, t duck.TypeInfo, value any) {
	switch v := value.(type) {
	case nil:
		b.Null()
	case bool:
		b.Bool(v)
	case int64:
		b.Int(v)
	case int8, int16, int32:
		b.Int(reflect.ValueOf(v).Int())
	case uint8, uint16, uint32, uint64:
		b.Digits(strconv.FormatUint(reflect.ValueOf(v).Uint(), 10))
	case *big.Int:
		b.Digits(v.String())
	case float32:
		b.Float(float64(v), 32)
	case float64:
		b.Float(v, 64)
	case duck.Decimal:
		if v.Value.IsInt64() {
			b.Scaled(v.Value.Int64(), int(v.Scale))
		} else {
			b.Decimal([]byte(v.String()), int(v.Scale))
		}
	case string:
		if isJSON(t) {
			b.JSON([]byte(v))
		} else {
			b.Text(v)
		}
	case []byte:
		if t.InternalType() == duck.TYPE_UUID {
			b.Text((*duck.UUID)(v).String())
		} else {
			b.Binary(v)
		}
	case duck.UUID:
		b.Text(v.String())
	case time.Time:
		encodeTime(b, t.InternalType(), v)
	case duck.Interval:
		b.Interval(int64(v.Months), int64(v.Days), v.Micros)
	default:
		encodeNested(b, t, value)
	}
}

// DuckDB's infinities are the largest values of their types, and their negations.
var (
	lastDate      = time.Unix(math.MaxInt32*86400, 0)
	lastTimestamp = time.UnixMicro(math.MaxInt64)
)

func encodeTime(b *result.Builder, t duck.Type, v time.Time) {
	last := lastTimestamp
	if t == duck.TYPE_DATE {
		last = lastDate
	}
	switch {
	case v.Unix() >= last.Unix():
		b.Text("infinity")
	case v.Unix() <= -last.Unix():
		b.Text("-infinity")
	case t == duck.TYPE_DATE:
		b.Date(v)
	case t == duck.TYPE_TIME:
		b.Time(v)
	case t == duck.TYPE_TIME_TZ:
		b.Text(v.Format("15:04:05.999999-07:00"))
	case t == duck.TYPE_TIMESTAMP_TZ:
		b.Instant(v)
	default:
		b.Timestamp(v)
	}
}

func encodeNested(b *result.Builder, t duck.TypeInfo, value any) {
	list := func(of duck.TypeInfo) {
		b.List(func() {
			for _, element := range value.([]any) {
				encode(b, of, element)
			}
		})
	}
	switch d := t.Details().(type) {
	case *duck.ListDetails:
		list(d.Child)
	case *duck.ArrayDetails:
		list(d.Child)
	case *duck.StructDetails:
		b.Object(func() {
			for _, e := range d.Entries {
				b.Key(e.Name())
				encode(b, e.Info(), value.(map[string]any)[e.Name()])
			}
		})
	case *duck.MapDetails:
		m := value.(duck.OrderedMap)
		values := m.Values()
		b.Object(func() {
			for i, key := range m.Keys() {
				b.KeyOf(func(b *result.Builder) { encode(b, d.Key, key) })
				encode(b, d.Value, values[i])
			}
		})
	case *duck.UnionDetails:
		u := value.(duck.Union)
		member := d.Members[slices.IndexFunc(d.Members, func(m duck.UnionMember) bool { return m.Name == u.Tag })]
		b.Object(func() {
			b.Key(u.Tag)
			encode(b, member.Type, u.Value)
		})
	default:
		b.Text(fmt.Sprint(value))
	}
}
