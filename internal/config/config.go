// Package config reads and edits edocs.yaml, and reads the EDOCS_* limits.
//
// The file is the owner's. Reading is strict, because a misspelt key in a
// policy would otherwise mean "no restriction". Edits keep the owner's
// comments, and no error quotes a value, which may be a password.
package config

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/edocs-dev/edocs/aauth/egress"
)

// FileName is the name of the configuration in a node's folder.
const FileName = "edocs.yaml"

// A Config is the content of edocs.yaml. It is shared, so treat it as read-only.
type Config struct {
	Sources map[string]Source `yaml:"sources"`
	Roles   map[string]Role   `yaml:"roles"`
	Metrics Metrics           `yaml:"metrics"`
	// Groups are named lists of agents, for rules.
	Groups map[string][]string `yaml:"groups"`
	// Sentinel is the URL of the Sentinel of this node's documents. "" means the node itself.
	Sentinel string `yaml:"sentinel"`
	// Store is a postgres:// URL or an SQLite file. Use [Config.StoreLocation].
	Store string `yaml:"store"`
	TLS   *TLS   `yaml:"tls"`  // nil means plain HTTP
	OIDC  *OIDC  `yaml:"oidc"` // nil means sign-in by link only
	OAuth OAuth  `yaml:"oauth"`

	text   []byte // that it was parsed from
	digest struct {
		sync.Once
		value string
	}
}

// OAuth configures the node's authorization server.
type OAuth struct {
	Clients []OAuthClient `yaml:"clients"`
}

// An OAuthClient is registered ahead of time, by the owner.
type OAuthClient struct {
	ID           string   `yaml:"id"`
	Name         string   `yaml:"name"`
	RedirectURIs []string `yaml:"redirect_uris"`
	Secret       string   `yaml:"secret" config:"nonempty"` // "" for a public client
}

func (c OAuthClient) check() error {
	if c.ID == "" || len(c.RedirectURIs) == 0 {
		return errors.New("needs id and redirect_uris")
	}
	return nil
}

// Metrics are the figures that the owner has defined once, for every agent.
type Metrics struct {
	Revenue *Revenue `yaml:"revenue"`
}

// Revenue says how revenue is computed. All but Table are SQL expressions.
type Revenue struct {
	Table string `yaml:"table"`
	Time  string `yaml:"time"`
	Gross string `yaml:"gross"`
	Net   string `yaml:"net"` // "" means the same as Gross
}

func (r Revenue) check() error {
	if r.Table == "" || r.Time == "" || r.Gross == "" {
		return errors.New("needs table, time and gross")
	}
	return nil
}

// TLS is a certificate in files, or one got by ACME.
type TLS struct {
	Cert  string `yaml:"cert"` // absolute once loaded
	Key   string `yaml:"key"`  // absolute once loaded
	ACME  bool   `yaml:"acme"`
	Email string `yaml:"email"` // the contact given to the ACME authority
	// Directory is the URL of that authority's directory. "" means Let's Encrypt's.
	Directory string `yaml:"directory" config:"nonempty"`
}

func (t TLS) check() error {
	if (t.Cert == "") != (t.Key == "") || (t.Cert != "") == t.ACME {
		return errors.New("needs either cert and key, or acme: true")
	}
	if t.Directory != "" && (!t.ACME || !strings.HasPrefix(t.Directory, "https://")) {
		return errors.New("has a directory, which needs acme: true and an https URL")
	}
	return nil
}

// OIDC is the organisation's OpenID Connect provider.
type OIDC struct {
	Issuer       string   `yaml:"issuer"`
	ClientID     string   `yaml:"client_id"`
	ClientSecret string   `yaml:"client_secret"`
	Scopes       []string `yaml:"scopes"`
	// GroupsClaim names the claim that lists a person's groups. "" means "groups".
	GroupsClaim string `yaml:"groups_claim"`
	// Roles gives each group a role. The first that a person is in decides.
	Roles []GroupRole `yaml:"roles"`
}

// A GroupRole is what the members of one of the provider's groups are here.
type GroupRole struct {
	Group      string            `yaml:"group"`
	Role       string            `yaml:"role"`
	Attributes map[string]string `yaml:"attributes"`
	Owner      bool              `yaml:"owner"`
}

func (o OIDC) check() error {
	if o.Issuer == "" || o.ClientID == "" {
		return errors.New("needs issuer and client_id")
	}
	if u, err := url.Parse(o.Issuer); err != nil || u.Scheme != "https" && (u.Scheme != "http" || !egress.IsLocalhost(u.Hostname()) && u.Hostname() != "127.0.0.1") {
		return errors.New("needs an https issuer, unless that is on this machine")
	}
	return nil
}

func (g GroupRole) check() error {
	if g.Group == "" || g.Role == "" {
		return errors.New("needs group and role")
	}
	return nil
}

// Load reads the configuration in a node's folder. A missing file is an empty
// configuration.
func Load(dir string) (*Config, error) {
	text, err := read(filepath.Join(dir, FileName))
	if err != nil {
		return nil, err
	}
	return parse(dir, text)
}

func read(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return text, err
}

func parse(dir string, text []byte) (*Config, error) {
	c := &Config{text: text}
	if err := Decode(filepath.Join(dir, FileName), text, c); err != nil {
		return nil, err
	}
	for name, s := range c.Sources {
		s.File, s.Folder, s.dir = inDir(dir, s.File), inDir(dir, s.Folder), dir
		c.Sources[name] = s
	}
	if c.TLS != nil {
		c.TLS.Cert, c.TLS.Key = inDir(dir, c.TLS.Cert), inDir(dir, c.TLS.Key)
	}
	return c, nil
}

// StoreLocation returns what to give to store.Open for the node in dir.
func (c *Config) StoreLocation(dir string) string {
	if strings.Contains(c.Store, "://") {
		return c.Store
	}
	return inDir(dir, cmp.Or(c.Store, "edocs.db"))
}

// inDir makes a path in the file absolute, so that it means the same whatever
// folder a command is run from.
func inDir(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
