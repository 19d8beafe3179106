package demo

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
)

// Stay prints commands to try, and then each record, until ctx ends.
func (d *Demo) Stay(ctx context.Context) {
	var agent sync.WaitGroup
	defer agent.Wait()
	agent.Go(func() { d.runAgent(ctx) })
	d.invite()
	d.inviteAgent()
	host, port, _ := net.SplitHostPort(d.gateway.Addr("oven"))
	fmt.Fprintf(d.out, `
The gateway stays up until Ctrl-C. In another terminal, try:

  export REEFLEXD_CONFIG=%[1]s
  %[2]s status
  %[2]s audit tail
  %[2]s budgets
  %[2]s explain oven.temp_sp 95 --client tuner
  mbpoll -1 -0 -a 1 -p %[4]s -r 100 %[3]s        # read the setpoint, in tenths of a degree
  mbpoll -1 -0 -a 1 -p %[4]s -r 100 %[3]s 600    # write 60 degC: held, as the budget is spent
  uawrite -u %[7]s -n 'ns=2;s=Reactor.TempSP' -t double 95    # OPC UA, with asyncua: denied
  %[2]s holds list
  %[2]s holds approve ID                         # then write again
  %[2]s operator --broker tcp://%[5]s --key %[6]s    # or answer with one key
  %[2]s budgets grant tuner physical_writes=20 --for 10m
  %[2]s freeze

`, quoted(d.configPath()), command(), host, port, d.broker.Address, quoted(d.keyPath()), d.reactorURL())
	for {
		select {
		case <-ctx.Done():
			return
		case record := <-d.feed.Records():
			// The agent's records would scroll the commands away.
			if record.Client != agentName {
				fmt.Fprintln(d.out, record.Sentence())
			}
		}
	}
}

func (d *Demo) invite() {
	fmt.Fprintf(d.out, "\nOpen the console, where a simulated agent will ask for your approval:\n\n  %s%s\n\nThe link signs you in once. For another browser, your token is in %s.\n",
		d.gateway.Status().HTTP, d.gateway.Console.Invite(d.token), quoted(d.tokenPath()))
}

// inviteAgent prints the settings that MCP hosts take, and a call to try without one.
func (d *Demo) inviteAgent() {
	fmt.Fprintf(d.out, `
To connect an agent of your own, give its MCP host this server, and ask it to warm the oven by 5 degrees:

  {"mcpServers": {"reeflexd": {"type": "http", "url": "%[1]s", "headers": {"Authorization": "Bearer %[2]s"}}}}

Or call a tool by hand:

  curl -s %[1]s -H 'Authorization: Bearer %[2]s' -H 'Content-Type: application/json' -H 'Accept: application/json, text/event-stream' \
    -d '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read_points","arguments":{"device":"oven","points":["temp_sp"]}}}'
`, d.gateway.Status().HTTP+"/mcp", d.mcpToken)
}

// command is how the user starts this program again.
func command() string {
	if strings.Contains(os.Args[0], "go-build") {
		return "go run ./cmd/reeflexd"
	}
	return quoted(os.Args[0])
}

// quoted makes a path one word for a shell.
func quoted(path string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"
	if strings.Trim(path, plain) == "" {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
