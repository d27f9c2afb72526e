package routing

import (
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// source is a queue, seen as a place where messages die.
type source struct {
	*queue
	settings topology.Effective
	policies []topology.Policy // Those that may match the name.
	// target is the dead-letter exchange. It is nil if there is none, or if the way is not known yet.
	target *exchange
	// key replaces the routing key of each dead letter, if rekeys is set.
	key    string
	rekeys bool
}

func (r *router) source(q *queue) *source {
	if s := r.sources[q]; s != nil {
		return s
	}
	r.need(NeedQueue, q.Name)
	s := &source{queue: q}
	r.sources[q] = s
	if !q.exists {
		return s
	}
	s.policies = r.policies.candidates(q.Name)
	s.settings = topology.InForce(q.Queue, s.policies, r.version)
	key := s.settings.Value(topology.DeadLetterRoutingKey)
	s.key, s.rekeys = key.Text()
	if name, ok := s.settings.Value(topology.DeadLetterExchange).Text(); ok && key != topology.Unknown {
		s.target = r.exchange(name)
	}
	return s
}

// conceivableReasons returns every reason for which a queue of this type can dead-letter.
func (s *source) conceivableReasons() []string {
	if s.Type == topology.Classic {
		return []string{topology.ReasonExpired, topology.ReasonRejected, topology.ReasonMaxLen}
	}
	return topology.AllReasons
}

// outKey returns the key with which a message that came with the given one is dead-lettered.
func (s *source) outKey(key string) string {
	if s.rekeys {
		return s.key
	}
	return key
}

func (s *source) limits(setting topology.Setting) bool {
	_, ok := s.settings.Limit(setting)
	return ok
}

func (s *source) hasLengthLimit() bool {
	return s.Type != topology.Stream && (s.limits(topology.MaxLength) || s.limits(topology.MaxLengthBytes))
}

func (s *source) hasDefaultDeliveryLimit() bool {
	return s.settings.Sources[topology.DeliveryLimit].Origin == topology.FromDefault
}

// configuredReasons returns the reasons for which the queue was set up to dead-letter by itself.
func (s *source) configuredReasons() []string {
	var reasons []string
	if s.limits(topology.MessageTTL) {
		reasons = append(reasons, topology.ReasonExpired)
	}
	if s.hasLengthLimit() && s.settings.Overflow() != topology.RejectPublish {
		reasons = append(reasons, topology.ReasonMaxLen)
	}
	if s.limits(topology.DeliveryLimit) && !s.hasDefaultDeliveryLimit() {
		reasons = append(reasons, topology.ReasonDeliveryLimit)
	}
	return reasons
}

// automaticReasons returns the reasons for which the queue dead-letters with no consumer's say.
func (s *source) automaticReasons() []string {
	if s.hasDefaultDeliveryLimit() {
		return append(s.configuredReasons(), topology.ReasonDeliveryLimit)
	}
	return s.configuredReasons()
}

// likelyReasons returns the reasons to expect: the automatic ones, and any consumer may reject.
func (s *source) likelyReasons() []string {
	return append(s.automaticReasons(), topology.ReasonRejected)
}
