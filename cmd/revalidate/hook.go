package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"revalidate/internal/agent/hook"
	"revalidate/internal/agent/host"
)

func (a *app) hookCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hook HOST [EVENT]",
		Short: "Answer a call of an agent's host; `install` sets this up",
		Long: "hook reads the host's payload on standard input and answers with one JSON object, in the host's\n" +
			"format and with exit code 0. EVENT is needed only if the payload names none.",
		Example:            `  echo '{"hook_event_name": "Stop", "session_id": "trial"}' | revalidate hook claude`,
		ValidArgs:          host.Names(),
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(cmd *cobra.Command, args []string) error {
			args = append(args, "", "")
			h := host.Named(args[0])
			if h == nil { // exit code 2 would block some hosts
				return verdict(a.printer().Problem(usageError(cmd, "name one of: "+strings.Join(host.Names(), ", "))), false)
			}
			return verdict(nil, hook.Answer(cmd.Context(), h, args[1], a.request(), hook.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}) == nil)
		},
	}
}
