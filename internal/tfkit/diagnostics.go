package tfkit

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Failed reports err, if there is one, at the attribute, which may be path.Empty().
// doing completes "Cannot ...", for errors that bring no summary of their own.
func Failed(diags *diag.Diagnostics, at path.Path, err error, doing string, args ...any) bool {
	if err == nil {
		return false
	}
	summary, detail := describe(err, "Cannot "+fmt.Sprintf(doing, args...))
	if errors.Is(err, change.ErrLeftBehind) {
		detail = err.Error() + "\n\nThe resource is saved as tainted, so that nothing is orphaned. " +
			"The next apply makes it again if it is empty, and deletes no message; otherwise run `terraform untaint` and apply."
	}
	if len(at.Steps()) == 0 {
		diags.AddError(summary, detail)
	} else {
		diags.AddAttributeError(at, summary, detail)
	}
	return true
}

func describe(err error, fallback string) (summary, detail string) {
	if refusal, ok := errors.AsType[*change.Refusal](err); ok {
		return refusal.Summary, refusal.Detail
	}
	if busy, ok := errors.AsType[*change.BusyError](err); ok {
		return describe(busy.Refusal(), fallback)
	}
	if problem, ok := errors.AsType[topology.Problem](err); ok {
		return problem.Summary, problem.Detail
	}
	if exists, ok := errors.AsType[*change.ExistsError](err); ok {
		id := exists.Name
		if exists.Vhost != "" {
			id = Key{exists.Vhost, exists.Name}.ID()
		}
		return describe(alreadyExists(exists.Kind, exists.Name, id), fallback)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fallback, err.Error() + "\n\nIf the broker is just slow, raise request_timeout or the resource's timeouts."
	}
	return fallback, err.Error()
}

func alreadyExists(kind, name, id string) error {
	return &change.Refusal{Summary: fmt.Sprintf("The %s %q already exists", kind, name), Detail: fmt.Sprintf(
		"Taking it over would let this resource destroy it. To manage it here, import it with the ID %q. "+
			"If another resource has the same name, or this one has create_before_destroy, pick another name.", id)}
}

// Report turns broken rules into diagnostics: errors from the given kind up, and warnings below it.
func Report(diags *diag.Diagnostics, problems topology.Problems, errorsFrom topology.Kind, at func(field string) path.Path) {
	for _, p := range problems {
		if p.Kind >= errorsFrom {
			diags.AddAttributeError(at(p.Field), p.Summary, p.Detail)
		} else {
			diags.AddAttributeWarning(at(p.Field), p.Summary, p.Detail)
		}
	}
}

// At is Report's last argument for problems that all belong to one attribute.
func At(p path.Path) func(string) path.Path { return func(string) path.Path { return p } }

// OK adds more to diags, and reports whether there is still no error.
func OK(diags *diag.Diagnostics, more ...diag.Diagnostics) bool {
	for _, d := range more {
		diags.Append(d...)
	}
	return !diags.HasError()
}
