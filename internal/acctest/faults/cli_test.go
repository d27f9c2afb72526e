//go:build unix

package faults

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
)

const queueConfig = `resource "rabbitmq_ttl_queue" "q" {
  vhost         = local.vhost
  name          = "q"
  allow_rebuild = true
  message_ttl   = %q
  bindings      = [{ exchange = "amq.topic", routing_key = "kept" }, { exchange = "amq.topic", routing_key = "new" }]
}
`

func gatedWorkspace(t *testing.T) (*acctest.Vhost, *acctest.Workspace, *gate) {
	t.Parallel()
	v := acctest.NewVhost(t)
	w, g := acctest.NewWorkspace(v), newGate(t, v)
	w.Provider(map[string]string{"endpoint": acctest.Quote(g.String())})
	return v, w.Write(queueConfig, "1h"), g
}

// interrupt starts an apply, and calls stop with the CLI's process while the broker's answer to the
// matching request is withheld. It returns what the CLI printed.
func interrupt(t *testing.T, w *acctest.Workspace, g *gate, at func(*http.Request) bool, stop func(cli *os.Process)) string {
	reached := make(chan struct{})
	g.set(where(at, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		after(func() { close(reached); <-r.Context().Done() })(w, r, next)
	}))
	var output bytes.Buffer
	cmd := w.Command("apply", "-auto-approve", "-no-color")
	cmd.Stdout, cmd.Stderr = &output, &output
	must(t, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case <-reached:
		stop(cmd.Process)
	case err := <-ended:
		t.Fatalf("apply ended early (%v):\n%s", err, &output)
	}
	select {
	case err := <-ended:
		if err == nil {
			t.Fatalf("apply succeeded:\n%s", &output)
		}
	case <-time.After(50 * time.Second): // Less than request_timeout, which would end the wait too.
		_ = cmd.Process.Kill()
		t.Fatal("apply hangs")
	}
	return output.String()
}

func TestAccCtrlC(t *testing.T) {
	v, w, g := gatedWorkspace(t)
	ctrlC := func(cli *os.Process) { must(t, cli.Signal(os.Interrupt)) }
	interrupt(t, w, g, once(http.MethodPut, "/q"), ctrlC)
	v.WantObjects()
	w.Apply().OK().Changes("create rabbitmq_ttl_queue.q")

	v.Publish("amq.topic", "kept", backlog...)
	if output := interrupt(t, w.Write(queueConfig, "2h"), g, once(http.MethodDelete, "/q"), ctrlC); !strings.Contains(output, "is unfinished") {
		t.Errorf("apply does not say that the rebuild is unfinished:\n%s", output)
	}
	v.Publish("amq.topic", "kept", "meanwhile")
	v.AwaitReady("q", 1)
	w.Converge()
	wantRebuilt(v, append([]string{"meanwhile"}, backlog...))
}

func TestAccKilledInARebuild(t *testing.T) {
	v, w, g := gatedWorkspace(t)
	w.Apply().OK()
	v.Publish("amq.topic", "kept", backlog...)
	log := filepath.Join(w.Dir, "log")
	w.Env = []string{"TF_LOG=debug", "TF_LOG_PATH=" + log}
	interrupt(t, w.Write(queueConfig, "2h"), g, once(http.MethodDelete, "/q"), func(*os.Process) {
		text, err := os.ReadFile(log)
		must(t, err)
		started := regexp.MustCompile(`plugin started: .*terraform-provider-rabbitmq pid=(\d+)`).FindAllSubmatch(text, -1)
		pid, err := strconv.Atoi(string(started[len(started)-1][1]))
		must(t, err)
		must(t, syscall.Kill(pid, syscall.SIGKILL))
	})
	w.Env = nil
	v.Publish("amq.topic", "kept", "meanwhile")

	if plan := w.Run("plan", "-no-color").OK(); !regexp.MustCompile(`pending += "a rebuild is unfinished"`).MatchString(plan.Output) {
		t.Errorf("the plan does not show the rebuild:\n%s", plan.Output)
	}
	w.Destroy().Fails("still holds 5 messages")
	w.Converge().Changes("update rabbitmq_ttl_queue.q")
	wantRebuilt(v, append([]string{"meanwhile"}, backlog...))
}

func TestAccLoginPageInPlaceOfTheAPI(t *testing.T) {
	v, w, g := gatedWorkspace(t)
	page := func(code int) fault {
		return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Content-Type", "text/html")
			w.WriteHeader(code)
			_, _ = w.Write([]byte("<html><form>Sign in</form></html>"))
		}
	}
	w.Apply().OK()
	for _, code := range []int{http.StatusOK, http.StatusNotFound} {
		g.set(page(code))
		w.Plan().Fails("not from a RabbitMQ management API", "login page").Changes()
		// The session ends between the guard's check and the delete.
		g.set(where(onwards(once(http.MethodDelete, "/q")), page(code)))
		w.Destroy().Fails("not from a RabbitMQ management API")
	}
	g.set(pass)
	w.Plan().Silent().Changes()
	v.Queue("q")
}

