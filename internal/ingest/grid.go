package ingest

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/edocs-dev/edocs/internal/refusal"
)

// A grid is rows of text cells: a delimited file, or the scratch CSV that a
// sheet or a JSON file was copied to.
type grid struct {
	name      string // for messages
	sheet     string // set if the table is named after it
	path      string
	encoding  encoding.Encoding // nil for UTF-8, or what a byte order mark says
	delimiter byte              // 0 until it is known
	decoded   bool              // the file's bytes are not the text that was read
	notes     notes

	// The rest is for copies. Each of their rows starts with its number in the
	// original, and their numbers have decimal points unless the owner says otherwise.
	copied    bool
	width     int
	wide      bool      // some row has more than one value
	fractions bool      // some point may be a stored number's, and not typed as text
	keys      []jsonKey // of JSON, which has no header row
}

// place names a line in the words of the original's format.
func (g *grid) place(line int) string {
	if g.copied && g.keys == nil {
		return fmt.Sprint("row ", line)
	}
	return fmt.Sprint("line ", line)
}

const (
	blockSize   = 1 << 20
	maxRowBytes = 8 << 20
	maxColumns  = 4096
)

func (g *grid) rowTooLong(line int) *refusal.Error {
	return refusal.New(refusal.TooLarge, "%s has a row of more than %d MiB at %s", g.name, maxRowBytes>>20, g.place(line))
}

// A block is whole rows of a grid, so blocks can be read side by side.
type block struct {
	text string
	line int     // of its first row
	done float64 // the share of the file read so far
}

// A textFile reads a file as UTF-8.
type textFile struct {
	io.Reader
	file    *os.File
	size    int64
	decoded bool
}

func openText(path string, e encoding.Encoding) (*textFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, explainFileError(err)
	}
	t := &textFile{Reader: file, file: file}
	info, err := file.Stat()
	if _, _, t.decoded = splitName(path); err == nil && t.decoded {
		t.Reader, err = gzip.NewReader(file)
	}
	if err != nil {
		file.Close()
		return nil, damaged(path, err)
	}
	t.size = info.Size()
	buffered := bufio.NewReader(t.Reader)
	start, _ := buffered.Peek(3)
	switch t.Reader = buffered; {
	case string(start) == "\ufeff":
		_, _ = buffered.Discard(3)
	case e != nil || strings.HasPrefix(string(start), "\xff\xfe") || strings.HasPrefix(string(start), "\xfe\xff"):
		if e == nil {
			e = unicode.UTF8
		}
		t.Reader, t.decoded = transform.NewReader(buffered, unicode.BOMOverride(e.NewDecoder())), true
	}
	return t, nil
}

func (t *textFile) done() float64 {
	at, _ := t.file.Seek(0, io.SeekCurrent)
	return float64(at) / float64(max(t.size, 1))
}

func damaged(path string, err error) error {
	if _, ok := errors.AsType[*os.PathError](err); ok {
		return explainFileError(err)
	}
	return refusal.Invalid("%s is damaged or cut short: %v", path, err).WithHint("Export or save it again.")
}

func notUTF8(name string, line int) error {
	return refusal.Invalid("%s, line %d, is not in the UTF-8 encoding", name, line).
		WithHint("Save it as UTF-8, or name its encoding in edocs.yaml, such as `encoding: windows-1252` for a file from Excel on Windows.")
}

// blocks reads the grid from its start, and finds its delimiter on the way.
func (g *grid) blocks() iter.Seq2[block, error] {
	return func(yield func(block, error) bool) {
		in, err := openText(g.path, g.encoding)
		if err != nil {
			yield(block{}, err)
			return
		}
		defer in.file.Close()
		g.decoded = in.decoded
		var rest string
		buffer := make([]byte, 64<<10)
		for line, atEnd := 1, false; !atEnd; {
			var text strings.Builder
			text.Grow(len(rest) + int(min(blockSize, 8*in.size)))
			text.WriteString(rest)
			n, err := io.CopyBuffer(&text, io.LimitReader(in, blockSize), buffer)
			if err != nil {
				yield(block{}, damaged(g.name, err))
				return
			}
			b := block{text: text.String(), line: line, done: in.done()}
			if g.delimiter == 0 {
				g.findDelimiter(b.text)
			}
			if atEnd = n < blockSize; !atEnd {
				end := endOfRows(b.text, g.delimiter)
				b.text, rest = b.text[:end], b.text[end:]
			}
			if b.text == "" && len(rest) > maxRowBytes {
				yield(b, g.rowTooLong(line).WithHint("Look there for a quote that is never closed."))
				return
			}
			if b.text != "" && !yield(b, nil) {
				return
			}
			line += countLines(b.text)
		}
	}
}

// checkEncoding refuses a block that is not text.
func (g *grid) checkEncoding(b block) error {
	// UTF-16 with no byte order mark is valid UTF-8, every other byte a NUL.
	if start := b.text[:min(len(b.text), 4)]; b.line == 1 && strings.Contains(start, "\x00") {
		return notUTF8(g.name, 1)
	}
	if utf8.ValidString(b.text) {
		return nil
	}
	bad := 0
	for {
		r, size := utf8.DecodeRuneInString(b.text[bad:])
		if r == utf8.RuneError && size == 1 {
			return notUTF8(g.name, b.line+countLines(b.text[:bad]))
		}
		bad += size
	}
}

// eachBlock calls read on the grid's blocks, several at a time, and passes the
// results to merge in the order of the file.
func eachBlock[T any](g *grid, progress func(float64), read func(block) (T, error), merge func(T) error) error {
	var queue []func() error
	for b, err := range g.blocks() {
		if err != nil {
			return err
		}
		var result T
		finished := make(chan error, 1)
		go func() {
			var err error
			result, err = read(b)
			finished <- err
		}()
		queue = append(queue, func() error {
			if err := <-finished; err != nil {
				return err
			}
			progress(b.done)
			return merge(result)
		})
		if len(queue) > 2*threads() {
			if err := queue[0](); err != nil {
				return err
			}
			queue = queue[1:]
		}
	}
	for _, finish := range queue {
		if err := finish(); err != nil {
			return err
		}
	}
	return nil
}

// appendCell writes a cell of a scratch CSV. An empty one is NULL.
func appendCell(dst []byte, cell string) []byte {
	for i := range len(cell) {
		if c := cell[i]; c <= ',' && (c == ',' || c == '"' || c == '\n' || c == '\r') {
			dst = append(dst, '"')
			dst = append(dst, strings.ReplaceAll(cell, `"`, `""`)...)
			return append(dst, '"')
		}
	}
	return append(dst, cell...)
}
