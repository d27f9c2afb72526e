package topology

// The limits of vhosts and users.
const (
	MaxConnections = "max-connections"
	MaxQueues      = "max-queues"
	MaxChannels    = "max-channels"
)

// Vhost is a virtual host's settings.
type Vhost struct {
	Name, Description string
	// DefaultQueueType is empty where the vhost has none of its own.
	DefaultQueueType string
	Tags             []string
	Tracing          bool
	Limits           Table
}

// User is a user of the broker's internal database.
type User struct {
	Name   string
	Tags   []string
	Limits Table
	// PasswordHash is empty for a user who has no password.
	PasswordHash, HashingAlgorithm string
}

// Permissions are a user's three patterns in a vhost.
type Permissions struct{ Vhost, User, Configure, Write, Read string }

// Full reports whether they are those that the broker gives the creator of a vhost.
func (p Permissions) Full() bool { return p.Configure == ".*" && p.Write == ".*" && p.Read == ".*" }

// TopicPermission holds a user's two routing-key patterns on one topic exchange.
type TopicPermission struct{ Vhost, User, Exchange, Write, Read string }

// Parameter is a runtime parameter, such as a shovel. Its value may hold credentials.
type Parameter struct {
	Component, Vhost, Name string
	Value                  Table
}

// CheckPermission checks one pattern of a permission.
func CheckPermission(pattern string) Problems {
	var ps Problems
	if CheckPattern(pattern) != nil {
		// The broker reads PCRE, which takes a little more than can be read here.
		kind := Risky
		if pattern[0] == '*' {
			kind = Refused
		}
		ps.add(kind, FieldPattern, "Invalid permission pattern", "%q cannot be read as a regular expression. Write \".*\" for any text.", pattern)
	}
	return ps
}

// CheckUserTag warns of a near miss of a tag that the broker acts on. Any other tag is free text.
func CheckUserTag(tag string) Problems {
	var ps Problems
	meant, near := nearest(tag, []string{"administrator", "monitoring", "policymaker", "management", "impersonator"})
	if tag == "admin" {
		meant, near = "administrator", true
	}
	if near && meant != tag {
		ps.add(Risky, FieldName, "Misspelt user tag", "The broker accepts %q, and it grants nothing. Did you mean %q?", tag, meant)
	}
	return ps
}