// discreet runs the CLI with trace logs, and fails if it prints or logs a secret.
func discreet(t *testing.T, w *acctest.Workspace, secrets []string, args ...string) acctest.Result {
	t.Helper()
	log := filepath.Join(t.TempDir(), "log")
	w.Env = append(w.Env, "TF_LOG=trace", "TF_LOG_PATH="+log)
	result := w.Run(append(args, "-no-color")...)
	logged, err := os.ReadFile(log)
	must(t, err)
	if !bytes.Contains(logged, []byte("tf_provider_addr")) {
		t.Fatal("the log has nothing from the provider")
	}
	for line := range strings.Lines(result.Output + string(logged)) {
		for _, secret := range secrets {
			if strings.Contains(line, secret) {
				t.Fatalf("%s gives away %q: %s", result.Command, secret, line)
			}
		}
	}
	return result
}

func wantFailure(t *testing.T, r acctest.Result, phrase string) {
	t.Helper()
	if !r.Failed || !strings.Contains(strings.Join(strings.Fields(r.Output), " "), phrase) {
		t.Fatalf("%s: want a failure with %q:\n%s", r.Command, phrase, r.Output)
	}
}

func TestAccResourceSecretsStaySecret(t *testing.T) {
	v, w, _ := gatedWorkspace(t)
	// A listener of our own that hangs up, so that the links go nowhere.
	uri := "amqp://me:s3cret-uri@" + acctest.ClosedAMQP(t).Host
	const config = `variable "uri" {}
		resource "rabbitmq_user" "stored" {
		  name     = "stored-${md5(local.vhost)}"
		  password = "s3cret-stored"
		}
		resource "rabbitmq_user" "write_only" {
		  name        = "write-only-${md5(local.vhost)}"
		  password_wo = "s3cret-write-only"
		}
		resource "rabbitmq_shovel" "s" {
		  vhost = local.vhost
		  name  = "s"
		  info {
		    source_uri        = var.uri
		    source_queue      = "a"
		    destination_uri   = var.uri
		    destination_queue = "b"
		  }
		}
		resource "rabbitmq_federation_upstream" "u" {
		  vhost = local.vhost
		  name  = "u"
		  definition { uri = var.uri }
		}`
	// The second is how Erlang prints the first in a broker's error.
	secrets := []string{"s3cret", "115,51,99,114,101,116"}
	w.Write(config).WriteFile("terraform.tfvars", "uri = "+acctest.Quote(uri))
	defer func() { discreet(t, w, secrets, "destroy", "-auto-approve").OK() }()
	discreet(t, w, secrets, "apply", "-auto-approve").OK()
	state, err := os.ReadFile(filepath.Join(w.Dir, "terraform.tfstate"))
	if must(t, err); bytes.Contains(state, []byte("s3cret-write-only")) {
		t.Error("the state holds the write-only password")
	}
	v.API("PUT", "parameters/federation-upstream/%v/u", object{"value": object{"uri": uri + "/drifted"}})
	discreet(t, w, secrets, "plan").OK()
	w.WriteFile("terraform.tfvars", "uri = "+acctest.Quote(uri+"?heartbeat=often"))
	wantFailure(t, discreet(t, w, secrets, "apply", "-auto-approve"), "400")
}

func TestAccProviderSecretsStaySecret(t *testing.T) {
	v, w, g := gatedWorkspace(t)
	user := v.NewUser("management")
	password, _ := user.Password()
	secrets := []string{password, base64.StdEncoding.EncodeToString([]byte(user.String())), "s3cret"}
	at := func(u *url.URL, user *url.Userinfo) string {
		return acctest.Quote((&url.URL{Scheme: u.Scheme, User: user, Host: u.Host}).String())
	}
	settings := map[string]string{"endpoint": at(g.URL, user), "amqp_endpoint": at(v.AMQPEndpoint, user), "headers": `{ X-Key = "s3cret-header" }`, "max_retries": "1"}
	w.Provider(settings)
	w.Apply().OK()
	discreet(t, w.Write(queueConfig, "2h"), secrets, "apply", "-auto-approve").OK()

	settings["amqp_endpoint"] = at(v.AMQPEndpoint, url.UserPassword(user.Username(), "s3cret-amqp"))
	w.Provider(settings)
	wantFailure(t, discreet(t, w.Write(queueConfig, "3h"), secrets, "apply", "-auto-approve"), "needs AMQP")

	elsewhere := newGate(t, v)
	elsewhere.set(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		t.Errorf("the redirect to %s was followed", r.URL)
	})
	g.set(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, "http://"+elsewhere.Host+"/login?key="+r.Header.Get("X-Key"), http.StatusTemporaryRedirect)
	})
	wantFailure(t, discreet(t, w, secrets, "plan"), "redirects are not followed")

	// A gateway whose errors have the broker's shape, and quote the request.
	g.set(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = fmt.Fprintf(w, `{"error":"denied","reason":"bad login %s with key %s"}`, r.Header.Get("Authorization"), r.Header.Get("X-Key"))
	})
	wantFailure(t, discreet(t, w, secrets, "plan"), "bad login")
	settings["endpoint"], settings["token"] = at(g.URL, nil), `"s3cret-token"`
	w.Provider(settings)
	wantFailure(t, discreet(t, w, secrets, "plan"), "bad login")

	g.set(cutBefore)
	settings["proxy"] = at(g.URL, url.UserPassword("me", "s3cret-proxy"))
	w.Provider(settings)
	wantFailure(t, discreet(t, w, secrets, "plan"), "did not answer")

	settings["endpoint"] = acctest.Quote("http://me:s3cret/pass@" + g.Host)
	w.Provider(settings)
	wantFailure(t, discreet(t, w, secrets, "plan"), "percent-encoded")
}
