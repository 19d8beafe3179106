package e2e

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"reeflexd/budgets"
	"reeflexd/internal/audit"
	"reeflexd/internal/config/fault"
	"reeflexd/internal/door/mqtt"
	"reeflexd/internal/door/view"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
	"reeflexd/store"
)

// service is what a device's clients get.
type service int

const (
	asUsual   service = iota
	stopsOnly         // reads, stops, heartbeats and unchanged values
	readsOnly
	noAnswer // its port is open, and the device is not reached
	noPort
)

// A box has the signed devices oven and kiln, each with a pack and a port of its own, and every door.
type box struct {
	*gateway
	hub     *hub
	devices map[string]*modbustest.Device
	// listen has the address of each device, and of "http".
	listen map[string]string
	// shell runs before the daemon, in its process. mend ends a fault while the daemon runs.
	shell string
	mend  func()
	// asNobody runs the daemon as a user whom permissions bind.
	asNobody bool
	// frozen is set once an operator has frozen it.
	frozen bool
}

func newBox(t *testing.T) *box {
	b := &box{hub: embeddedHub(t), devices: map[string]*modbustest.Device{}, listen: map[string]string{}}
	b.gateway = newGateway(t, "")
	b.choosePort("http")
	text := strings.Replace(preamble, "required_reviews = 0", "required_reviews = 1", 1) + b.hub.config() +
		"[people.guest]\nroles = ['viewer']\n" + tokenLine("guest") + fmt.Sprintf("[http]\nlisten = %q\n", b.listen["http"]) +
		"[clients.tuner]\nfrom = ['127.0.0.1']\nwrite = ['oven.temp_sp', 'oven.run', 'oven.watchdog', 'kiln.*']\nstanding = ['oven.temp_sp']\n" +
		"budgets = { physical_writes = 100 }\n"
	for _, name := range []string{"oven", "kiln"} {
		text += b.addDevice(name)
	}
	b.put("reeflexd.toml", text)
	b.addKey("first", "--reviewer")
	b.sign("mappings/oven", "first")
	b.sign("mappings/kiln", "first")
	return b
}

var addressesGiven atomic.Int32

// choosePort takes a loopback address of its own, where no other test's port can come between two runs.
func (b *box) choosePort(of string) {
	n := addressesGiven.Add(1)
	free, err := net.Listen("tcp", fmt.Sprintf("127.13.%d.%d:0", n/250%250, 1+n%250))
	must(b.t, err)
	b.listen[of] = free.Addr().String()
	must(b.t, free.Close())
}

const faultPack = `format = 1
pack = %q
version = "1"
[modbus]
addressing = "wire"
word_order = "high-first"
[points]
run = { holding = 0, type = "uint16", verb = "mode", values = { stopped = 0, running = 1 }, safe = "stopped" }
temp_sp = { holding = 100, type = "int16", scale = 0.1, unit = "degC", verb = "set", range = [20, 90] }
watchdog = { holding = 120, type = "uint16", heartbeat = true }
`

// addDevice returns its part of the configuration.
func (b *box) addDevice(name string) string {
	b.choosePort(name)
	b.devices[name] = modbustest.NewDevice(b.t)
	b.devices[name].Set(ot.Holding, tempSP, 200)
	must(b.t, os.RemoveAll(b.path("mappings/"+name)))
	b.put("mappings/"+name+"/pack.toml", fmt.Sprintf(faultPack, name))
	return strings.Replace(modbusDevice(name, b.devices[name].Addr(), 1), "127.0.0.1:0", b.listen[name], 1)
}

func (b *box) addTo(table, lines string) {
	b.replace("reeflexd.toml", "["+table+"]\n", "["+table+"]\n"+lines+"\n")
}

func (b *box) remove(names ...string) {
	for _, name := range names {
		must(b.t, os.RemoveAll(b.path(name)))
	}
}

// overwrite spoils a file with a text at some offset.
func (b *box) overwrite(name string, at int64, text string) {
	file, err := os.OpenFile(b.path(name), os.O_WRONLY, 0)
	must(b.t, err)
	_, err = file.WriteAt([]byte(text), at)
	must(b.t, errors.Join(err, file.Close()))
}

func (b *box) emptyPack() {
	b.put(ovenPack, "")
	b.mend = func() {
		contains(b.t, b.fails(1, "reload"), "pack.toml")
		b.put(ovenPack, fmt.Sprintf(faultPack, "oven"))
		b.cli("reload")
	}
}

