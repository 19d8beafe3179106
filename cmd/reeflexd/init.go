package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"reeflexd/internal/config"
	"reeflexd/internal/config/starter"
	"reeflexd/internal/door/view"
	"reeflexd/internal/tomlfile"
)

type initialised struct {
	Config string     `json:"config"`
	Device view.Setup `json:"device"`
}

func (c *cli) initCommand() *cobra.Command {
	var a starter.Answers
	cmd := &cobra.Command{
		Use: "init", Short: "Write a starting configuration, in observe mode", Args: cobra.NoArgs,
		Long: "Init writes ./" + localConfig + ", or the file that --config or $REEFLEXD_CONFIG names, and never over a file.\n" +
			"It connects to nothing. With no flags, the device is the oven of `reeflexd sim`.",
		Example: "  reeflexd init --device oven --upstream 192.0.2.10 --listen 0.0.0.0:502 --client 192.0.2.50",
		RunE: func(*cobra.Command, []string) error {
			path := cmp.Or(c.configPath, os.Getenv("REEFLEXD_CONFIG"), localConfig)
			a.StateDir = cmp.Or(a.StateDir, stateDirFor(path))
			a.Operator = cmp.Or(a.Operator, os.Getenv("SUDO_UID"), strconv.Itoa(os.Getuid()))
			cfg, err := starter.Write(path, a)
			if err != nil {
				return initError(path, err)
			}
			return show(c, initialised{cfg.Path, view.SetupOf(cfg.Devices[a.Device])}, c.printInitialised)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&a.Device, "device", "plc", "the device's `name`")
	flags.StringVar(&a.Upstream, "upstream", "127.0.0.1:5020", "the device's `address`: HOST[:PORT], opc.tcp://HOST:PORT, rtu:///dev/PORT or rtu+tcp://HOST:PORT")
	flags.StringVar(&a.Listen, "listen", "", "the `address` at which clients connect (default: 127.0.0.1:5502, and for OPC UA 127.0.0.1:4840)")
	flags.Var(wholeNumber(&a.Unit, 1), "unit", "the Modbus unit `id`")
	flags.StringVar(&a.Environment, "environment", "production", "`what` the device is: production, staging or dev")
	flags.StringSliceVar(&a.Clients, "client", nil, "the `addresses` or networks of the first client, which is named agent")
	flags.StringVar(&a.Operator, "operator", "", "the `user` who answers holds (default: you, also under sudo)")
	flags.StringVar(&a.Broker, "broker", "", "the MQTT broker's `URL`; it needs --site or --gateway")
	flags.StringVar(&a.Site, "site", "default", "the site's `name`")
	flags.StringVar(&a.Gateway, "gateway", "default", "this box's `name`")
	flags.StringVar(&a.StateDir, "state-dir", "", "the store's `folder` (default: "+config.DefaultStateDir+" for a file under /etc, else state beside the file)")
	return cmd
}

func stateDirFor(configPath string) string {
	if path, _ := filepath.Abs(configPath); strings.HasPrefix(path, "/etc/") {
		return config.DefaultStateDir
	}
	return "state"
}

// flagOfKey has the keys whose flag has another name.
var flagOfKey = map[string]string{"state_dir": "state-dir", "from": "client", "unix_user": "operator", "mqtt": "broker"}

// initError speaks of flags, since the file that a problem points into was never written.
func initError(path string, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return &hinted{fmt.Errorf("%s exists, and was left as it is", path), "edit it, move it away, or name another file with --config"}
	}
	problems, ok := errors.AsType[tomlfile.Problems](err)
	if !ok {
		return err
	}
	p := problems[0]
	key, _, _ := strings.Cut(p.Key[strings.LastIndexByte(p.Key, '.')+1:], "[")
	switch {
	case key == "mqtt":
		p.Hint = "add --site and --gateway"
	case strings.HasPrefix(key, "upstream_"):
		key, p.Message, p.Hint = "upstream", "a device with TLS needs certificates", "give its address without tls://, then edit the file as docs/reference/modbus-tls.md shows"
	}
	return &exit{2, &hinted{fmt.Errorf("--%s: %s", cmp.Or(flagOfKey[key], key), p.Message), p.Hint}}
}

func (c *cli) printInitialised(result initialised) {
	d := result.Device
	c.say(fmt.Sprintf("wrote %s: clients reach %s (%s) at %s", result.Config, d.Name, d.Upstream, d.Listen))
	c.say(d.Name + " is UNPROTECTED: in observe mode every write passes, and is recorded")
	c.say("next: `reeflexd doctor`, then `reeflexd run`; docs/start/commissioning.md leads on to enforcing")
}
