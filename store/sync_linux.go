package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncData leaves out the time of change, for which fsync would wait on the file system's journal.
func syncData(file *os.File) error { return unix.Fdatasync(int(file.Fd())) }
