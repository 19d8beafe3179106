package ot

import "errors"

// ErrRecalled ends a connection on which a write still waits.
var ErrRecalled = errors.New("a write had not reached the device when another gateway could take over")
