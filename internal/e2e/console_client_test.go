package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// A visitor asks what the console's page asks, with a browser's cookies.
type visitor struct {
	t      testing.TB
	url    string
	client *http.Client
}

type consoleReply struct {
	reply
	header http.Header
}

func (g *gateway) visitor() visitor {
	jar, err := cookiejar.New(nil)
	must(g.t, err)
	transport := &http.Transport{}
	g.t.Cleanup(transport.CloseIdleConnections)
	return visitor{g.t, g.status().HTTP + "/console/", &http.Client{Jar: jar, Transport: transport, Timeout: patience}}
}

func (g *gateway) signedIn(name string) visitor {
	v := g.visitor()
	v.signIn(name).ok()
	return v
}

func (v visitor) signIn(name string) consoleReply {
	return v.post("session", `{"token":"token-of-`+name+`"}`)
}

// fetch takes further headers as pairs of name and value.
func (v visitor) fetch(method, path, body string, headers ...string) consoleReply {
	v.t.Helper()
	request, err := http.NewRequest(method, v.url+path, strings.NewReader(body))
	must(v.t, err)
	request.Header.Set("Reeflexd-Console", "1")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := v.client.Do(request)
	must(v.t, err)
	defer response.Body.Close()
	r := consoleReply{reply{t: v.t, status: response.StatusCode}, response.Header}
	r.body, err = io.ReadAll(response.Body)
	must(v.t, err)
	return r
}

func (v visitor) ask(method, path, body string, headers ...string) consoleReply {
	v.t.Helper()
	r := v.fetch(method, "api/"+path, body, headers...)
	must(v.t, json.Unmarshal(r.body, &r.reply))
	return r
}

func (v visitor) get(path string) consoleReply { v.t.Helper(); return v.ask(http.MethodGet, path, "") }

func (v visitor) post(path, body string) consoleReply {
	v.t.Helper()
	return v.ask(http.MethodPost, path, body)
}

// stall asks for a route again and again on some connections, and reads nothing.
func (v visitor) stall(path string, connections, copies int) []net.Conn {
	at, err := url.Parse(v.url)
	must(v.t, err)
	request := fmt.Sprintf("GET /console/api/%s HTTP/1.1\r\nHost: %s\r\nReeflexd-Console: 1\r\nCookie: %s\r\n\r\n", path, at.Host, v.client.Jar.Cookies(at)[0])
	return unread(v.t, at.Host, request, connections, copies)
}

// sees waits until a route's answer has a text, and returns that answer.
func (v visitor) sees(path, text string) (body string) {
	v.t.Helper()
	eventually(v.t, path+" has "+text, func() bool {
		body = string(v.get(path).ok().body)
		return strings.Contains(body, text)
	})
	return body
}

type consolePage struct {
	Items []struct {
		Number int    `json:"number"`
		Point  string `json:"point"`
	} `json:"items"`
	Next int `json:"next"`
}

func (v visitor) page(path string) consolePage { return bodyOf[consolePage](v.get(path).reply) }
