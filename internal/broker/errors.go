package broker

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// Errors to test for with errors.Is.
var (
	// ErrNotFound means that the broker itself said that an object or its vhost does not exist.
	ErrNotFound = errors.New("not found")
	// ErrDenied means that the login or a permission was refused.
	ErrDenied = errors.New("access refused")
	// ErrInUse means that a conditional delete found consumers, or bindings on an exchange.
	ErrInUse = errors.New("in use")
	// ErrNotEmpty means that a conditional delete found messages.
	ErrNotEmpty = errors.New("not empty")
	// ErrInequivalent means that a declaration found the object with other properties.
	ErrInequivalent = errors.New("declared otherwise")
	// ErrUnavailable means that a request got no answer from the broker. It may have been applied.
	ErrUnavailable = errors.New("the management API did not answer")
	// ErrNotAPI means that something else than the management API answered.
	ErrNotAPI = errors.New("the answer is not from a RabbitMQ management API")
	// ErrNotConfigured means that the provider's settings are not known yet.
	ErrNotConfigured = errors.New("the provider's settings depend on values that are not known until apply")
)

// Error is the broker's refusal of a request.
type Error struct {
	// Request is the method and the path under /api.
	Request string
	Status  int
	Reason  string
}

func (e *Error) Error() string {
	text := fmt.Sprintf("%s: the broker answered %d: %s", e.Request, e.Status, strings.TrimRight(e.Reason, ".\n"))
	if e.Status == http.StatusUnauthorized {
		text += ". " + denialHint(e.Reason)
	}
	return text
}

// denialHint explains a 401, which is the broker's answer to every kind of denial.
func denialHint(reason string) string {
	reason = strings.ToLower(reason)
	switch {
	case strings.Contains(reason, "access refused"):
		return "The user lacks the configure, write or read permission on an object involved (a dead-letter exchange needs write), or the name is reserved"
	case strings.Contains(reason, "not management user"):
		return "Give the user the management tag"
	case strings.Contains(reason, "not administrator"), strings.Contains(reason, "not monitor"):
		return "The user lacks that tag"
	case strings.Contains(reason, "not authorised to access"):
		return "The user needs permissions on the vhost, and the policymaker tag for policies and parameters"
	case strings.Contains(reason, "localhost"):
		return "Connect as another user"
	default:
		return "Check the username and password, or the token"
	}
}

// Is implements errors.Is.
func (e *Error) Is(target error) bool {
	switch target {
	case ErrNotFound:
		return e.Status == http.StatusNotFound
	case ErrDenied:
		return e.Status == http.StatusUnauthorized
	case ErrInUse:
		return e.Status == http.StatusBadRequest && strings.HasSuffix(strings.TrimSpace(e.Reason), " in use")
	case ErrNotEmpty:
		return e.Status == http.StatusBadRequest && strings.HasSuffix(strings.TrimSpace(e.Reason), " not empty")
	case ErrInequivalent:
		return e.Status == http.StatusBadRequest && strings.HasPrefix(e.Reason, "inequivalent arg")
	case ErrUnavailable:
		return e.Status >= http.StatusInternalServerError
	}
	return false
}

// IgnoreNotFound returns nil for ErrNotFound, and any other error as it is.
func IgnoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// Found turns the result of a look-up into "it exists" and any other failure.
func Found[T any](_ T, err error) (bool, error) { return err == nil, IgnoreNotFound(err) }
