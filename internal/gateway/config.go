package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/edocs-dev/edocs/aauth/egress"
	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/oauth"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// Config is the gateway's configuration file. Keys, Clients and Tenants are
// followed as the file changes; the rest is read at the start.
type Config struct {
	URL    string      `yaml:"url"`    // the origin that clients reach
	Listen string      `yaml:"listen"` // "" means the URL's port on loopback, or else 127.0.0.1:8730
	Store  string      `yaml:"store"`  // "" means gateway.db, beside the file
	TLS    *config.TLS `yaml:"tls"`    // nil means plain HTTP
	// Proxies are the networks of the proxies whose X-Forwarded-For is believed.
	Proxies []string `yaml:"proxies"`
	Limits  Limits   `yaml:"limits"`

	// Keys encrypt what the store holds of tenants' tokens. The first is for writing.
	Keys    []string       `yaml:"keys"`
	Clients []oauth.Client `yaml:"clients"`
	Tenants []Tenant       `yaml:"tenants"`

	host         string // of URL
	certificates string // the folder for those from ACME
	proxies      []netip.Prefix
}

// Limits bound one replica's work. Zero means the default.
type Limits struct {
	// Upstream clients, whether opening, active or idle.
	ClientsPerGrant  int `yaml:"clients_per_grant"`
	ClientsPerUser   int `yaml:"clients_per_user"`
	ClientsPerTenant int `yaml:"clients_per_tenant"`
	Clients          int `yaml:"clients"`

	// MCP requests a second. Twice as many may come at once.
	UserRate   int `yaml:"requests_per_user"`
	TenantRate int `yaml:"requests_per_tenant"`

	CallTimeout time.Duration `yaml:"call_timeout"`
	IdleTimeout time.Duration `yaml:"idle_timeout"` // of an upstream client
}

func (l Limits) withDefaults() Limits {
	return Limits{
		ClientsPerGrant: cmp.Or(l.ClientsPerGrant, 8), ClientsPerUser: cmp.Or(l.ClientsPerUser, 16),
		ClientsPerTenant: cmp.Or(l.ClientsPerTenant, 128), Clients: cmp.Or(l.Clients, 1024),
		UserRate: cmp.Or(l.UserRate, 200), TenantRate: cmp.Or(l.TenantRate, 2000),
		CallTimeout: cmp.Or(l.CallTimeout, time.Minute), IdleTimeout: cmp.Or(l.IdleTimeout, 5*time.Minute),
	}
}

// StoreLocation returns the store that the file at path names, without opening it.
func StoreLocation(path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	reg, err := parseConfig(path, text)
	if err != nil {
		return "", err
	}
	return reg.Store, nil
}

// parseConfig reads the text of the file at path. No error quotes a key.
func parseConfig(path string, text []byte) (*registry, error) {
	var cfg Config
	if err := config.Decode(filepath.Base(path), text, &cfg); err != nil {
		return nil, err
	}
	err := cfg.complete(filepath.Dir(path))
	if err != nil {
		return nil, refusal.Invalid("%s: %v", filepath.Base(path), err)
	}
	keys, err := newKeyring(cfg.Keys)
	if err != nil {
		return nil, refusal.Invalid("%s: %v", filepath.Base(path), err).
			WithHint("Make one with `edocs gateway keygen`, put it in a variable, and write keys: [\"${EDOCS_GATEWAY_KEY}\"].")
	}
	reg, err := newRegistry(&cfg, keys)
	if err != nil {
		return nil, refusal.Invalid("%s: %v", filepath.Base(path), err)
	}
	return reg, nil
}

// complete checks c and fills in its defaults. Paths are relative to dir.
func (c *Config) complete(dir string) error {
	u, err := parseAddress(c.URL)
	if err != nil {
		return fmt.Errorf("url %w", err)
	}
	if strings.Trim(u.Path, "/") != "" {
		return errors.New("url must have no path")
	}
	c.URL, c.host, c.certificates = origin(u), u.Hostname(), filepath.Join(dir, "certificates")
	if c.Listen == "" {
		c.Listen = "127.0.0.1:8730"
		if u.Scheme == "http" {
			c.Listen = "127.0.0.1:" + cmp.Or(u.Port(), "80")
		}
	}
	beside := func(path string) string {
		if filepath.IsAbs(path) || strings.Contains(path, "://") {
			return path
		}
		return filepath.Join(dir, path)
	}
	c.Store, c.Limits = beside(cmp.Or(c.Store, "gateway.db")), c.Limits.withDefaults()
	if c.TLS != nil {
		if u.Scheme != "https" {
			return errors.New("tls needs an https url")
		}
		c.TLS.Cert, c.TLS.Key = beside(c.TLS.Cert), beside(c.TLS.Key)
	}
	for _, network := range c.Proxies {
		prefix, err := netip.ParsePrefix(network)
		if err != nil {
			return fmt.Errorf("proxies: %q is not a network such as 10.0.0.0/8 or 127.0.0.1/32", network)
		}
		c.proxies = append(c.proxies, prefix)
	}
	for _, client := range c.Clients {
		if err := client.Check(); err != nil {
			return err
		}
	}
	return nil
}

// parseAddress accepts an address that tokens can be sent to in private. Its
// error continues a sentence.
func parseAddress(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.ContainsAny(address, "?#") {
		return nil, errors.New("must be an address such as https://mcp.example.com, with no user name, query or fragment")
	}
	addr, _ := netip.ParseAddr(u.Hostname()) // the zero address is not loopback
	if u.Scheme != "https" && (u.Scheme != "http" || !addr.IsLoopback() && !egress.IsLocalhost(u.Hostname())) {
		return nil, errors.New("must be https, or http on loopback")
	}
	return u, nil
}

func origin(u *url.URL) string {
	host := strings.ToLower(u.Host)
	if u.Scheme == "https" {
		host = strings.TrimSuffix(host, ":443")
	}
	return u.Scheme + "://" + host
}
