// Package round rounds amounts.
package round

const step = 10

// Round rounds down to tens.
func Round(n int) int { return n / step * step }

// Money is an amount in whole units.
type Money int

// Cents returns the amount in cents.
func (m Money) Cents() int { return int(m) * 100 }