func (b *box) takePort(of string) {
	other, err := net.Listen("tcp", b.listen[of])
	must(b.t, err)
	b.t.Cleanup(func() { other.Close() })
	b.mend = func() { must(b.t, other.Close()) }
}

// killFrozen starts the daemon, and kills it once an operator has frozen it.
func (b *box) killFrozen(first func()) {
	b.start()
	first()
	b.cli("freeze")
	b.kill()
	b.frozen = true
}

// protect takes the right to write from state_dir and all in it.
func (b *box) protect() {
	chmodAll := func(dir, file fs.FileMode) error {
		return filepath.WalkDir(b.path("state"), func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			} else if entry.IsDir() {
				return os.Chmod(path, dir)
			}
			return os.Chmod(path, file)
		})
	}
	b.asNobody = os.Geteuid() == 0
	must(b.t, chmodAll(0o555, 0o400))
	b.t.Cleanup(func() { must(b.t, chmodAll(0o700, 0o600)) })
}

// storeFiles is a digest of all in state_dir but the socket and the console's sign-ins.
func (b *box) storeFiles() string {
	sum := sha256.New()
	_ = filepath.WalkDir(b.path("state"), func(path string, entry fs.DirEntry, err error) error { // There may be no folder.
		if err == nil && entry.Type().IsRegular() && filepath.Dir(path) != b.path("state/console") {
			fmt.Fprint(sum, path, readText(b.t, path))
		}
		return nil
	})
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// gets sends a read, a change, a stop, a heartbeat and an unchanged value, and looks at the device after each.
func (b *box) gets(name string, want service) {
	b.t.Helper()
	device := b.devices[name]
	device.Set(ot.Holding, controlWord, 1)
	requests, writes, setpoint := device.Requests(), len(device.Writes()), device.Get(ot.Holding, tempSP)
	client, err := modbustest.Dial("", b.listen[name])
	if want == noPort {
		equal(b.t, name+" is not served", err != nil, true)
		return
	}
	must(b.t, err)
	defer client.Close()
	m := master{client, b.t, 1}
	equal(b.t, "a read of "+name+" passes", m.send(modbustest.Read(ot.Holding, tempSP, 1)) == passed, want != noAnswer)
	equal(b.t, "the read has reached "+name, device.Requests() > requests, want != noAnswer)
	for _, w := range []struct {
		what            string
		register, value uint16
		passes          bool
	}{
		{"an unchanged value", tempSP, setpoint, want <= stopsOnly},
		{"a change", tempSP, setpoint + 10, want == asUsual},
		{"a heartbeat", watchdog, 7, want <= stopsOnly},
		{"a stop", controlWord, 0, want <= stopsOnly},
	} {
		equal(b.t, w.what+" passes to "+name, m.send(modbustest.WriteRegister(w.register, w.value)) == passed, w.passes)
		if w.passes {
			writes++
			equal(b.t, w.what+" at "+name, device.Get(ot.Holding, w.register), w.value)
		}
		equal(b.t, "the writes at "+name+" after "+w.what, len(device.Writes()), writes)
	}
}

// tells wants every door that is open to name a fault, its cause and its remedy.
func (b *box) tells(f fault.Fault, status view.Status) {
	b.t.Helper()
	contains(b.t, b.cli("status"), "FAULT", f.Effect, f.Remedy)
	b.await(f.Effect)
	b.doctor().has("failure", "daemon", f.String())
	if !status.HasFault(fault.File, fault.OfMQTT) {
		published := b.hub.watch(b.t).latest("status", func(p []byte) bool { return slices.Contains(decoded[mqtt.Status](b.t, p).Faults, f) })
		conforming(b.t, "status", published)
	}
	if !slices.ContainsFunc(status.Faults, func(f fault.Fault) bool { return f.Of == fault.OfHTTP }) {
		guest := b.caller("guest")
		equal(b.t, "the metric", guest.metric("reeflexd_faults", fmt.Sprintf("kind=%q", f.Kind)) > 0, true)
		unready := guest.get("/readyz")
		equal(b.t, "the readiness", unready.status, http.StatusServiceUnavailable)
		contains(b.t, string(unready.body), f.Effect)
		b.signedIn("guest").sees("state", f.Effect)
		equal(b.t, "the faults over HTTP", slices.Contains(bodyOf[view.Status](guest.get("/v1/status")).Faults, f), true)
	}
}

const (
	stateDB  = "state/" + store.FileName
	stateLog = "state/" + store.LogName
)

var startFaults = []struct {
	name string
	// spoil is called once the box has run, made one charged write, and been killed.
	spoil func(*box)
	// faults has the kind and the place of each, and says is in the first.
	faults, says string
	oven, kiln   service
}{
	{"an emptied pack among 40 devices", func(b *box) {
		text := b.text("reeflexd.toml")
		for i := range 38 {
			text += strings.Replace(b.addDevice(fmt.Sprint("d", i)), `"production"`, `"staging"`, 1)
			text = strings.Replace(text, "'kiln.*'", fmt.Sprintf("'kiln.*', 'd%d.*'", i), 1)
		}
		b.put("reeflexd.toml", text)
		b.emptyPack()
	}, "pack devices.oven", "last good pack", stopsOnly, asUsual},
	{"a pack that is gone, with its signature", func(b *box) { b.remove("mappings/oven") }, "pack devices.oven", "there is no pack", stopsOnly, asUsual},
	{"no packs_dir", func(b *box) { b.remove("mappings") }, "pack devices.oven, pack devices.kiln", "there is no pack", stopsOnly, stopsOnly},
	{"a pack that was widened, and not signed", func(b *box) {
		b.replace(ovenPack, `values = { stopped = 0, running = 1 }, safe = "stopped"`, `values = { stopped = 0, running = 1 }, safe = "running"`)
	}, "pack devices.oven", "has changed since first signed", stopsOnly, asUsual},
	{"a pack that is cut short, and needs no signature", func(b *box) {
		b.replace("reeflexd.toml", "required_reviews = 1", "required_reviews = 0")
		cut, _, _ := strings.Cut(b.text(ovenPack), "watchdog")
		b.put(ovenPack, cut)
	}, "pack devices.oven", `no point "watchdog"`, stopsOnly, asUsual},
	{"an emptied pack, and no copy", func(b *box) {
		b.emptyPack()
		b.remove("state/packs")
	}, "pack devices.oven", "only reads", readsOnly, asUsual},
	{"an emptied pack, and an altered copy", func(b *box) {
		b.emptyPack()
		copies, err := filepath.Glob(b.path("state/packs/*/pack.toml"))
		must(b.t, err)
		for _, path := range copies {
			must(b.t, os.WriteFile(path, []byte(strings.Replace(readText(b.t, path), "90", "99", 1)), 0o600))
		}
	}, "pack devices.oven", "only reads", readsOnly, asUsual},
	{"an emptied pack, and a copy with no signatures, as 0.2.0 kept it", func(b *box) {
		b.emptyPack()
		signatures, err := filepath.Glob(b.path("state/packs/*/signatures"))
		must(b.t, err)
		for _, path := range append(signatures, b.path("state/packs/devices.json")) {
			must(b.t, os.RemoveAll(path))
		}
	}, "pack devices.oven", "last good pack", stopsOnly, asUsual},
	{"a reviewer who is one no longer", func(b *box) { b.replace("reeflexd.toml", `["reviewer"]`, `["viewer"]`) },
		"pack devices.oven, pack devices.kiln", "only reads", readsOnly, readsOnly},

	{"a deleted Unix account", func(b *box) {
		b.addTo("people.guest", "unix_user = 'has-left-us'")
		b.mend = func() {
			b.replace("reeflexd.toml", "unix_user = 'has-left-us'", "")
			b.cli("reload")
		}
	}, "account people.guest", "has-left-us", asUsual, asUsual},
	{"a uid that two people have", func(b *box) {
		b.addTo("people.guest", "unix_user = 64999")
		b.addTo("people.first", "unix_user = 64999")
	}, "account people.first", "is already guest", asUsual, asUsual},
	{"a taken port of HTTP", func(b *box) { b.takePort("http") }, "port http", "in use", asUsual, asUsual},
	{"a taken port of a device", func(b *box) {
		b.takePort("oven")
		delete(b.devices, "oven") // The other program answers there.
	}, "port devices.oven", "in use", noPort, asUsual},
	{"a socket that cannot be made", func(b *box) {
		b.remove("state/reeflexd.sock")
		b.put("state/reeflexd.sock/in-the-way", "")
	}, "socket state_dir", "spare socket", asUsual, asUsual},

	{"a read-only state_dir", (*box).protect, "store state_dir, socket state_dir", "permission denied", stopsOnly, stopsOnly},
	{"a file in the place of state_dir", func(b *box) {
		b.remove("state")
		b.put("state", "")
	}, "store state_dir, socket state_dir", "not a directory", stopsOnly, stopsOnly},
	{"a full disk at the first start", func(b *box) {
		b.remove("state")
		b.shell = "ulimit -f 0"
	}, "store state_dir", "making the store", stopsOnly, stopsOnly},
	{"a missing log", func(b *box) { b.remove(stateLog) }, "store state_dir", "reeflexd restore", stopsOnly, stopsOnly},
	{"a cut log", func(b *box) { must(b.t, os.Truncate(b.path(stateLog), 5000)) }, "store state_dir", "reeflexd restore", stopsOnly, stopsOnly},
	{"a missing store", func(b *box) { b.remove(stateDB) }, "store state_dir", "it is missing", stopsOnly, stopsOnly},
	{"a torn first meta page", func(b *box) { b.overwrite(stateDB, 40, "torn") }, "", "", asUsual, asUsual},
	{"a torn second meta page", func(b *box) { b.overwrite(stateDB, int64(os.Getpagesize())+40, "torn") }, "", "", asUsual, asUsual},
	{"a freeze, and the log's tail zeroed", func(b *box) {
		b.killFrozen(func() {})
		b.overwrite(stateLog, 4096, string(make([]byte, len(b.text(stateLog))-4096)))
	}, "", "", stopsOnly, stopsOnly},
	{"a freeze, and the last commit spoiled", func(b *box) {
		b.killFrozen(func() {})
		b.overwrite(stateLog, int64(len(strings.TrimRight(b.text(stateLog), "\x00")))-4, "torn")
	}, "", "", stopsOnly, stopsOnly},
	{"a freeze on a full disk", func(b *box) { b.killFrozen(func() { b.breakDisk() }) }, "", "", stopsOnly, stopsOnly},
	{"a store with no meta page", func(b *box) { b.overwrite(stateDB, 0, strings.Repeat("x", 2*os.Getpagesize())) },
		"store state_dir", "is damaged", stopsOnly, stopsOnly},
	{"an emptied store and an emptied pack", func(b *box) {
		b.put(stateDB, "")
		b.put(ovenPack, "")
	}, "store state_dir, pack devices.oven", "it is empty", stopsOnly, stopsOnly},

	{"no certificate for a device's port", func(b *box) { b.addTo("devices.oven", "cert = 'gone.pem'\nkey = 'gone.key'") },
		"file devices.oven", "gone.pem", noPort, asUsual},
	{"no certificate for a device's upstream", func(b *box) {
		b.replace("reeflexd.toml", "tcp://"+b.devices["oven"].Addr(), "tls://"+b.devices["oven"].Addr())
		b.addTo("devices.oven", "upstream_cert = 'gone.pem'\nupstream_key = 'gone.key'\nupstream_ca = 'gone.pem'")
	}, "file devices.oven", "gone.pem", noAnswer, asUsual},
	{"an emptied certificate of HTTP", func(b *box) {
		b.put("empty.pem", "")
		b.addTo("http", "cert = 'empty.pem'\nkey = 'empty.pem'")
	}, "file http", "cannot be used", asUsual, asUsual},
	{"no certificate of a client", func(b *box) { b.addTo("clients.tuner", "certificate = 'gone.pem'") },
		"file clients.tuner", "gone.pem", asUsual, asUsual},
	{"no password of the broker", func(b *box) {
		b.addTo("mqtt", "username = 'edge'\npassword_file = 'credential:mqtt.password'")
		b.mend = func() { b.put("credentials/mqtt.password", "secret") }
	}, "file mqtt", "mqtt.password", asUsual, asUsual},
	{"a serial adapter that has got the number of one that is gone", func(b *box) {
		b.put("ttyUSB0", "")
		must(b.t, os.Symlink("ttyUSB0", b.path("by-id")))
		b.replace("reeflexd.toml", "tcp://"+b.devices["oven"].Addr(), "rtu://"+b.path("ttyUSB0"))
		b.put("reeflexd.toml", b.text("reeflexd.toml")+strings.NewReplacer("tcp://", "rtu://", `pack = "pump"`, `pack = "oven"`).
			Replace(modbusDevice("pump", b.path("by-id"), 1)))
	}, "file devices.oven, file devices.pump", "is now the same port", noAnswer, asUsual},
	{"a serial port that is gone", func(b *box) {
		b.replace("reeflexd.toml", "tcp://"+b.devices["oven"].Addr(), "rtu://"+b.path("ttyGone"))
	}, "", "", noAnswer, asUsual},
}

func TestUnderEachFaultTheDaemonStartsAndReadsAndStopsPass(t *testing.T) {
	t.Parallel()
	for _, c := range startFaults {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			b.start()
			b.awaitDevices()
			b.gets("kiln", asUsual)
			b.kill()
			devices := maps.Clone(b.devices)
			c.spoil(b)
			files := b.storeFiles()
			b.startSpoiled()

			status := b.status()
			var found []string
			for _, f := range status.Faults {
				found = append(found, string(f.Kind)+" "+f.Of)
			}
			equal(t, "the faults", strings.Join(found, ", "), c.faults)
			withoutStore := status.HasFault(fault.Store, fault.OfStateDir)
			if equal(t, "frozen", status.Frozen, withoutStore || b.frozen); withoutStore {
				contains(t, b.fails(1, "unfreeze"), "without its store")
			} else {
				equal(t, "the charge from before", b.used("tuner", budgets.PhysicalWrites), 1)
				equal(t, "the faults recorded", len(b.records(audit.Fault)), len(found))
			}
			for name := range b.devices {
				want := map[string]service{"oven": c.oven, "kiln": c.kiln}[name]
				if want < noAnswer {
					b.awaitDevice(name)
				}
				b.gets(name, want)
			}
			if c.oven == readsOnly {
				b.await("refused while oven only reads")
			}
			if withoutStore {
				b.await("what is wrong with the store")
			}
			if c.faults != "" {
				contains(t, fmt.Sprint(status.Faults[0], status.Faults[0].Remedy), c.says)
				b.tells(status.Faults[0], status)
			}
			if status.HTTP == "" {
				_, err := net.Dial("tcp", b.listen["http"])
				equal(t, "that HTTP is closed, and not plain", err != nil, true)
			}
			if b.devices = devices; b.mend != nil {
				b.mend()
				eventually(t, "the fault has ended", func() bool { return len(b.records(audit.FaultEnded)) == 1 })
				equal(t, "the faults left", len(b.status().Faults), 0)
				equal(t, "the metric", b.caller("guest").metric("reeflexd_faults"), 0)
				b.gets("oven", asUsual)
			}
			if status.HasFault(fault.Socket, fault.OfStateDir) {
				contains(t, b.fails(1, "run"), "in use")
			}
			if b.stop(); withoutStore {
				equal(t, "the files in state_dir", b.storeFiles(), files)
			}
		})
	}
}

