package decide

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reeflexd/internal/check"
)

func TestNamesOfSecrets(t *testing.T) {
	for name := range strings.FieldsSeq(`password PASSWORD pAsSwOrD newPassword db_passwd Pass-Phrase password2 ｐａｓｓｗｏｒｄ secret client_secret
		token authToken csrftoken token_value tokens refresh_tokens api_key X-API-Key apiKey privateKey AWS_SECRET_ACCESS_KEY
		Authorization Set-Cookie credentials auth pwd DB_PASS pin simPin otp jwt psk`) {
		check.Equal(t, name+" is secret", isSecretName(name), true)
	}
	for name := range strings.FieldsSeq(`user key author max_tokens tokenizer bypass passenger low_pass_hz pin_count spin mapping pwm setpoint`) {
		check.Equal(t, name+" is secret", isSecretName(name), false)
	}
}

func carrying(params string) string {
	return `{"agent":{"session_id":"s"},"action":{"verb":"get"},"target":{"environment":"dev"},"params":` + params + `}`
}

func TestADigestTellsValuesApartAsABindingDoes(t *testing.T) {
	shown := func(key, client, params string) string {
		s, err := Parse([]byte(carrying(params)))
		check.Must(t, err)
		s, err = s.WithoutSecrets([]byte(key), client)
		check.Must(t, err)
		return string(s.Params)
	}
	const params = `{"secret":{"a":48,"b":"x"}}`
	first := shown("k", "c", params)
	check.Equal(t, "another spelling", shown("k", "c", `{"secret": {"b":"\u0078", "a":48.0}}`), first)
	for what, other := range map[string]string{
		"value": shown("k", "c", `{"secret":{"a":"48","b":"x"}}`), "key": shown("l", "c", params), "client": shown("k", "d", params),
	} {
		check.Equal(t, "the digest is the same for another "+what, other == first, false)
	}
	const open = `{"reset_password":true,"token":null,"note":"\"password\": 1"}`
	check.Equal(t, "what is no secret", shown("k", "c", open), open)

	s, err := Parse([]byte(carrying("[" + strings.Repeat(`{"pw":1},`, MaxSecrets) + `{"pw":1}]`)))
	check.Must(t, err)
	_, err = s.WithoutSecrets(nil, "c")
	check.Equal(t, "too many secrets are refused", errors.Is(err, ErrInvalidEnvelope), true)
}

// masked is the plain way to do what WithoutSecrets does.
func masked(value any, mask func(any) any) any {
	switch v := value.(type) {
	case string:
		if wholeURL.MatchString(v) {
			return "a URL"
		}
	case []any:
		for i := range v {
			v[i] = masked(v[i], mask)
		}
	case map[string]any:
		for name, member := range v {
			if _, flag := member.(bool); isSecretName(name) && !flag && member != nil {
				v[name] = mask(member)
			} else {
				v[name] = masked(member, mask)
			}
		}
	}
	return value
}

func FuzzWithoutSecrets(f *testing.F) {
	f.Add(`{"a":[{"pass\u0077ord" : "x:\"y\\"},{"b":{"Token":[1,{"pin":2}]}}],"c":"\\","pw":12e3}`)
	f.Add(`["a://b:c@d?pw=\u00e4;e","f://"]`)
	f.Add(`{"pw":1},"Context":{"id":{"secret":-0}},"x":":"`)
	f.Fuzz(func(t *testing.T, params string) {
		sent, err := Parse([]byte(carrying(params)))
		var want, got map[string]any
		if err != nil || json.Unmarshal(sent.Raw, &want) != nil {
			return
		}
		s, err := sent.WithoutSecrets([]byte("k"), "c")
		if errors.Is(err, ErrInvalidEnvelope) {
			return
		}
		check.Must(t, errors.Join(err, json.Unmarshal(s.Raw, &got)))
		masked(want, func(any) any { return true })
		masked(got, func(v any) any {
			text, _ := v.(string)
			return strings.HasPrefix(text, DigestPrefix)
		})
		check.Equal(t, "only the secrets differ", reflect.DeepEqual(got, want), true)

		var rest map[string]jsontext.Value
		check.Must(t, json.Unmarshal(Without(s.Raw, "params"), &rest))
		check.Equal(t, "params is gone, and agent is not", rest["params"] == nil && rest["agent"] != nil, true)
	})
}
