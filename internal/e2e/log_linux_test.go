package e2e

import (
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"reeflexd/ot/modbus/modbustest"
)

// fullPipe takes no further byte until it is read.
func fullPipe(t *testing.T) (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	size, err := unix.FcntlInt(writer.Fd(), unix.F_GETPIPE_SZ, 0)
	must(t, err)
	_, err = writer.Write(make([]byte, size))
	must(t, err)
	return reader, writer
}

// runInto starts the daemon with a file as its standard output and error.
func (g *gateway) runInto(out *os.File) {
	p := &process{t: g.t, cmd: g.command("run", "--log-level", "debug"), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = out, out
	must(g.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // ProcessState has the result.
		close(p.exited)
	}()
	g.t.Cleanup(p.kill)
	g.process = p
}

// startOvenInto is startOven for a daemon whose log tells nothing.
func startOvenInto(t *testing.T, out *os.File) (*gateway, *modbustest.Device) {
	device := modbustest.NewDevice(t)
	g := newGateway(t, modbusDevice("oven", device.Addr(), 1)+tuner+opcuaUnlimited+httpIdentities)
	g.runInto(out)
	eventually(t, "status answers", func() bool {
		_, err := g.try("status")
		return err == nil
	})
	return g, device
}

// overfillLog moves the setpoint to and fro until lines are dropped.
func (g *gateway) overfillLog() {
	m := g.oven()
	for range 100 {
		for i := range uint16(500) {
			m.expect(passed, tempSP, 200+i%2)
		}
		if g.status().LogLinesDropped > 0 {
			return
		}
	}
	g.t.Fatal("no line was dropped")
}

func TestALogThatTakesNothingCostsNoDeviceNoStatusAndNoExit(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) *os.File{
		"a pipe that nobody reads": func(t *testing.T) *os.File {
			_, writer := fullPipe(t)
			return writer
		},
		"a closed pipe": func(t *testing.T) *os.File {
			reader, writer := fullPipe(t)
			must(t, reader.Close())
			return writer
		},
		"a full disk": func(t *testing.T) *os.File {
			full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
			must(t, err)
			t.Cleanup(func() { full.Close() })
			return full
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := open(t)
			g, device := startOvenInto(t, out)
			g.overfillLog()
			m := g.oven()
			beat := func() {
				eventually(t, "a heartbeat passes", func() bool { return m.send(modbustest.WriteRegister(watchdog, 1)) == passed })
			}
			for range 2 {
				beat()
				accepted := device.Accepted()
				device.Disconnect()
				eventually(t, "the device is connected again", func() bool { return device.Accepted() > accepted })
			}
			beat()
			contains(t, g.cli("status"), "lines DROPPED")
			equal(t, "that the metric counts", g.caller("guest").metric("reeflexd_log_lines_dropped_total") > 0, true)
			equal(t, "the status over HTTP", g.caller("guest").get("/v1/status").status, 200)
			g.stop()

			g.put("reeflexd.toml", "=")
			g.runInto(out)
			eventually(t, "a start that fails ends", func() bool {
				select {
				case <-g.exited:
					return true
				default:
					return false
				}
			})
			equal(t, "its exit code", g.cmd.ProcessState.ExitCode(), 1)
		})
	}
}

func TestALogThatIsReadAgainSaysWhatItLostAndGoesOn(t *testing.T) {
	t.Parallel()
	reader, writer := fullPipe(t)
	g, _ := startOvenInto(t, writer)
	g.overfillLog()
	go func() { _, _ = io.Copy(&g.output, reader) }() // It ends with the pipe.
	g.await("lines were dropped from the log")
	g.cli("freeze")
	g.await("kind=freeze")
}
