package modbus

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	mt "reeflexd/ot/modbus/modbustest"
)

func init() { masters["serial"] = masterOnTerminal }

// plugIn makes a link lead to a new pseudo-terminal, and returns the far end of that.
func plugIn(t *testing.T, link string) *os.File {
	t.Helper()
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	far := os.NewFile(uintptr(fd), "terminal")
	t.Cleanup(func() { far.Close() })
	n, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		err = os.Symlink(fmt.Sprintf("/dev/pts/%d", n), link)
	}
	if err != nil {
		t.Fatal(err)
	}
	return far
}

func (s *setup) listenOn(link string, report func(error)) {
	s.Listen, s.ListenRTU, s.ListenSerial, s.ReportPort = link, true, &Serial{19200, NoParity, 2}, report
}

func masterOnTerminal(t *testing.T, change func(*setup)) rtuMaster {
	link := filepath.Join(t.TempDir(), "port")
	far := plugIn(t, link)
	return rtuMaster{newRig(t, func(s *setup) {
		s.listenOn(link, func(error) {})
		change(s)
	}), far}
}

func TestTheEchoOfAReplyIsNotWrittenAgainButARepeatIs(t *testing.T) {
	t.Parallel()
	write := mt.WriteRegister(1, 2)
	for name, echoes := range map[string]bool{"an adapter that hears itself": true, "one that does not": false} {
		t.Run(name, func(t *testing.T) {
			m := masterOnTerminal(t, asItIs)
			for _, turn := range [][2][]byte{{read(0), holds(0)}, {write, write}, {write, write}} {
				m.say(rtu(1, turn[0]))
				if m.hears(rtu(1, turn[1])); echoes {
					m.say([]byte{0}, rtu(1, turn[1]))
				}
			}
			m.hearsNothing()
			m.expectWrites(write, write)
		})
	}
}

func TestBeforeAnAdapterIsKnownOnlyAPromptCopyOfAReplyIsItsEcho(t *testing.T) {
	t.Parallel()
	frame, sent := rtu(1, mt.WriteRegister(1, 2)), time.Unix(0, 0)
	for after, want := range map[time.Duration]int{recovery / 2: len(frame), 2 * recovery: 0} {
		var e ownEcho
		e.send(frame, sent.Add(recovery))
		e.hear(sent.Add(after))
		if size, _ := e.in(frame); size != want {
			t.Errorf("after %s, %d bytes are the echo", after, size)
		}
	}
}

func TestAListenersPortIsOpenedWhenItAppearsAndAgainAfterItWasGone(t *testing.T) {
	t.Parallel()
	link := filepath.Join(t.TempDir(), "port")
	var open atomic.Bool
	r := newRig(t, func(s *setup) { s.listenOn(link, func(err error) { open.Store(err == nil) }) })
	for range 2 {
		r.await("the port is missed", func() bool { return !open.Load() })
		far := plugIn(t, link)
		r.await("the port is open", open.Load)
		m := rtuMaster{r, far}
		m.say(rtu(1, read(0)))
		m.hears(rtu(1, holds(0)))
		r.must(os.Remove(link))
		r.must(far.Close())
	}
}

func TestAMasterThatIsNotKnownIsRecordedAndServedOnceItIs(t *testing.T) {
	t.Parallel()
	m := masterOnTerminal(t, asItIs)
	m.gate.banned.Store(new("plc"))
	m.say(rtu(1, mt.WriteRegister(1, 2)))
	m.expectRefusal(0, "reeflexd.ot/unknown_client")
	m.hearsNothing()
	m.gate.banned.Store(nil)
	m.say(rtu(1, read(1)))
	m.hears(rtu(1, holds(0)))
}
