//go:build unix

package testbroker

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
)

// Node is one member of a [Cluster]. It keeps its ports and data across restarts.
// Different nodes may be started and stopped at once; one node may not.
type Node struct {
	// Name is the Erlang node name, as the management API shows it.
	Name string
	// Endpoint and AMQPEndpoint carry an administrator's credentials.
	Endpoint     string
	AMQPEndpoint string

	cluster *Cluster
	dir     string
	env     []string
	process *process
}

// Start boots a node that is down, and waits until it serves. After a whole
// cluster was down, start its nodes concurrently: each waits for the others.
func (n *Node) Start(ctx context.Context) error {
	if n.process != nil && n.process.running() {
		return fmt.Errorf("%s is running already", n.Name)
	}
	p, err := launch(filepath.Join(n.dir, "output.log"), n.env, n.cluster.script("rabbitmq-server"))
	if err != nil {
		return err
	}
	n.process = p
	if err := p.awaitBroker(ctx); err != nil {
		p.kill()
		return fmt.Errorf("starting %s: %w", n.Name, err)
	}
	return nil
}

// Stop shuts the node down cleanly and waits until it has gone.
func (n *Node) Stop(ctx context.Context) error {
	if err := n.process.terminate(ctx); err != nil {
		return fmt.Errorf("stopping %s: %w", n.Name, err)
	}
	return nil
}

// Kill ends the node as a crash would, and waits until it has gone.
func (n *Node) Kill() {
	if n.process != nil {
		n.process.kill()
	}
}

// Ctl runs rabbitmqctl against the node and returns what it prints.
func (n *Node) Ctl(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, n.cluster.script("rabbitmqctl"), append([]string{"--quiet"}, args...)...)
	cmd.Env = n.env
	return output(cmd)
}

// Log returns what the node has logged since it was last started.
func (n *Node) Log() string {
	return n.process.log()
}

func (c *Cluster) newNode(index int, options Options) (*Node, error) {
	ports, err := FreePorts(3)
	if err != nil {
		return nil, err
	}
	managementPort, amqpPort, distributionPort := ports[0], ports[1], ports[2]
	n := &Node{
		Name:         fmt.Sprintf("rabbit%d@localhost", index),
		Endpoint:     c.admin.url("http", managementPort, options.PathPrefix),
		AMQPEndpoint: c.admin.url("amqp", amqpPort, ""),
		cluster:      c,
		dir:          filepath.Join(c.dir, strconv.Itoa(index)),
	}
	n.env = slices.Concat(c.env, []string{
		"RABBITMQ_NODENAME=" + n.Name,
		"RABBITMQ_DIST_PORT=" + strconv.Itoa(distributionPort),
		"RABBITMQ_CONFIG_FILE=" + filepath.Join(n.dir, "rabbitmq.conf"),
		"RABBITMQ_CONFIG_FILES=" + filepath.Join(n.dir, "extra.conf"),
		"RABBITMQ_ADVANCED_CONFIG_FILE=" + filepath.Join(n.dir, "advanced.config"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + filepath.Join(n.dir, "enabled_plugins"),
		"RABBITMQ_MNESIA_BASE=" + filepath.Join(n.dir, "data"),
		"RABBITMQ_LOG_BASE=" + n.dir,
		"RABBITMQ_LOGS=-",
		"RABBITMQ_SCHEDULER_BIND_TYPE=u", // Nodes share the cores: pin none of them.
		"RUNNING_UNDER_SYSTEMD=true",     // The script then becomes the Erlang VM, and signals reach that.
	})

	config := fmt.Sprintf(`listeners.tcp.1 = %s
management.tcp.ip = %s
management.tcp.port = %d
default_user = %s
default_pass = %s
`, address(amqpPort), loopback, managementPort, c.admin.name, c.admin.password)
	if options.PathPrefix != "" {
		config += "management.path_prefix = " + options.PathPrefix + "\n"
	}
	if index > 0 {
		config += fmt.Sprintf(`cluster_formation.peer_discovery_backend = classic_config
cluster_formation.classic_config.nodes.1 = %s
cluster_formation.classic_config.nodes.2 = %s
`, c.Nodes[0].Name, n.Name)
	}
	var extra string
	if options.Config != nil {
		extra = options.Config(index)
	}

	if err := os.Mkdir(n.dir, 0o700); err != nil {
		return nil, err
	}
	for name, content := range map[string]string{
		"rabbitmq.conf":   config,
		"extra.conf":      extra,
		"advanced.config": cmp.Or(options.AdvancedConfig, "[]."),
		"enabled_plugins": enabledPlugins(options.Plugins),
	} {
		if err := os.WriteFile(filepath.Join(n.dir, name), []byte(content+"\n"), 0o600); err != nil {
			return nil, err
		}
	}
	return n, nil
}
