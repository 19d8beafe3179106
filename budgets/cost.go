package budgets

import "slices"

// Cost is an amount in each of SessionDimensions.
type Cost [len(SessionDimensions)]float64

// Add adds an amount in one dimension.
func (c *Cost) Add(d Dimension, amount float64) {
	c[slices.Index(SessionDimensions[:], d)] += amount
}

// Of returns the amount in one dimension.
func (c *Cost) Of(d Dimension) float64 { return c[slices.Index(SessionDimensions[:], d)] }

// Move adds a physical action.
func (c *Cost) Move(count int64, fraction float64) {
	c.Add(PhysicalWrites, float64(count))
	c.Add(PhysicalEnvelope, fraction)
}
