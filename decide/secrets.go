package decide

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// MaxSecrets bounds how much an envelope grows, since a digest can be longer than its secret.
	MaxSecrets = 1000
	// DigestPrefix starts the text that stands for a secret.
	DigestPrefix = "hmac-sha256:"
	digestBytes  = 16
)

var (
	// secretParts make a name secret wherever they stand among its letters.
	secretParts = strings.Fields(`password passwd passphrase passcode passwort kennwort secret credential authorization authorisation
		cookie apikey accesskey privatekey privkey signingkey encryptionkey masterkey sharedkey accountkey sessionkey sshkey authkey
		accesstoken authtoken apitoken refreshtoken connectionstring`)
	// secretWords do so as whole words, which leaves max_tokens and author alone.
	secretWords = strings.Fields(`token pwd pw auth bearer jwt otp totp psk dsn pincode`)
	// secretEndings do so as the last word, which leaves low_pass_hz and pin_count alone.
	secretEndings = strings.Fields(`pass pin`)
)

// isSecretName reports whether a key's name says that its value is a secret.
func isSecretName(name string) bool {
	letters := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, fold(name))
	within := func(part string) bool { return strings.Contains(letters, part) }
	switch {
	case slices.ContainsFunc(secretParts, within), strings.HasSuffix(letters, "token"), letters == "tokens":
		return true
	case !slices.ContainsFunc(secretWords, within) && !slices.ContainsFunc(secretEndings, within):
		return false
	}
	return AnyWord(name, func(word string) bool {
		return slices.Contains(secretWords, word) || slices.Contains(secretEndings, word) && strings.HasSuffix(letters, word)
	})
}

// isOwnName spares the keys of every envelope the search for secret words.
func isOwnName(name []byte) bool {
	switch string(name) {
	case "agent", "id", "on_behalf_of", "session_id", "action", "namespace", "verb", "ability",
		"target", "kind", "ref", "environment", "safety_function", "params", "amount", "currency",
		"magnitude", "count", "physical", "envelope_fraction", "unit", "requested", "range",
		"axes", "reversibility", "blast_radius", "externality", "approval", "present", "hold_id",
		"context", "meta", "nonce", "timestamp":
		return true
	}
	return false
}

// WithoutSecrets returns the envelope with a keyed digest in place of the value of each
// secret-named key, at any depth, and of the secrets in each URL. Equal values have equal digests, so its Binding still binds
// them. The client is part of the digest, so that none can try out guesses at another's secret.
// true, false and null stay: they hide nothing, and may be what an operator must see.
func (s *Submission) WithoutSecrets(key []byte, client string) (*Submission, error) {
	var out []byte
	copied, secrets := 0, 0
	digestOf := func(value jsontext.Value) string {
		secrets++
		digest := hmac.New(sha256.New, key)
		fmt.Fprintf(digest, "%q", client)
		writeTokens(digest, value)
		return DigestPrefix + hex.EncodeToString(digest.Sum(nil)[:digestBytes])
	}
	for name, at := nextName(s.Raw, 0); name != nil; name, at = nextName(s.Raw, at) {
		if name = unquote(name); isOwnName(name) || !isSecretName(string(name)) {
			continue
		}
		value, end := valueAt(s.Raw, at)
		if kind := value.Kind(); kind == 't' || kind == 'f' || kind == 'n' {
			continue
		}
		if secrets > MaxSecrets {
			break
		}
		out = append(append(out, s.Raw[copied:at]...), `"`+digestOf(value)+`"`...)
		copied, at = end, end
	}
	text := []byte(s.Raw)
	if out != nil {
		text = slices.Concat(out, text[copied:])
	}
	if cleared := withoutURLSecrets(text, func(secret string) string {
		if secrets > MaxSecrets {
			return ""
		}
		quoted, _ := jsontext.AppendQuote(nil, secret) // Parse has checked its UTF-8.
		return digestOf(quoted)
	}); cleared != nil {
		text = cleared
	}
	switch {
	case secrets > MaxSecrets:
		return nil, fmt.Errorf("%w: it has more than %d keys that are named as secrets", ErrInvalidEnvelope, MaxSecrets)
	case secrets == 0:
		return s, nil
	}
	return Parse(text)
}

// nextName finds the next key of valid JSON, from a place outside any string. It
// returns the key with its quotes, or nil, and the place after its colon.
func nextName(text []byte, at int) (name []byte, after int) {
	start, end := -1, 0
	for ; at < len(text); at++ {
		switch text[at] {
		case ':':
			return text[start:end], at + 1
		case '"':
			start, at = at, endOfString(text, at)
			end = at + 1
		}
	}
	return nil, at
}

// endOfString returns the place of the quote that closes the one at a place.
func endOfString(text []byte, at int) int {
	for at++; text[at] != '"'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	return at
}

// valueAt returns the value that comes next in valid JSON, and the place after it.
func valueAt(text []byte, at int) (value jsontext.Value, end int) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text[at:]))
	value, _ = decoder.ReadValue()
	return value, at + int(decoder.InputOffset())
}

// Without returns a parsed envelope without some of its own members, in whatever letter case.
func Without(envelope jsontext.Value, members ...string) jsontext.Value {
	r := newReader(envelope)
	out := []byte{'{'}
	r.object(func(name []byte) {
		if slices.Contains(members, fold(string(name))) {
			return
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, name) // The decoder has checked its UTF-8.
		out = append(append(out, ':'), r.value()...)
	})
	return append(out, '}')
}