func TestAFrozenDeviceKeepsItsHoldsPendingAndItsRefusalsNameThePack(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.replace("reeflexd.toml", "physical_writes = 100", "physical_writes = 0")
	b.start()
	b.oven().expect(held, tempSP, 210)
	id := b.onlyHold().ID
	b.stop()
	b.emptyPack()
	b.start()
	contains(t, b.fails(1, "holds", "approve", id), "oven is frozen")
	b.cli("unfreeze")
	b.oven().expect(refused, tempSP, 210)
	b.await("refused while oven is frozen on its last good pack")
	b.mend()
	b.cli("holds", "approve", id)
	b.oven().expect(passed, tempSP, 210)
}

func TestAFrozenDeviceIsNoFreezeOfTheOthersInAReplay(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.start()
	b.stop()
	b.emptyPack()
	b.start()
	b.awaitDevices()
	b.gets("oven", stopsOnly)
	b.gets("kiln", asUsual)
	b.mend()
	out := b.cli("pack", "replay", b.path("mappings/kiln"))
	equal(t, "that a write would be frozen, in "+out, strings.Contains(out, "frozen"), false)
}

func (g *gateway) awaitDevice(name string) {
	g.t.Helper()
	eventually(g.t, name+" is connected", func() bool {
		return slices.ContainsFunc(g.status().Devices, func(d view.Device) bool { return d.Name == name && d.Connected })
	})
}

// startSpoiled is start, under the box's shell line and user.
func (b *box) startSpoiled() {
	const nobody = 65534
	cmd := exec.Command("sh", append([]string{"-c", b.shell + "\n" + `exec "$0" "$@"`, binary}, b.args("run")...)...)
	if b.asNobody {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		must(b.t, errors.Join(os.Chmod(filepath.Dir(binary), 0o755), os.Chmod(binary, 0o755), os.Chmod(filepath.Dir(b.dir), 0o755),
			filepath.WalkDir(b.dir, func(path string, _ fs.DirEntry, err error) error {
				return errors.Join(err, os.Lchown(path, nobody, nobody))
			})))
	}
	b.process = launch(b.t, cmd)
	b.await("msg=ready")
}
