package opcua

import (
	"context"
	"time"

	"reeflexd/ot"
	"reeflexd/ot/opcua/nodeid"
	"reeflexd/ot/opcua/wire"
)

// settleArguments makes a structure unknown, which denies its call, if an argument with limits follows it and it cannot be laid
// out. A server that ends a structure by its type could find another value for that argument inside the body.
func (s *session) settleArguments(x *exchange, method ot.Address, call wire.Call) {
	ctx, cancel := context.WithTimeout(s.ctx, x.patience())
	defer cancel()
	began := time.Now()
	for _, i := range call.Structures {
		if !call.Arguments[i].Known() || !x.conn.gate.LimitsArgumentsAfter(x.conn.Name, method, i) {
			return
		}
		if _, err := s.up.open(ctx, nodeid.ID{}, call.Arguments[i], began); err != nil {
			call.Arguments[i] = ot.UnknownBecause(err)
			return
		}
	}
}
