package decide

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	// wholeURL has no space, so that no part of a command or a sentence is hidden from whoever approves it.
	wholeURL = regexp.MustCompile(`^[A-Za-z][\w+.:-]*://\S*$`)
	// urlPassword and urlParameter end in their value.
	urlPassword  = regexp.MustCompile(`^[^/]*//[^/?#:]*:([^/?#]+)@`)
	urlParameter = regexp.MustCompile(`[?&;#]([\w.-]+)=([^&;#]+)`)
)

// withoutURLSecrets replaces, in each string of valid JSON that is a URL, the password and each parameter that is named as a secret.
// It returns nil if there is none.
func withoutURLSecrets(text []byte, replace func(secret string) string) (out []byte) {
	if !bytes.Contains(text, []byte("://")) && bytes.IndexByte(text, '\\') < 0 {
		return nil
	}
	copied := 0
	for at := 0; at < len(text); at++ {
		if text[at] != '"' {
			continue
		}
		start := at
		at = endOfString(text, at)
		if url := unquote(text[start : at+1]); bytes.Contains(url, []byte("://")) && wholeURL.Match(url) {
			if cleared := clearURL(string(url), replace); cleared != string(url) {
				out, _ = jsontext.AppendQuote(append(out, text[copied:start]...), cleared) // Parse has checked its UTF-8.
				copied = at + 1
			}
		}
	}
	if out == nil {
		return nil
	}
	return append(out, text[copied:]...)
}

func clearURL(url string, replace func(secret string) string) string {
	var out strings.Builder
	if at := urlPassword.FindStringSubmatchIndex(url); at != nil {
		out.WriteString(url[:at[2]] + replace(url[at[2]:at[3]]))
		url = url[at[3]:]
	}
	copied := 0
	for _, at := range urlParameter.FindAllStringSubmatchIndex(url, -1) {
		if isSecretName(url[at[2]:at[3]]) {
			out.WriteString(url[copied:at[4]] + replace(url[at[4]:at[5]]))
			copied = at[5]
		}
	}
	return out.String() + url[copied:]
}
