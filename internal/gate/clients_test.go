package gate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
	"reeflexd/ot/password"
	"reeflexd/store"
)

func (r *rig) askFor(client, envelope string) (Ruling, error) {
	s, err := decide.Parse([]byte(envelope))
	check.Must(r.t, err)
	return r.Decide(ot.Client{Name: client}, s)
}

// fullMove asks for a move across a whole range.
func (r *rig) fullMove(client, session string) Ruling {
	ruling, err := r.askFor(client, fmt.Sprintf(`{"agent":{"session_id":%q},"action":{"verb":"set"},"target":{"environment":"production"},
		"magnitude":{"physical":{"envelope_fraction":1}},"axes":{"reversibility":"reversible","blast_radius":"single","externality":"physical"}}`, session))
	check.Must(r.t, err)
	return ruling
}

// fullMoves counts those that pass, each in a new session.
func (r *rig) fullMoves(client string) (passed int) {
	for passed < 50 && r.fullMove(client, record.NewID()).Decision == decide.Allow {
		passed++
	}
	return passed
}

func (r *rig) reloadFile() {
	cfg, err := config.Load(filepath.Join(r.dir, "reeflexd.toml"))
	check.Must(r.t, err)
	_, err = r.Reload(cfg, "human:lead")
	check.Must(r.t, err)
}

// afterCrash returns a gate that starts from the files as they are now, with no flush and no stop.
func (r *rig) afterCrash() *Gate {
	dir := r.t.TempDir()
	check.Must(r.t, os.CopyFS(dir, os.DirFS(r.dir)))
	journal, state, err := store.Open(dir, store.Options{})
	check.Must(r.t, err)
	r.t.Cleanup(func() { check.Must(r.t, journal.Close()) })
	g, err := New(r.Config(), state, journal, r.time)
	check.Must(r.t, err)
	return g
}

func TestAllSessionsOfAClientGetTenBudgetsTogether(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	check.Equal(t, "the moves", r.fullMoves("tuner"), 10)
	check.Equal(t, "those of another client", r.fullMoves("agent"), 10)
	r.restart()
	held := r.fullMove("tuner", "new")
	check.Equal(t, "the verdict after a restart", held.Verdict, decide.Verdict{Decision: decide.RequireApproval, Rule: decide.CumulativeBudget})
	check.Equal(t, "the reason names the total", strings.Contains(held.Reason, "all the client's sessions together is 10 per 1h, with 10 used"), true)
	check.Equal(t, "a device write", r.send("tuner", modbustest.WriteRegister(100, 560)), 6)

	left, err := r.Allowances("tuner", "plant", nil)
	check.Must(t, err)
	check.Equal(t, "what an agent is told", fmt.Sprint(left[0].Session, left[0].Used, left[1].Session, left[1].Used), fmt.Sprint("tuner/production", 0, "", 10))

	_, err = r.Resolve(t.Context(), lead, held.HoldID, AcceptOffer)
	check.Must(t, err)
	check.Equal(t, "the moves that the offer gives", r.fullMoves("tuner"), 1)
	r.wait(time.Hour)
	check.Equal(t, "the moves in the next window", r.fullMoves("tuner"), 10)

	r.edit("reeflexd.toml", `window = "1h"`, `all_sessions = 12`)
	r.reloadFile()
	check.Equal(t, "the moves that a larger factor adds", r.fullMoves("tuner"), 2)
	r.edit("reeflexd.toml", `all_sessions = 12`, `all_sessions = "unlimited"`)
	r.reloadFile()
	check.Equal(t, "the moves without a limit", r.fullMoves("tuner"), 50)
}

func TestATotalIsListedForPeopleOnceSessionsShareIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	totals := func() (listed []string) {
		usage := r.Usage()
		for _, g := range usage.Telling() {
			if g.Session == "" && g.Dimension == budgets.PhysicalEnvelope {
				listed = append(listed, fmt.Sprint(g.Client, " ", g.Used, " of ", *g.Limit))
			}
		}
		return listed
	}
	r.fullMove("tuner", "a")
	check.Equal(t, "the totals of one session", len(totals()), 0)
	r.fullMove("tuner", "b")
	check.Equal(t, "the totals of two", fmt.Sprint(totals()), "[tuner 2 of 10]")
}

