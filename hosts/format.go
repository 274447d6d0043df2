package hosts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/edocs-dev/edocs/internal/refusal"
)

// A format is how one host is told of a server.
type format struct {
	host     Host
	location string
	keys     []string // under which its JSON file lists servers; none for Codex's TOML
	local    entry    // what marks a local server
	remote   *entry   // and a remote one; nil if the host takes those in its settings, and in no file
	add      func(name string, e entry) []string
}

// An entry is one server in a JSON file.
type entry struct {
	Name string `json:"name,omitempty"`
	Type string `json:"type,omitempty"`
	Server
	Transport string `json:"transport,omitempty"`
	Auth      string `json:"auth,omitempty"`
}

var formats = []format{
	{host: Codex, location: "~/.codex/config.toml", remote: &entry{}, add: codexAdd},
	{
		host: Claude, location: ".mcp.json", keys: []string{"mcpServers"}, local: entry{Type: "stdio"}, remote: &entry{Type: "http"},
		add: func(name string, e entry) []string {
			return []string{"claude", "mcp", "add-json", name, encodeJSON(e, "")}
		},
	},
	{host: ClaudeDesktop, location: "claude_desktop_config.json", keys: []string{"mcpServers"}},
	{
		host: OpenClaw, location: "~/.openclaw/openclaw.json", keys: []string{"mcp", "servers"}, remote: &entry{Transport: "streamable-http", Auth: "oauth"},
		add: func(name string, e entry) []string {
			return []string{"openclaw", "mcp", "set", name, encodeJSON(e, "")}
		},
	},
	{host: Cursor, location: ".cursor/mcp.json", keys: []string{"mcpServers"}, local: entry{Type: "stdio"}, remote: &entry{}},
	{
		host: VSCode, location: ".vscode/mcp.json", keys: []string{"servers"}, local: entry{Type: "stdio"}, remote: &entry{Type: "http"},
		add: func(name string, e entry) []string {
			e.Name = name
			return []string{"code", "--add-mcp", encodeJSON(e, "")}
		},
	},
}

// All returns the hosts that can be configured.
func All() (all []Host) {
	for _, f := range formats {
		all = append(all, f.host)
	}
	return all
}

func formatOf(host Host) (format, error) {
	for _, f := range formats {
		if f.host == host {
			return f, nil
		}
	}
	return format{}, refusal.Invalid("%q is not a host", host).WithHint("The hosts are %s.", strings.Trim(fmt.Sprint(All()), "[]"))
}

// check refuses a server that the host would read as something else.
func (f format) check(s Server) error {
	if u, _ := url.Parse(s.URL); f.remote == nil && u != nil && isLoopback(u) {
		return refusal.New(refusal.Unsupported, "%s reaches a remote server from the internet, and so cannot reach this machine", f.host).
			WithHint("Run `edocs configure %s analytics SOURCE` instead, or give the node a public https address.", f.host)
	}
	for _, text := range slices.Concat([]string{s.Command, s.URL}, s.Args, slices.Sorted(maps.Values(s.Env))) {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return refusal.Invalid("%q holds a control character, or is not UTF-8", text).WithHint("Rename it.")
		}
		if f.host != Codex && strings.Contains(text, "${") {
			return refusal.Invalid("%q holds \"${\", which %s may take for a variable", text, f.host).WithHint("Rename it.")
		}
	}
	return nil
}

// urlFormat marks an artifact that is typed into the host, and is no file.
const urlFormat = "url"

// write returns the host's file, and its command for adding the server.
func (f format) write(name string, b bound) (a Artifact, add string, err error) {
	e := f.local
	if b.URL != "" {
		if f.remote == nil {
			return Artifact{urlFormat, "Settings > Connectors > Add custom connector", b.URL + "\n"}, "", nil
		}
		e = *f.remote
	}
	if e.Server = b.Server; f.add != nil {
		add = shellJoin(f.add(name, e))
	}
	if f.host == Codex {
		content, err := toml.Marshal(map[string]map[string]codexServer{"mcp_servers": {name: newCodexServer(b)}})
		// Without the empty parent table, the text can be appended to a file that has other servers.
		return Artifact{"toml", f.location, strings.TrimPrefix(string(content), "[mcp_servers]\n")}, add, err
	}
	var file any = map[string]entry{name: e}
	for _, key := range slices.Backward(f.keys) {
		file = map[string]any{key: file}
	}
	return Artifact{"json", f.location, encodeJSON(file, "  ") + "\n"}, add, nil
}

func encodeJSON(v any, indent string) string {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", indent)
	_ = enc.Encode(v) // strings always encode
	return strings.TrimSpace(buf.String())
}

// shellJoin quotes a command line for a POSIX shell.
func shellJoin(words []string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:=@"
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.Trim(word, plain) != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
