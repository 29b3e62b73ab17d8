package main

import (
	"github.com/spf13/cobra"

	"revalidate/internal/query"
)

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "show ADDRESS",
		Short:   "Print a region",
		Example: "  revalidate show 'deploy.yaml#/server/port'",
		Args:    arguments(1),
		RunE: func(_ *cobra.Command, args []string) error {
			files, err := query.OpenFiles(a.request())
			if err != nil {
				return err
			}
			observation, text, err := files.Show(args[0])
			if err != nil {
				return err
			}
			a.notices = files.Notices
			return a.printer().Show(observation, text)
		},
	}
}
