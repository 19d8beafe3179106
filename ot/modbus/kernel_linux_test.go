package modbus

import (
	"errors"
	"io"
	"net"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"reeflexd/ot"
	mt "reeflexd/ot/modbus/modbustest"
)

func (r *rig) control(conn syscall.Conn, do func(fd int) error) {
	raw, err := conn.SyscallConn()
	r.must(err)
	r.must(raw.Control(func(fd uintptr) { err = do(int(fd)) }))
	r.must(err)
}

func TestAWriteLostInAnOutageDoesNotLandWhenTheNetworkReturns(t *testing.T) {
	t.Parallel()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	r := newRig(t, func(s *setup) { s.Upstream, s.Timeout = l.Addr().String(), time.Second })
	accepted, err := l.Accept()
	r.must(err)
	defer accepted.Close()
	device := accepted.(*net.TCPConn)

	// Asking for a TTL that no packet has is a pulled cable, and unlike a socket filter needs no privilege.
	demandTTL := func(ttl int) {
		r.control(device, func(fd int) error { return unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_MINTTL, ttl) })
	}
	demandTTL(255)
	r.expect(r.client(), mt.WriteRegister(1, 1), noResponse)
	r.expectSend(0, ot.Unanswered, ot.ErrSilent)
	demandTTL(0)

	// A byte from the device finds out whether the other end is still there.
	_, err = device.Write([]byte{0})
	r.must(errors.Join(err, device.SetReadDeadline(time.Now().Add(long))))
	if n, err := io.ReadAtLeast(device, make([]byte, 12), 1); n > 0 || !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the device read %d bytes, %v", n, err)
	}
}

func TestTheKernelIsToldToWatchForADeadDevice(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	w, _, err := dialMBAP(t.Context(), Device{Upstream: r.plc.Addr()}, nil, defaultPatience)
	r.must(err)
	defer w.Close()
	for option, want := range map[[2]int]int{
		{unix.SOL_SOCKET, unix.SO_KEEPALIVE}:      1,
		{unix.IPPROTO_TCP, unix.TCP_KEEPIDLE}:     5,
		{unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT}: 10000,
	} {
		r.control(w.(*tcpWire), func(fd int) error {
			got, err := unix.GetsockoptInt(fd, option[0], option[1])
			if got != want {
				t.Errorf("option %v is %d, want %d", option, got, want)
			}
			return err
		})
	}
}

func TestTheKernelRetriesAWriteOnlyForItsDevicesTimeout(t *testing.T) {
	t.Parallel()
	for rtu, plc := range map[bool]*mt.Device{false: mt.NewDevice(t), true: mt.NewRTUDevice(t)} {
		r := newRig(t, nil)
		d := &device{Device: Device{Upstream: plc.Addr(), RTU: rtu, UpstreamUnit: 1, Timeout: 700 * time.Millisecond}}
		w, _, err := dialerFor(d.Device, &bus{pause: minPause}, defaultPatience)(t.Context(), nil)
		r.must(err)
		t.Cleanup(func() { w.Close() })
		conn, direct := w.(syscall.Conn)
		if !direct {
			conn = w.(*rtuWire).port
		}
		send := func(x *exchange, want int) {
			w.put(x)
			r.must(w.flush())
			r.control(conn, func(fd int) error {
				got, err := unix.GetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT)
				if got != want {
					t.Errorf("RTU %v: the limit after % X is %d ms, want %d", rtu, x.pdu, got, want)
				}
				return err
			})
			r.await("the device has confirmed it", func() bool { return w.delivered(x) })
		}
		send(&exchange{device: d, pdu: mt.WriteRegister(1, 1), claim: func() error { return nil }}, 700)
		send(&exchange{device: d, pdu: []byte{3, 0, 1, 0, 1}}, 10000)
	}
}
