package serve

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// MaxBatch is how many messages one MCP request may hold. They run at once, and
// a limit on the rate of requests counts them as one.
const MaxBatch = 32

// RefuseBatch answers an MCP request that holds more than [MaxBatch] messages,
// and reports whether it did. The size of the body must already be limited.
func RefuseBatch(w http.ResponseWriter, r *http.Request) bool {
	if r.ContentLength == 0 || r.Header.Get("Mcp-Protocol-Version") >= "2025-06-18" { // from which the SDK takes no batch
		return false
	}
	var seen bytes.Buffer
	body, messages := r.Body, 0
	decoder := json.NewDecoder(io.TeeReader(body, &seen))
	if first, _ := decoder.Token(); first == json.Delim('[') { // what is malformed is for the SDK to refuse
		for messages <= MaxBatch && decoder.Decode(new(json.RawMessage)) == nil {
			messages++
		}
	}
	if messages > MaxBatch {
		http.Error(w, fmt.Sprintf("A batch may have %d messages.", MaxBatch), http.StatusRequestEntityTooLarge)
		return true
	}
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(&seen, body), body}
	return false
}
