package topology

import (
	"strings"
)

// MaxNameBytes is the longest name or routing key that AMQP can carry.
const MaxNameBytes = 255

// CheckName checks the name of a queue or exchange that is to be declared. what says which.
func CheckName(what, name string) Problems {
	ps := CheckReference(what, name)
	if strings.HasPrefix(name, "amq.") {
		ps.add(Refused, FieldName, "Reserved "+what+" name", "The broker keeps names that start with \"amq.\" for itself. Rename %q.", name)
	}
	return ps
}

// IsBuiltInExchange reports whether every vhost has the exchange.
func IsBuiltInExchange(name string) bool {
	_, ok := BuiltInExchange(name)
	return ok
}

var builtInExchanges = map[string]ExchangeType{
	"": Direct, "amq.direct": Direct, "amq.fanout": Fanout, "amq.topic": Topic, "amq.headers": Headers, "amq.match": Headers,
}

// BuiltInExchange returns the declaration of an exchange that every vhost has.
func BuiltInExchange(name string) (Exchange, bool) {
	t, ok := builtInExchanges[name]
	return Exchange{Name: name, Type: t, Durable: true}, ok
}

// CheckUsableExchange checks the name of an exchange that is bound to, and declared if it is missing.
func CheckUsableExchange(name string) Problems {
	if name != "" && IsBuiltInExchange(name) {
		return nil
	}
	return CheckName("exchange", name)
}

// CheckReference checks a name by which the management API must find a vhost, queue, exchange or policy.
func CheckReference(what, name string) Problems {
	var ps Problems
	summary := "Invalid " + what + " name"
	switch {
	case name == "":
		ps.add(Refused, FieldName, summary, "The name is empty. Give the %s a name.", what)
	case len(name) > MaxNameBytes:
		ps.add(Harmful, FieldName, summary, "The name has %d bytes, and AMQP carries at most %d. Shorten it.", len(name), MaxNameBytes)
	case name == "." || name == "..":
		ps.add(Refused, FieldName, summary, "The management API reads %q as a step in a URL path. Pick another name.", name)
	case strings.ContainsAny(name, "\r\n"):
		ps.add(Harmful, FieldName, summary, "%q holds a line break, which the broker drops from names. Remove it, for example with trimspace().", name)
	case name != strings.TrimSpace(name):
		ps.add(Risky, FieldName, "Space around a "+what+" name", "The space in %q is part of the name, and applications must repeat it. Remove it unless that is meant.", name)
	}
	return ps
}

// CheckRoutingKey checks a routing key or binding key.
func CheckRoutingKey(key string) Problems {
	var ps Problems
	if len(key) > MaxNameBytes {
		ps.add(Harmful, FieldName, "Routing key too long",
			"The key has %d bytes, and AMQP carries at most %d: fetching a message with it closes the reader's connection. Shorten it.", len(key), MaxNameBytes)
	}
	return ps
}

// CheckBinding checks a binding's source, key and arguments.
func CheckBinding(b Binding) Problems {
	var ps Problems
	if b.Source == "" {
		ps.add(Refused, FieldName, "The default exchange takes no bindings", "Every queue is already bound to it under its own name. Remove the binding, or name an exchange.")
	} else {
		ps = CheckReference("exchange", b.Source)
	}
	ps = append(ps, CheckRoutingKey(b.RoutingKey)...)
	ps.oneOf("x-match", b.Arguments["x-match"], "all", "any", "all-with-x", "any-with-x")
	return ps
}

// CheckChoice checks that text is one of the choices, and suggests the nearest.
func CheckChoice(field, text string, choices ...string) Problems {
	var ps Problems
	ps.oneOf(field, String(text), choices...)
	return ps
}
