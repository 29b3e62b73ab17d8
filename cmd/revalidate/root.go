package main

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"revalidate/internal/engine"
	"revalidate/internal/environ"
	"revalidate/internal/project"
	"revalidate/internal/workspace"
)

// app holds what every command shares: the common flags, the environment, and the notices to print with its report.
type app struct {
	dir      string
	json     bool
	maxBytes int
	notices  []string
	// env has the variables that the process was started with.
	env environ.Env
	// commitIndex is what GIT_INDEX_FILE named, which is not among them.
	commitIndex workspace.CommitIndex
}

func (a *app) request() engine.Request {
	return engine.Request{Dir: a.dir, Env: a.env, CommitIndex: a.commitIndex, Now: time.Now}
}

func (a *app) root() *cobra.Command {
	root := a.runCommand()
	run := root.RunE
	root.SuggestionsMinimumDistance = 2
	root.RunE = func(cmd *cobra.Command, names []string) error {
		err := run(cmd, names)
		if unknown, ok := errors.AsType[*project.UnknownNameError](err); ok {
			if commands := root.SuggestionsFor(unknown.Name); len(commands) > 0 {
				return fmt.Errorf("%w\ndid you mean `revalidate %s`?", err, commands[0])
			}
		}
		return err
	}
	root.Use = "revalidate [NAME...]"
	root.Short = "Rerun the checks whose inputs changed"
	root.Long = "revalidate keeps a receipt for every check that it runs, and reruns a check only when\nsomething that it looked at has changed. Without a command, it does `run`."
	root.Version = version()
	root.SetVersionTemplate("revalidate {{.Version}}\n")
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd, err.Error()) })
	flags := root.PersistentFlags()
	flags.StringVarP(&a.dir, "directory", "C", ".", "act as if started in `DIR`")
	flags.BoolVar(&a.json, "json", false, "print one JSON object")
	flags.IntVar(&a.maxBytes, "max-bytes", 4000, "bound a text report to `N` bytes; 0 for no bound")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, name := range []string{"max-bytes", "jobs", "budget"} {
			if f := cmd.Flag(name); f != nil && strings.HasPrefix(f.Value.String(), "-") {
				return usageError(cmd, "--"+name+" cannot be negative")
			}
		}
		return nil
	}
	root.AddCommand(
		a.runCommand(), a.statusCommand(), a.whyCommand(), a.logCommand(), a.regionsCommand(), a.showCommand(),
		a.receiptCommand(), a.auditCommand(), a.graphCommand(), a.cacheCommand(), a.watchCommand(), a.daemonCommand(), a.initCommand(),
		a.installCommand(), a.uninstallCommand(), a.hookCommand(), a.workerCommand(), a.mcpCommand(), a.handoffCommand(), a.noteCommand(),
		a.gateCommand(), a.affectedCommand(), a.approveCommand(), a.waiveCommand(), a.challengeCommand(), a.reportCommand(), manCommand(),
	)
	return root
}

// addBuiltInCommands adds cobra's `help` and `completion`, with the examples that they lack.
func addBuiltInCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  revalidate help gate\n  revalidate help cache merge"
		case "completion":
			cmd.Example = "  source <(revalidate completion bash)\n  revalidate completion fish | source"
			for _, shell := range cmd.Commands() {
				shell.Example = "  " + shell.CommandPath() + " > completions." + strings.Replace(shell.Name(), "powershell", "ps1", 1)
			}
		}
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

func usageError(cmd *cobra.Command, message string) error {
	return fmt.Errorf("%s\nsee `%s --help`", message, cmd.CommandPath())
}

// arguments accepts exactly n arguments, and names the usage otherwise.
func arguments(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != n {
			return usageError(cmd, "usage: "+cmd.UseLine())
		}
		return nil
	}
}

// commandGroup returns a command that only holds subcommands.
func commandGroup(name, short, example, choices string) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Example: "  revalidate " + name + " " + example,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, "usage: revalidate "+name+" "+choices)
		},
	}
}

// addSubcommand adds a command without arguments to a group, and returns it.
func addSubcommand(group *cobra.Command, name, short string, run func(context.Context) error) *cobra.Command {
	sub := &cobra.Command{
		Use: name, Short: short, Example: "  revalidate " + group.Use + " " + name, Args: arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context()) },
	}
	group.AddCommand(sub)
	return sub
}
