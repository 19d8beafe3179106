package mqtt

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strings"
	"time"

	"reeflexd/decide/holds"
	"reeflexd/internal/door/view"
	"reeflexd/internal/gate"
)

// MaxAnswer is the most bytes in an answer, a freeze or a reset. The longest reason fits, however JSON escapes it.
const MaxAnswer = 16 << 10

// Signed is what every message from a person has.
type Signed struct {
	Operator  string `json:"operator"`
	Signature string `json:"signature"`
	Reason    string `json:"reason,omitzero"`
}

// Answer is an operator's decision on a hold.
type Answer struct {
	Decision gate.Choice `json:"decision"`
	Signed   `json:",inline"`
}

func (a *Answer) text(id, requestDigest string) []byte {
	return lines("reeflexd-resolve-v1", id, string(a.Decision), a.Operator, requestDigest)
}

// Sign binds the answer to the very bytes that the operator saw.
func (a *Answer) Sign(key ed25519.PrivateKey, id string, request []byte) {
	a.sign(key, a.text(id, Digest(request)))
}

// Freeze is an operator's order to hold the plant where it is.
type Freeze struct {
	// Challenge is from the gateway's status, and is good for one freeze.
	Challenge string `json:"challenge"`
	Signed    `json:",inline"`
}

func (f *Freeze) text(gateway Gateway) []byte {
	return lines("reeflexd-freeze-v1", gateway.String(), f.Challenge, f.Operator, f.Reason)
}

// Sign binds the order to one gateway.
func (f *Freeze) Sign(key ed25519.PrivateKey, gateway Gateway) { f.sign(key, f.text(gateway)) }

func (s *Signed) sign(key ed25519.PrivateKey, text []byte) {
	s.Signature = base64.StdEncoding.EncodeToString(ed25519.Sign(key, text))
}

func lines(each ...string) []byte { return []byte(strings.Join(each, "\n")) }

// Digest is the SHA-256 of a message, in lower-case hex.
func Digest(message []byte) string {
	sum := sha256.Sum256(message)
	return hex.EncodeToString(sum[:])
}

// Outcome is a hold's new status, or one of the constants.
type Outcome string

const (
	Granted   Outcome = "granted"
	Withdrawn Outcome = "withdrawn"
	// PartlyApproved is the first of two approvals. The request stays.
	PartlyApproved Outcome = "partly_approved"
	Frozen         Outcome = "frozen"
	Refused        Outcome = "refused"
)

// Result says what became of a hold, a freeze or a reset, or why a message was refused.
type Result struct {
	ID      string       `json:"id,omitzero"`
	Status  Outcome      `json:"status"`
	Message string       `json:"message"`
	Time    time.Time    `json:"ts"`
	Ending  holds.Ending `json:"ending,omitzero"`
	// Stage is set for a hold's new status.
	Stage  holds.Stage `json:"stage,omitzero"`
	By     string      `json:"by,omitzero"`
	Reason string      `json:"reason,omitzero"`
	Error  Code        `json:"error,omitzero"`
	// Answers is the Digest of the message that was refused, or that froze or reset, so that its sender can tell.
	Answers string `json:"answers_sha256,omitzero"`
}

// Status is the state of a gateway that is online.
type Status struct {
	Online      bool `json:"online"`
	view.Status `json:",inline"`
	Challenge   string `json:"freeze_challenge"`
	// MissedRecords counts the records that came faster than the broker took decisions.
	MissedRecords int64 `json:"missed_records"`
}
