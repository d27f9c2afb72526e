package topology

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// MaxTTL is the longest TTL or expiry that the broker can handle, in milliseconds: ten years.
const MaxTTL = 315_360_000_000

const maxDurationText = 100

var durationUnits = []struct {
	name string
	ms   int64
}{{"d", 86_400_000}, {"h", 3_600_000}, {"m", 60_000}, {"s", 1000}, {"ms", 1}}

var durationPart = regexp.MustCompile(`^\s*(\d+(?:\.\d+)?|\.\d+)\s*([^\s\d.]*)\s*`)

// ParseDuration reads a bare number of milliseconds, or numbers with the units ms, s, m, h and d,
// in any case and with any spacing. It returns milliseconds.
func ParseDuration(text string) (int64, error) {
	if len(text) > maxDurationText {
		return 0, fmt.Errorf("a duration has at most %d characters", maxDurationText)
	}
	ms, err := sumDuration(strings.ToLower(strings.Join(strings.Fields(text), " ")))
	if err != nil {
		return 0, fmt.Errorf(`%q is not a duration: %w. Write milliseconds (20000) or use the units ms, s, m, h and d ("20s", "1h30m", "7d")`, text, err)
	}
	return ms, nil
}

func sumDuration(text string) (int64, error) {
	if text == "" {
		return 0, errors.New("it is empty")
	}
	if text[0] == '-' {
		return 0, errors.New("it is negative")
	}
	total := new(big.Rat)
	for rest := text; rest != ""; {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, fmt.Errorf("a number should stand at %q", rest)
		}
		unit := part[2]
		if unit == "" {
			if part[0] != text {
				return 0, fmt.Errorf("%s has no unit", part[1])
			}
			unit = "ms"
		}
		scale := unitScale(unit)
		if scale == 0 {
			return 0, fmt.Errorf("%q is not a unit", unit)
		}
		n, _ := new(big.Rat).SetString(part[1])
		total.Add(total, n.Mul(n, big.NewRat(scale, 1)))
		rest = rest[len(part[0]):]
	}
	if !total.IsInt() {
		return 0, errors.New("it is not a whole number of milliseconds")
	}
	if !total.Num().IsInt64() {
		return 0, errors.New("it is too long")
	}
	return total.Num().Int64(), nil
}

func unitScale(name string) int64 {
	for _, unit := range durationUnits {
		if unit.name == name {
			return unit.ms
		}
	}
	return 0
}

// FormatDuration writes milliseconds as a person would: "1m", "1h30m", "250ms".
func FormatDuration(ms int64) string {
	if ms <= 0 {
		return strconv.FormatInt(ms, 10)
	}
	var out strings.Builder
	for _, unit := range durationUnits {
		if n := ms / unit.ms; n > 0 {
			out.WriteString(strconv.FormatInt(n, 10) + unit.name)
			ms %= unit.ms
		}
	}
	return out.String()
}
