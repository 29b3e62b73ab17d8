package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"revalidate/internal/starter"
	"revalidate/internal/workspace"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a config for the project in this folder",
		Long: "init looks for Go modules, Cargo packages, package.json scripts, Make targets and configured\n" +
			"linters, and writes revalidate.toml. It runs none of them, and never overwrites a config.\n" +
			"What is not known to be read-only and to end by itself is written commented out.",
		Example: "  revalidate init\n  revalidate init -C services/api --json",
		Args:    arguments(0),
		RunE: func(*cobra.Command, []string) error {
			written, err := starter.Write(a.dir, unignoredFolders)
			if err != nil {
				return err
			}
			return a.printer().Init(written, a.dir)
		},
	}
}

func unignoredFolders(root string) ([]string, error) {
	w, err := workspace.Open(root, filepath.Join(root, workspace.StoreName), os.Environ(), func() string { return "" })
	if err != nil {
		return nil, err
	}
	return w.View().Folders("**")
}
