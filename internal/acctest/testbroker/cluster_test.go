//go:build unix && faults

package testbroker

import (
	"net/http"
	"os"
	"strings"
	"testing"
)

func TestNodeKeepsItsSettingsAndDataAcrossRestarts(t *testing.T) {
	node := start(t, Options{
		PathPrefix:     "/rabbit",
		Plugins:        []string{"rabbitmq_event_exchange"},
		Config:         func(int) string { return "heartbeat = 17" },
		AdvancedConfig: "[{rabbit, [{channel_max, 99}]}].",
	}).Nodes[0]
	call(t, http.MethodPut, node.Endpoint+"/api/vhosts/kept", http.StatusCreated)

	must(t, node.Stop(t.Context()))
	must(t, node.Start(t.Context()))
	call(t, http.MethodGet, node.Endpoint+"/api/vhosts/kept", http.StatusOK)

	node.Kill()
	must(t, node.Start(t.Context()))
	call(t, http.MethodGet, node.Endpoint+"/api/vhosts/kept", http.StatusOK)

	got, err := node.Ctl(t.Context(), "eval", `{application:get_env(rabbit, heartbeat), application:get_env(rabbit, channel_max)}.`)
	if want := "{{ok,17},{ok,99}}"; err != nil || got != want {
		t.Errorf("settings are %q, error %v; want %q", got, err, want)
	}
	if !strings.Contains(node.Log(), "* rabbitmq_event_exchange") {
		t.Error("the extra plugin did not start")
	}
}

func TestClusterSurvivesALostNode(t *testing.T) {
	cluster := start(t, Options{Nodes: 3})
	first, last := cluster.Nodes[0], cluster.Nodes[2]

	last.Kill()
	must(t, last.Start(t.Context()))
	call(t, http.MethodPut, first.Endpoint+"/api/vhosts/shared", http.StatusCreated)
	if got, err := last.Ctl(t.Context(), "list_vhosts"); err != nil || !strings.Contains(got, "shared") {
		t.Errorf("the restarted node has vhosts %q, error %v", got, err)
	}
	if got, err := first.Ctl(t.Context(), "eval", "length(rabbit_nodes:list_running())."); err != nil || got != "3" {
		t.Errorf("%q nodes run, error %v; want 3", got, err)
	}

	must(t, cluster.Close())
	if _, err := os.Stat(cluster.dir); !os.IsNotExist(err) {
		t.Errorf("the data is still there: %v", err)
	}
	if cluster.epmd.running() || first.process.running() {
		t.Error("a process is still running")
	}
}

func TestBadConfigIsReportedWithTheLog(t *testing.T) {
	_, err := StartCluster(t.Context(), Options{Config: func(int) string { return "no_such_setting = 1" }})
	if err == nil || !strings.Contains(err.Error(), "no_such_setting") {
		t.Errorf("got error %v, want one that names the setting", err)
	}
}

func start(t *testing.T, options Options) *Cluster {
	t.Helper()
	cluster, err := StartCluster(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Close()) })
	return cluster
}

func call(t *testing.T, method, url string, wantStatus int) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	must(t, err)
	request.Close = true // A kept connection would not survive the next restart.
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	must(t, response.Body.Close())
	if response.StatusCode != wantStatus {
		t.Fatalf("%s %s: got %s, want %d", method, request.URL.Path, response.Status, wantStatus)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
