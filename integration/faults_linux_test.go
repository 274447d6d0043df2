//go:build integration

package integration

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"
)

var (
	faultsSeed   = flag.Uint64("faults.seed", 1, "chooses the order of kills, outages and calls")
	faultsKills  = flag.Int("faults.kills", 30, "how many processes to kill, at about one a second")
	faultsAgents = flag.Int("faults.agents", 6, "how many agents call at once")
)

// TestFaults keeps a world busy while its parts fail, and then checks that every promise was kept.
func TestFaults(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.everythingWorks()
	if t.Failed() {
		return
	}

	began := time.Now()
	storm, calm := context.WithCancel(t.Context())
	var busy, failing sync.WaitGroup
	for i, u := range w.users {
		busy.Go(func() {
			for random := seeded(2 + i); pause(storm, between(random, 0, 2*u.rest)); {
				_ = w.try(t.Context(), u.moves[random.IntN(len(u.moves))], random) // it may fail; it reports what it must not do
			}
		})
	}
	killing, killed := context.WithCancel(storm)
	var orphans []*os.Process
	failing.Go(func() { defer killed(); orphans = w.kill(killing, seeded(0)) })
	failing.Go(func() { w.disrupt(killing, seeded(1)) })
	failing.Wait()
	calm()
	healed := time.Now()
	busy.Wait()
	t.Logf("seed %d, %d agents, %v of faults:%s", *faultsSeed, *faultsAgents, healed.Sub(began).Round(time.Second), &w.faults)
	t.Logf("calls:%s", &w.calls)
	t.Logf("failures:%s", &w.failures)

	w.everythingWorks()
	t.Logf("everything worked again %v after the last fault", time.Since(healed).Round(100*time.Millisecond))
	for _, worker := range orphans {
		if worker.Signal(syscall.Signal(0)) == nil && statusOf(worker.Pid) != (processStatus{}) {
			t.Errorf("the worker %d outlived its node", worker.Pid)
			_ = worker.Kill()
		}
	}
	w.checkNothingIsLost()
	w.checkRefreshTokens()
	w.checkRecords()
}

func seeded(stream int) *rand.Rand { return rand.New(rand.NewPCG(*faultsSeed, uint64(stream))) }

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

// kill sends SIGKILL until the run has had its count. It returns the workers of the nodes that it killed.
func (w *world) kill(ctx context.Context, random *rand.Rand) (orphans []*os.Process) {
	for kills := 0; kills < *faultsKills && pause(ctx, between(random, 200*time.Millisecond, 1400*time.Millisecond)); {
		node, agent := w.nodes[random.IntN(len(w.nodes))], w.agents[random.IntN(len(w.agents))]
		var victim string
		var hit bool
		switch workers, dice := workersOf(node.pid()), random.IntN(20); {
		case dice < 8:
			victim, hit, orphans = "node", node.end(syscall.SIGKILL), append(orphans, workers...)
		case dice < 13:
			victim, hit = "DuckDB worker", len(workers) > 0 && workers[0].Kill() == nil
		case dice < 18:
			victim, hit = "bridge", agent.kill()
		default:
			victim, hit = "gateway", w.gateway.end(syscall.SIGKILL)
		}
		if hit {
			kills++
			w.faults.add("kill of a " + victim)
		}
	}
	return orphans
}

// disrupt goes through all the outages in a shuffled order, until ctx has ended and each has had a turn.
func (w *world) disrupt(ctx context.Context, random *rand.Rand) {
	for round := 0; ctx.Err() == nil; round++ {
		for _, i := range random.Perm(len(w.outages)) {
			if round > 0 && ctx.Err() != nil {
				return
			}
			o := w.outages[i]
			err := o.begin()
			// Later rounds outlast a controller's deadline.
			time.Sleep(between(random, 500*time.Millisecond, min(time.Duration(1+3*round)*time.Second, 6*time.Second)))
			if err = errors.Join(err, o.end()); err != nil {
				w.t.Errorf("%s: %v", o.name, err)
				return
			}
			w.faults.add(o.name)
			time.Sleep(between(random, 0, 800*time.Millisecond))
		}
	}
}

// everythingWorks has every user make each of its moves until that succeeds.
func (w *world) everythingWorks() {
	var wg sync.WaitGroup
	for i, u := range w.users {
		wg.Go(func() {
			random := seeded(-1 - i)
			for _, m := range u.moves {
				if err := eventually(w.t.Context(), func(ctx context.Context) error { return m.do(ctx, random) }); err != nil {
					w.t.Errorf("%s cannot %s: %v", u.name, m.name, err)
				}
			}
		})
	}
	wg.Wait()
}

// A tally counts things by name.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[name]++
}

func (t *tally) String() (text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(t.counts)) {
		text += fmt.Sprintf("\n%6d  %s", t.counts[name], name)
	}
	return text
}