// withClients replaces the clients of the file.
func (r *rig) withClients(clients string) {
	path := filepath.Join(r.dir, "reeflexd.toml")
	text, err := os.ReadFile(path)
	check.Must(r.t, err)
	head, _, _ := strings.Cut(string(text), "[clients")
	check.Must(r.t, os.WriteFile(path, []byte(head+"[clients]\n"+clients+"\n[people.lead]\nroles = [\"operator\"]\n"), 0o600))
}

func TestChargesFollowACredentialToItsNewName(t *testing.T) {
	t.Parallel()
	hash, err := password.New("a long password of a client", 10_000)
	check.Must(t, err)
	certificate := modbustest.NewIdentity(t, "client", nil, time.Hour).CertPEM
	spelled := strings.NewReplacer(
		"@1", `from = ["192.0.2.1"]`, "@2", `from = ["192.0.2.2"]`, "@3", `from = ["192.0.2.3"]`, "@net", `from = ["192.0.2.0/24"]`,
		"@token", fmt.Sprintf("token_sha256 = %q", config.DigestOf("t")), "@password", fmt.Sprintf("password_hash = %q", hash),
		"@certificate", `certificate = "client.pem"`, ";", "\n")
	// Under the first configuration a makes one move, and b two.
	for name, test := range map[string]struct {
		files []string
		want  string
	}{
		"nothing changes":       {[]string{"a={@1}; b={@2}", "a={@1}; b={@2}", "a={@1}; b={@2}"}, "a1 b2"},
		"address":               {[]string{"a={@1}", "c={@1}", "c={@1}"}, "c1"},
		"token":                 {[]string{"a={@token}", "c={@token}"}, "c1"},
		"password":              {[]string{"a={@password}", "c={@password}"}, "c1"},
		"certificate":           {[]string{"a={@certificate}", "c={@certificate}"}, "c1"},
		"two credentials":       {[]string{"a={@1, @token}", "c={@1, @token}"}, "c1"},
		"there and back":        {[]string{"a={@1}", "c={@1}", "a={@1}", "c={@1}"}, "c1"},
		"swap":                  {[]string{"a={@1}; b={@2}", "a={@2}; b={@1}", "a={@1}; b={@2}"}, "a3 b3"},
		"each moves up":         {[]string{"a={@1}; b={@2}", "b={@1}; c={@2}"}, "b3 c2"},
		"one after the other":   {[]string{"a={@1}", "c={@1, @token}", "d={@token}"}, "d1"},
		"removed, then added":   {[]string{"a={@1}", "", "d={@2}", "c={@1}; d={@2}"}, "c1 d0"},
		"added after a window":  {[]string{"a={@1, @token}", "a={@token}", "wait", "a={@token}; c={@1}"}, "a1 c0"},
		"new address":           {[]string{"a={@1}", "a={@3}"}, "a1"},
		"narrowed":              {[]string{"a={@net}", "c={@1}"}, "c1"},
		"widened":               {[]string{"a={@1}; b={@2}", "c={@net}"}, "c3"},
		"inside a network":      {[]string{"a={@1}; b={@net}", "c={@1}; b={@net}"}, "b2 c1"},
		"network around a host": {[]string{"a={@1}; b={@net}", "a={@1}", "a={@1}; c={@net}"}, "a1 c2"},
		"left to its network":   {[]string{"a={@1}; b={@net}", "b={@net}"}, "b3"},
		"shared password":       {[]string{"a={@password}; b={@password}", "b={@password}", "b={@password}; c={@password}"}, "b2 c1"},
	} {
		for how, apply := range map[string]func(*rig){"reload": (*rig).reloadFile, "restart": (*rig).restart} {
			t.Run(name+"/"+how, func(t *testing.T) {
				r := newRig(t)
				check.Must(t, os.WriteFile(filepath.Join(r.dir, "client.pem"), []byte(certificate), 0o600))
				spend := func() {
					for _, client := range []string{"a", "b", "b"} {
						if r.wait(time.Millisecond); r.Config().Clients[client] != nil {
							check.Equal(t, "a move", r.fullMove(client, record.NewID()).Decision, decide.Allow)
						}
					}
				}
				for i, clients := range test.files {
					if clients == "wait" {
						r.wait(time.Hour)
						spend()
						continue
					}
					r.withClients(spelled.Replace(clients))
					if apply(r); i == 0 {
						spend()
					}
				}
				for range 2 {
					var got []string
					for _, client := range []string{"a", "b", "c", "d"} {
						if c := r.Config().Clients[client]; c != nil {
							got = append(got, fmt.Sprint(client, r.SessionUsage(c, "s").Totals[4].Used))
						}
					}
					check.Equal(t, "the moves that count", strings.Join(got, " "), test.want)
					r.restart()
				}
			})
		}
	}
}

