package config

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// Remote is the [remote] table. Credentials have no place in it.
type Remote struct{ URL, Instance string }

var remoteKeys = []key[Remote]{
	{"url", none, func(r *Remote, n *node) *Error { return readString(n, &r.URL, asServer) }},
	{"instance", none, func(r *Remote, n *node) *Error { return readString(n, &r.Instance, asText) }},
}

func readRemote(c *Config, table *node) *Error {
	return readTable(table, &c.Remote, remoteKeys, `url = "grpcs://cache.example.com"`, "headers and certificates come from the environment")
}

func asServer(n *node) (string, *Error) {
	if err := CheckServer(n.text); err != nil {
		return "", errorAt(n, "url %v", err).hint(`write it like "grpcs://cache.example.com:443"`)
	}
	return n.text, nil
}

// CheckServer says what is wrong with the URL of a server, without repeating what may be a secret.
func CheckServer(text string) error {
	switch u, err := url.Parse(text); {
	case err != nil || u.Scheme != "grpc" && u.Scheme != "grpcs" || u.Hostname() == "":
		return errors.New("must be grpc://HOST:PORT or grpcs://HOST:PORT")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return errors.New("must hold no credentials; those go in REVALIDATE_REMOTE_HEADERS")
	case strings.Trim(u.Path, "/") != "":
		return errors.New("must have no path; that goes in the instance")
	}
	return nil
}

// readPlatform takes a table of properties, or a list of "name=value".
func readPlatform(c *Check, n *node) *Error {
	if n.kind == kindTable {
		for property := range n.children {
			var value string
			if err := readString(property, &value, asText); err != nil {
				return err
			}
			c.Platform = append(c.Platform, property.name+"="+value)
		}
	} else if err := readList(n, &c.Platform, asProperty); err != nil {
		return err.hint(`write it like platform = { OSFamily = "linux" }`)
	}
	slices.Sort(c.Platform)
	return nil
}

func asProperty(n *node) (string, *Error) {
	if strings.IndexByte(n.text, '=') < 1 {
		return "", errorAt(n, "%q is no property", n.text)
	}
	return n.text, nil
}

// checkRemote refuses a remote check that needs something of this machine.
func (c *Check) checkRemote() *Error {
	switch n := c.table.get("remote"); {
	case !c.Remote:
		return nil
	case c.Use != "":
		return errorAt(n, "only a command can run remotely").hint("remove remote, or give run in place of use")
	case !c.Hermetic:
		return errorAt(n, "a remote check must be hermetic, since only its declared inputs are sent").hint("add hermetic = true")
	case c.Setup != "" || c.Teardown != "":
		return errorAt(n, "a remote check cannot have a setup or teardown, which run on this machine").hint("make them part of run")
	}
	return nil
}
