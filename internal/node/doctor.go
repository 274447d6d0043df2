package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/catalog"
	"github.com/edocs-dev/edocs/internal/config"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// A Finding is the outcome of one check.
type Finding struct {
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

// A Status says how much a finding matters.
type Status string

// The statuses.
const (
	Fine    Status = "ok"
	Notable Status = "note"
	Broken  Status = "problem"
)

func fine(check, format string, args ...any) Finding {
	return Finding{Check: check, Status: Fine, Message: fmt.Sprintf(format, args...)}
}

// Problem returns the finding for a check that failed with err.
func Problem(check string, err error) Finding {
	f := Finding{Check: check, Status: Broken, Message: err.Error()}
	if r, ok := errors.AsType[*refusal.Error](err); ok {
		f.Hint = r.Hint
	}
	return f
}

// Doctor checks the node's configuration, sources, peers, clock, files and log.
func (n *Node) Doctor(ctx context.Context, _ None) ([]Finding, error) {
	return slices.Concat(n.checkConfiguration(ctx), n.checkReplicas(ctx), n.checkSources(ctx), n.checkPeers(ctx), n.checkFiles(), n.checkLog(ctx)), nil
}

// EnforcePolicy makes this replica's edocs.yaml the one that all must agree with.
func (n *Node) EnforcePolicy(ctx context.Context, _ None) (None, error) {
	return None{}, n.Catalog.Enforce(ctx, actor(ctx))
}

func (n *Node) checkReplicas(ctx context.Context) []Finding {
	if !n.Store.Shared() {
		return nil
	}
	differs := n.Catalog.Agree(ctx)
	f, err := n.Catalog.InForce(ctx)
	switch {
	case differs == nil:
		return []Finding{fine("replicas", "this %s is the policy in force", config.FileName)}
	case err != nil || !errors.Is(differs, catalog.ErrOtherPolicy):
		return []Finding{Problem("replicas", cmp.Or(err, differs))}
	}
	return []Finding{{
		"replicas", Broken, fmt.Sprintf("%v, so it refuses calls: since %s that is %s", differs, f.Since.Local().Format(time.DateTime), f.Origin),
		"Link to that file, or copy it here. If this one is right, `edocs doctor --enforce-policy` puts it in force instead.",
	}}
}

func (n *Node) checkConfiguration(ctx context.Context) []Finding {
	if err := n.Catalog.ConfigProblem(); err != nil {
		return []Finding{Problem("configuration", err)}
	}
	if err := n.Provider.RequirePeer(ctx, n.SentinelID()); err != nil {
		return []Finding{Problem("configuration", fmt.Errorf("the Sentinel: %w", err))}
	}
	return []Finding{fine("configuration", "%s is valid, and the node is %s", config.FileName, n.ID)}
}

func (n *Node) checkSources(ctx context.Context) (findings []Finding) {
	policy, err := n.Catalog.Policy(ctx)
	if err != nil {
		return []Finding{Problem("sources", err)}
	}
	unreadable := n.Catalog.Unreadable()
	for _, problem := range policy.Problems {
		f := Problem("sources", problem)
		if !slices.ContainsFunc(unreadable, func(e *refusal.Error) bool { return e.Message == problem.Message }) {
			f.Status = Notable
		} else if f.Hint == "" {
			f.Hint = "Put it back, or take it out of " + config.FileName + "."
		}
		findings = append(findings, f)
	}
	if review, err := n.Catalog.Review(ctx); err == nil && len(review) > 0 {
		findings = append(findings, Finding{"sources", Notable, fmt.Sprintf("columns that are new or doubtful: %d", len(review)), "`edocs policy review` lists them."})
	}
	if len(unreadable) == 0 {
		findings = append(findings, fine("sources", "tables served: %d", len(policy.Tables)))
	}
	return findings
}

func (n *Node) checkPeers(ctx context.Context) []Finding {
	peers, err := n.Peers.List(ctx)
	if err != nil {
		return []Finding{Problem("peers", err)}
	}
	if len(peers) == 0 {
		return []Finding{fine("peers", "there are none, and so no clock to compare with")}
	}
	findings := make([][]Finding, len(peers))
	var wg sync.WaitGroup
	for i, p := range peers {
		wg.Go(func() { findings[i] = n.checkPeer(ctx, p.ID) })
	}
	wg.Wait()
	return slices.Concat(findings...)
}

func (n *Node) checkPeer(ctx context.Context, id aauth.ServerID) []Finding {
	theirs, err := n.clockOf(ctx, id)
	if err != nil {
		return []Finding{{"peers", Broken, fmt.Sprintf("%s cannot be reached: %v", id, err), "Check that it runs, or `edocs peer remove` it. Calls that need it are refused."}}
	}
	apart := time.Since(theirs).Abs().Truncate(time.Second)
	clock := fine("clock", "within %v of %s", apart+time.Second, id.Host())
	// A grant lives a minute, and the protocol allows no slack.
	if apart > 10*time.Second {
		clock = Finding{"clock", Broken, fmt.Sprintf("%v apart from %s", apart, id.Host()), "Keep both machines' time by NTP. Grants and signatures last a minute."}
	}
	if err := n.exchange.Swap(ctx, id); err != nil {
		return []Finding{clock, {"peers", Broken, err.Error(), fmt.Sprintf("This node must be running where that one can reach it, and its owner needs `edocs peer add %s`.", n.ID)}}
	}
	return []Finding{clock, fine("peers", "%s and this node trust each other", id)}
}

func (n *Node) clockOf(ctx context.Context, id aauth.ServerID) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, id.URL("/healthz"), nil)
	if err != nil {
		return time.Time{}, err
	}
	resp, err := n.client.Do(req)
	if err != nil {
		return time.Time{}, err
	}
	defer resp.Body.Close()
	return http.ParseTime(resp.Header.Get("Date"))
}

// checkFiles looks for what other users could read. A private folder hides all
// that is in it, but a file keeps its own mode when it is copied or the folder opened up.
func (n *Node) checkFiles() (findings []Finding) {
	secrets, _ := filepath.Glob(filepath.Join(n.Dir, "agents", "*", "*")) // the pattern is well formed
	paths := append([]string{n.Dir, n.Catalog.Config().StoreLocation(n.Dir)}, secrets...)
	if tls := n.Catalog.Config().TLS; tls != nil {
		paths = append(paths, tls.Key)
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
			findings = append(findings, Finding{"files", Broken, fmt.Sprintf("other users can open %s (mode %04o)", path, info.Mode()&fs.ModePerm), fmt.Sprintf("Run: chmod go= %q", path)})
		}
	}
	if findings == nil {
		return []Finding{fine("files", "only their owner can open the keys and the store")}
	}
	return findings
}

func (n *Node) checkLog(ctx context.Context) []Finding {
	head, err := n.Audit.Verify(ctx, audit.Head{})
	if err != nil {
		return []Finding{{"audit", Broken, err.Error(), "Someone has changed the store. Compare it with a backup."}}
	}
	return []Finding{fine("audit", "all %d records are whole", head.Seq)}
}
