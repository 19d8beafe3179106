package gate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"reeflexd/decide/holds"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/state"
	"reeflexd/store"
)

// Why a person's action is refused.
var (
	ErrNotOperator   = errors.New("only an operator may do this")
	ErrOwnHold       = errors.New("nobody may answer their own request")
	ErrNoHold        = errors.New("there is no such hold")
	ErrNotResolvable = errors.New("the hold can no longer be answered")
	ErrInvalid       = errors.New("the request is not valid")
	// ErrCannotRecord refuses an action that must not happen unrecorded.
	ErrCannotRecord = errors.New("the disk cannot record")
	// ErrNotSaved marks an action that is in force, but would not yet survive a restart.
	ErrNotSaved = errors.New("it is in force, but not yet on disk")
)

// MaxReason is the most characters in a reason that a person gives.
const MaxReason = 1000

// InForce reports whether an action that ended with some error was carried out.
func InForce(err error) bool { return err == nil || errors.Is(err, ErrNotSaved) }

// Act is who does something, and why. The door has proved who the person is.
type Act struct {
	Person string
	Reason string
	// Seen is the ID of the freeze that the person was shown, if they name one.
	Seen string
}

func (a Act) answer(person *config.Person, e *state.Entry) holds.Answer {
	return holds.Answer{By: person.Principal(), At: e.Now.Wall, Reason: a.Reason}
}

// operatorPatience is how long a person's action waits for the disk.
const operatorPatience = 3 * time.Second

// CheckDisk returns why nothing can be recorded, or nil. It is asked before an action that lets more through.
func (g *Gate) CheckDisk() error {
	if err := price.DiskTrouble(g.journal.Health(), operatorPatience); err != nil {
		return fmt.Errorf("%w: %w", ErrCannotRecord, err)
	}
	return nil
}

// act makes a person's change under the mutex, and waits for it to reach the
// disk. It holds from the first moment, since any write that relies on it is
// committed after it. One that changes nothing waits too: it may repeat a change that is not yet saved.
func (g *Gate) act(ctx context.Context, change func(*state.Entry) error) error {
	commit, err := g.enact(change)
	if commit == nil {
		return err
	}
	if saveErr := await(ctx, commit, operatorPatience); err == nil && saveErr != nil {
		return fmt.Errorf("%w: %w", ErrNotSaved, saveErr)
	}
	return err
}

func (g *Gate) enact(change func(*state.Entry) error) (store.Commit, error) {
	g.lockToAge()
	defer g.mu.Unlock()
	now := g.clock()
	g.ageHolds(now)
	e := g.state.NewEntry(now)
	err := change(e)
	if err != nil && e.Empty() {
		return nil, err
	}
	frozen := g.state.Freeze()
	commit := g.write(e, store.Soon)
	if g.state.Freeze() != frozen {
		g.freezing = commit
	}
	g.disabled = g.state.DisabledBitsIn(g.Config())
	return commit, err
}

// operate is act for what only a human operator may do.
func (g *Gate) operate(ctx context.Context, act Act, change func(e *state.Entry, by string) error) error {
	return g.act(ctx, func(e *state.Entry) error {
		person, err := g.approver(act)
		switch {
		case err != nil:
			return err
		case person.Kind() != config.Human:
			return ErrNotTrusted
		}
		return change(e, person.Principal())
	})
}
