//go:build !linux

package stamp

import "time"

// tick is the longest that a file system's clock lags the precise one.
const tick = 16 * time.Millisecond

// Now returns a time no later than the stamp of any change made from here on.
func Now() Time { return Time(time.Now().Add(-tick).UnixNano()) }
