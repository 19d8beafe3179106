// Package kernel writes to a socket without waiting, and asks the kernel what a socket still holds and since when.
package kernel

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// readNow fails with EAGAIN if nothing has come.
func readNow(fd uintptr, b []byte) (int, error) { return transferNow(unix.SYS_RECVFROM, fd, b, 0) }

// writeNow fails with EAGAIN if there is no room.
func writeNow(fd uintptr, b []byte) (int, error) {
	return transferNow(unix.SYS_SENDTO, fd, b, unix.MSG_NOSIGNAL)
}

// sinceLastByte is how long ago a socket last received data. It is known only if all of that has been read.
func sinceLastByte(fd uintptr) (age time.Duration, known bool) {
	info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return 0, false
	}
	unread, err := unix.IoctlGetInt(int(fd), unix.SIOCINQ)
	// A sandbox that only imitates Linux leaves the age at 0, and counts no bytes.
	return time.Duration(info.Last_data_recv) * time.Millisecond, err == nil && unread == 0 && info.Bytes_received > 0
}

// transferNow cannot block, so it does not tell the scheduler of the call:
// that would wake the runtime's monitor thread for every frame.
func transferNow(call, fd uintptr, b []byte, flags uintptr) (int, error) {
	n, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), flags|unix.MSG_DONTWAIT, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// unacknowledged counts the bytes written that the peer's TCP has not confirmed, or that a serial port has not sent.
func unacknowledged(fd uintptr) (int, error) { return unix.IoctlGetInt(int(fd), unix.SIOCOUTQ) }

// limitRetransmission ends a connection whose bytes stay unconfirmed, which keepalive does not. 0 is the system's own limit.
func limitRetransmission(fd uintptr, limit time.Duration) error {
	return unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(limit.Milliseconds()))
}
