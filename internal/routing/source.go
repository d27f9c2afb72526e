package routing

import (
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// source is a queue, seen as a place where messages die.
type source struct {
	*queue
	settings topology.Effective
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
	s := &source{queue: q}
	r.sources[q] = s
	if !q.exists || q.Type == topology.Stream {
		return s
	}
	s.settings = topology.InForce(q.Queue, r.policies, r.version)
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
