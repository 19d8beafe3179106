package mqtt

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"reeflexd/internal/door/mqtt/broker"
	"reeflexd/internal/door/view"
	"reeflexd/internal/gate"
)

// Refusals are published up to this burst and rate. The audit counts them all.
const (
	refusalBurst      = 50
	refusalsPerSecond = 10
)

var (
	errRetained     = errors.New("it was retained at the broker, and may be of any age: publish it again without the retain flag")
	errTooLarge     = fmt.Errorf("it is larger than %d bytes", MaxAnswer)
	errNotJSON      = errors.New("it is not one JSON object in UTF-8, with text for each member and no member twice")
	errUnsigned     = errors.New("it has no signature")
	errStranger     = errors.New("its operator is not a person with a public_key at this gateway")
	errBadSignature = errors.New("the signature is not the operator's, or not over the gateway's own message")
	errStale        = errors.New("its challenge is not the freeze_challenge of the gateway's present status")
)

// Code is why a message was refused.
type Code string

// StaleChallenge refuses a freeze that is worth signing again.
const StaleChallenge Code = "stale_challenge"

// ApprovedAlready refuses a second approval from who gave the first.
const ApprovedAlready Code = "approved_already"

var codes = []struct {
	err  error
	code Code
}{
	{errRetained, "retained"},
	{errTooLarge, "payload_too_large"},
	{errNotJSON, "invalid_json"},
	{errUnsigned, "unsigned"},
	{errStranger, "unknown_operator"},
	{errBadSignature, "bad_signature"},
	{errStale, StaleChallenge},
	{errNoTrip, "not_found"},
}

func codeOf(err error) Code {
	for _, c := range codes {
		if errors.Is(err, c.err) {
			return c.code
		}
	}
	return Code(cmp.Or(gate.RefusalCode(err), "invalid_request"))
}

var resultTopics = map[Kind]Kind{ResolveTopic: ResultTopic, FreezeTopic: FreezeResultTopic, ResetTopic: ResetResultTopic}

// refuse records why a message was not carried out, and tells its sender. The signer is empty unless the signature was good.
func (s *session) refuse(m broker.Message, signer string, why error) {
	_, kind, id := ParseTopic(m.Topic)
	code, limiter := codeOf(why), s.strangers
	s.gate.RecordRefusal(gate.Refusal{Door: "mqtt", Person: signer, HoldID: id, Code: string(code), Reason: why.Error()})
	if signer != "" {
		limiter = s.signers
	}
	if (kind != ResolveTopic || IsHoldID(id)) && limiter.Allow() {
		s.publishOn(resultTopics[kind], Result{
			ID: id, Status: Refused, Error: code, Message: "refused: " + why.Error(), Time: view.Second(time.Now()), Answers: Digest(m.Payload),
		})
	}
}
