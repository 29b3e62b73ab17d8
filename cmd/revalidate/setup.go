package main

import (
	"strings"

	"github.com/spf13/cobra"

	"revalidate/internal/agent/install"
	"revalidate/internal/result"
	"revalidate/internal/starter"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "init",
		Short:   "Write a config for the project in this folder",
		Long:    initHelp,
		Example: "  revalidate init\n  revalidate init -C services/api --json",
		Args:    arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			written, err := starter.Write(cmd.Context(), a.request())
			if err != nil {
				return err
			}
			return a.printer().Init(written, a.dir)
		},
	}
}

func (a *app) installCommand() *cobra.Command {
	cmd := a.targetsCommand(func(dir string, targets []string) (*result.Installation, error) {
		return install.Install(dir, a.env, targets)
	})
	cmd.Use, cmd.Short = "install TARGET...", "Add hooks to an agent's settings for this project"
	cmd.Long = "install merges into the project's files, keeps all else in them, and changes nothing the second time.\n\n" +
		"  claude, codex, gemini, cursor, copilot   hooks that run checks after edits and at the end of a turn\n" +
		"  git                                      a pre-commit hook\n" +
		"  mcp                                      the MCP server\n" +
		"  agents-md                                a short section in AGENTS.md"
	cmd.Example = "  revalidate install claude\n  revalidate install codex mcp agents-md"
	return cmd
}

func (a *app) uninstallCommand() *cobra.Command {
	cmd := a.targetsCommand(install.Uninstall)
	cmd.Use, cmd.Short = "uninstall TARGET...", "Undo install"
	cmd.Example = "  revalidate uninstall claude"
	return cmd
}

func (a *app) targetsCommand(do func(dir string, targets []string) (*result.Installation, error)) *cobra.Command {
	return &cobra.Command{
		ValidArgs: install.Targets(),
		RunE: func(cmd *cobra.Command, targets []string) error {
			if len(targets) == 0 {
				return usageError(cmd, "name one or more of: "+strings.Join(cmd.ValidArgs, ", "))
			}
			done, err := do(a.dir, targets)
			if err != nil {
				return err
			}
			return a.printer().Installation(done)
		},
	}
}
