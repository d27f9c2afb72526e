package topology

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// Scratch names the temporary objects of one queue's rebuild. They start with the queue's name,
// so that permissions written for the queue cover them.
type Scratch struct {
	// Exchange exists from the first step to the last, and so marks unfinished work.
	Exchange string
	// Backlog holds the messages that were queued; Traffic holds those published meanwhile.
	Backlog, Traffic string
}

const scratchMark = ".tf-rebuild"

// ScratchFor returns the temporary names for a queue.
func ScratchFor(queue string) Scratch {
	const room = MaxNameBytes - len(scratchMark+".backlog")
	if len(queue) > room {
		sum := sha256.Sum256([]byte(queue))
		queue = fmt.Sprintf("%s.%x", strings.ToValidUTF8(queue[:room-17], ""), sum[:8])
	}
	base := queue + scratchMark
	return Scratch{Exchange: base, Backlog: base + ".backlog", Traffic: base + ".traffic"}
}

// IsScratch reports whether a queue or exchange name belongs to a rebuild.
func IsScratch(name string) bool {
	return strings.HasSuffix(name, scratchMark) || strings.HasSuffix(name, scratchMark+".backlog") || strings.HasSuffix(name, scratchMark+".traffic")
}
