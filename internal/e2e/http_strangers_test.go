package e2e

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"testing"
)

func TestUnfinishedRequestsOnEveryConnectionKeepNoOperatorOut(t *testing.T) {
	t.Parallel()
	const unfinished = " HTTP/1.1\r\nHost: gateway\r\nContent-Length: 100\r\n"
	for name, request := range map[string]string{
		"no token":      "POST /v1/freeze" + unfinished + "\r\n{",
		"a wrong token": "POST /mcp" + unfinished + "Authorization: Bearer guessed\r\n\r\n{",
		"a sign-in":     "POST /console/api/session" + unfinished + "Reeflexd-Console: 1\r\n\r\n{",
		"health":        "GET /healthz" + unfinished + "\r\n{",
		"half a header": "POST /v1/freeze" + unfinished,
		"a client":      "POST /v1/decide" + unfinished + "Authorization: Bearer token-of-other\r\n\r\n{",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := startCapped(t, httpIdentities)
			bot := g.caller("bot")
			// Its answer to "100-continue" shows that the gateway has seen the token of this older request.
			slow := bot.dial("POST /v1/freeze HTTP/1.1\r\nHost: gateway\r\nAuthorization: Bearer token-of-bob\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n")
			answers := bufio.NewReader(slow)
			status := func() int {
				response, err := http.ReadResponse(answers, nil)
				must(t, err)
				defer response.Body.Close()
				return response.StatusCode
			}
			equal(t, "the first answer", status(), http.StatusContinue)
			var first net.Conn
			for i := range 1030 {
				if conn := bot.dial(request); i == 0 {
					first = conn
				}
			}
			g.caller("ann").post("/v1/freeze", "").ok()
			g.signedIn("ann").post("v1/unfreeze", "{}").ok()
			contains(t, exchangeOf(mcpRequest(t, bot.url, "bot", rpc("get_budget", ""))), `"frozen":false`)

			_, err := io.WriteString(slow, "{}")
			must(t, err)
			equal(t, "the answer to the older request", status(), http.StatusOK)
			rest, _ := io.ReadAll(first) // It may have been reset.
			equal(t, "what the oldest of the crowd was sent", string(rest), "")
		})
	}
}