func TestARenamedClientKeepsItsDeviceBudgetItsRejectionsAndItsNonces(t *testing.T) {
	t.Parallel()
	for how, apply := range map[string]func(*rig){"reload": (*rig).reloadFile, "restart": (*rig).restart} {
		t.Run(how, func(t *testing.T) {
			r := newRig(t)
			_, err := r.submit("s", "once")
			check.Must(t, err)
			setpoint := func(raw int) byte { return r.send("tuner", modbustest.WriteRegister(100, uint16(raw))) }
			for i := range 10 {
				check.Equal(t, "a step", setpoint(551+i), 0)
			}
			check.Equal(t, "the eleventh", setpoint(570), 6)
			_, err = r.Resolve(t.Context(), lead, r.lastResult().HoldID, Reject)
			check.Must(t, err)

			for _, names := range [][2]string{{"tuner", "optimiser"}, {"optimiser", "tuner"}, {"tuner", "optimiser"}} {
				r.edit("reeflexd.toml", "[clients."+names[0]+"]", "[clients."+names[1]+"]")
				apply(r)
				setpoint(570)
				check.Equal(t, "the rule for the rejected move", decide.Rule(r.lastResult().Rule), price.RuleRejected)
				check.Equal(t, "the rejections", len(r.state.Rejections(names[1], r.time())), 1)
				left, err := r.Allowances(names[1], "plant", nil)
				check.Must(t, err)
				check.Equal(t, "the writes that count", left[0].Used, 10)
				_, err = r.askFor(names[1], withNonce("once"))
				check.Equal(t, "a replay is refused", errors.Is(err, errReplay), true)
			}
			check.Equal(t, "the records", len(r.records(audit.Rename)), 1)
			r.wait(r.Config().HoldTTL)
			check.Equal(t, "the move after the rejection's time", setpoint(570), 6)
		})
	}
}

func withNonce(nonce string) string {
	return fmt.Sprintf(`{"agent":{"session_id":"s"},"action":{"verb":"update"},"target":{"environment":"production"},
		"axes":{"reversibility":"reversible","blast_radius":"single","externality":"internal"},"meta":{"nonce":%q}}`, nonce)
}

func TestANonceStaysUsedAfterACrashWhateverWasDecided(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	held := strings.Replace(withNonce("held"), `"reversible","blast_radius":"single"`, `"irreversible","blast_radius":"broad"`, 1)
	for _, step := range []struct {
		envelope string
		want     decide.Decision
	}{
		{withNonce("allowed"), decide.Allow},
		{held, decide.RequireApproval},
		{strings.Replace(held, "held", "held again", 1), decide.RequireApproval},
		{strings.NewReplacer("held", "denied", "broad", "systemic").Replace(held), decide.Deny},
	} {
		ruling, err := r.askFor("tuner", step.envelope)
		check.Must(t, err)
		check.Equal(t, "the decision", ruling.Decision, step.want)
		next := &rig{t: t, Gate: r.afterCrash()}
		_, err = next.askFor("tuner", step.envelope)
		check.Equal(t, "its replay is refused", errors.Is(err, errReplay), true)
		_, err = next.askFor("agent", step.envelope)
		check.Must(t, err)
	}
	r.wait(time.Hour - time.Millisecond)
	r.restart()
	_, err := r.askFor("tuner", held)
	check.Equal(t, "a replay at the window's end is refused", errors.Is(err, errReplay), true)
	for _, gauge := range r.Usage().Gauges {
		check.Equal(t, "a nonce is listed as a budget", gauge.Dimension == "nonce", false)
	}
	r.wait(time.Millisecond)
	r.restart()
	check.Equal(t, "the nonces after the window", len(r.state.Nonces("tuner", holds.Instant{})), 0)
}

// BenchmarkEnvelope is the gate and the store. A nonce should add next to nothing.
func BenchmarkEnvelope(b *testing.B) {
	for name, nonce := range map[string]func() string{"plain": func() string { return "" }, "nonce": record.NewID} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b)
			r.Config().Clients["tuner"].Budgets.ObjectsTouched = budgets.Unlimited
			b.ReportAllocs()
			for b.Loop() {
				if ruling, err := r.submit("s", nonce()); ruling.Decision != decide.Allow {
					b.Fatal(ruling, err)
				}
			}
		})
	}
}
