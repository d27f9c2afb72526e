//go:build unix

package testbroker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
)

// Options shape a cluster. The zero value is one plain node.
type Options struct {
	// Nodes is the size of the cluster.
	Nodes int
	// Version overrides [VersionVar].
	Version string
	// Plugins are enabled besides the usual ones.
	Plugins []string
	// PathPrefix, such as "/rabbit", moves the management API and the endpoints below it.
	PathPrefix string
	// Config returns further lines of rabbitmq.conf for the node with the given index.
	// They override the defaults. Take ports for more listeners from [FreePorts], and
	// leave the log at the info level or finer: it tells when a node has booted.
	Config func(node int) string
	// AdvancedConfig is the content of each node's advanced.config.
	AdvancedConfig string
}

// Cluster is one or more nodes of conda-forge's rabbitmq-server. It shares
// nothing with other brokers on the machine, not even Erlang's port mapper.
type Cluster struct {
	Nodes []*Node

	prefix string // where rabbitmq-server is installed
	dir    string
	env    []string
	admin  administrator
	epmd   *process
}

// StartCluster installs RabbitMQ if need be, and returns once every node has booted
// and joined. The context bounds only that; the nodes run until [Cluster.Close].
func StartCluster(ctx context.Context, options Options) (*Cluster, error) {
	prefix, err := install(ctx, cmp.Or(options.Version, version()))
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "testbroker-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{prefix: prefix, dir: dir, admin: newAdministrator()}
	if err := c.start(ctx, options); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close kills every node and removes the data.
func (c *Cluster) Close() error {
	for _, node := range c.Nodes {
		node.Kill()
	}
	// Last, because a running node starts a new port mapper when it misses one.
	if c.epmd != nil {
		c.epmd.kill()
	}
	return os.RemoveAll(c.dir)
}

func (c *Cluster) start(ctx context.Context, options Options) error {
	if err := os.WriteFile(filepath.Join(c.dir, ".erlang.cookie"), []byte(rand.Text()), 0o400); err != nil {
		return err
	}
	ports, err := FreePorts(1)
	if err != nil {
		return err
	}
	// Built from nothing, so that the user's Erlang and RabbitMQ settings stay out.
	c.env = []string{
		"PATH=" + filepath.Join(c.prefix, "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + c.dir,
		"LANG=C.UTF-8",
		"ERL_CRASH_DUMP_SECONDS=0",
		"ERL_EPMD_ADDRESS=" + loopback,
		"ERL_EPMD_PORT=" + strconv.Itoa(ports[0]),
		"ERL_AFLAGS=+sbwt none +sbwtdcpu none +sbwtdio none -kernel inet_dist_use_interface {127,0,0,1}",
	}

	// Started here because the one that Erlang starts is a daemon that never ends.
	c.epmd, err = launch(filepath.Join(c.dir, "epmd.log"), c.env, "epmd", "-d")
	if err != nil {
		return err
	}
	if err := c.epmd.await(ctx, "epmd running"); err != nil {
		return fmt.Errorf("starting epmd: %w", err)
	}

	for index := range max(1, options.Nodes) {
		node, err := c.newNode(index, options)
		if err != nil {
			return err
		}
		c.Nodes = append(c.Nodes, node)
		if err := node.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) script(name string) string {
	return filepath.Join(c.prefix, "lib", "rabbitmq", "sbin", name)
}

var installing sync.Mutex

// install returns the folder under .tools that holds the given version.
func install(ctx context.Context, version string) (string, error) {
	installing.Lock()
	defer installing.Unlock()

	root, err := output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}"))
	if err != nil {
		return "", fmt.Errorf("finding the checkout: %w", err)
	}
	prefix, err := output(exec.CommandContext(ctx, filepath.Join(root, "scripts", "install-tool"), "rabbitmq-server", version))
	if err != nil {
		return "", fmt.Errorf("installing RabbitMQ %s: %w", version, err)
	}
	return prefix, nil
}
