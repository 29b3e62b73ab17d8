package main

import (
	"github.com/spf13/cobra"

	"revalidate/internal/query"
)

func (a *app) regionsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "regions FILE",
		Short:   "List the regions of a file",
		Example: "  revalidate regions README.md",
		Args:    arguments(1),
		RunE: func(_ *cobra.Command, args []string) error {
			files, err := query.OpenFiles(a.request())
			if err != nil {
				return err
			}
			file, regions, err := files.Regions(args[0])
			if err != nil {
				return err
			}
			a.notices = files.Notices
			return a.printer().Regions(file, regions)
		},
	}
}
