package gate

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
	"reeflexd/ot"
	"reeflexd/store"
)

func withPassword(password, holdID string) string {
	return fmt.Sprintf(`{"agent":{"id":{"Token":"hunter2"},"session_id":"s"},"action":{"verb":"delete"},"target":{"environment":"production"},
		"axes":{"reversibility":"irreversible","blast_radius":"broad","externality":"internal"},
		"params":{"user":"ann","logins":[{"DB_Password":%q}]},"context":{"apiKey":"hunter2"},"approval":{"present":%t,"hold_id":%q}}`,
		password, holdID != "", holdID)
}

// releasesOnly approves a hold, and shows that it binds the password.
func (r *rig) releasesOnly(id, password string) {
	h, err := r.Resolve(r.t.Context(), lead, id, Approve)
	check.Must(r.t, err)
	_, digest, _ := strings.Cut(string(h.Detail.Asked.Envelope), `"DB_Password":"`)
	digest, _, _ = strings.Cut(digest, `"`)
	check.Equal(r.t, "a digest is shown", strings.HasPrefix(digest, decide.DigestPrefix), true)
	for _, other := range []string{"hunter3", digest} {
		ruling, err := r.askFor("tuner", withPassword(other, id))
		check.Must(r.t, err)
		check.Equal(r.t, "another password", ruling.Reason, "reeflex_hold_envelope_mismatch")
	}
	ruling, err := r.askFor("tuner", withPassword(password, id))
	check.Must(r.t, err)
	check.Equal(r.t, "the same password", ruling.Verdict, price.Allow(price.RuleApproved))
}

func TestASecretIsBoundByItsHoldAndIsInNoFile(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	held, err := r.askFor("tuner", withPassword("hunter2", ""))
	check.Must(t, err)
	r.restart()
	r.releasesOnly(held.HoldID, "hunter2")
	r.flush()

	sent, err := decide.Parse([]byte(withPassword("hunter2", "")))
	check.Must(t, err)
	guessable := []string{"hunter", sent.Binding(), newAction(ot.Client{}, sent).Subject(), fmt.Sprintf("%x", sha256.Sum256(sent.Raw))}
	users := 0
	check.Must(t, filepath.WalkDir(r.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		users += bytes.Count(content, []byte(`"user":"ann"`))
		for _, text := range guessable {
			check.Equal(t, path+" has "+text, bytes.Contains(content, []byte(text)), false)
		}
		return err
	}))
	check.Equal(t, "the files have the rest of the envelope", users > 0, true)
}

func TestAHoldThatWasStoredWithItsSecretsLosesThemAndStaysUsable(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	sent, err := decide.Parse([]byte(withPassword("hunter2", "")))
	check.Must(t, err)
	p, now := newAction(ot.Client{}, sent), r.time()
	old := state.Hold{
		ID: record.NewID(), Number: 1, Question: holds.Question{Client: "tuner", Subject: p.Subject()}, Detail: state.Detail{Asked: p.asked()},
		Status: holds.Pending, Created: now, Deadline: now.Add(r.Config().HoldTTL),
	}
	r.store.Append(store.Entry{Changes: []store.Change{{Table: state.Holds, Key: old.ID, Value: audit.Encode(&old)}, {Table: state.Keys, Key: secretKeyName}}}, store.Soon)
	for range 2 {
		r.restart()
		stored := string(audit.Encode(r.Holds()))
		check.Equal(t, "the hold has a secret, or a plain digest of one", strings.Contains(stored, "hunter") || strings.Contains(stored, p.Binding()), false)
	}
	again, err := r.askFor("tuner", withPassword("hunter2", ""))
	check.Must(t, err)
	check.Equal(t, "the hold of a repeat", again.HoldID, old.ID)
	r.releasesOnly(old.ID, "hunter2")
}
