package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func manCommand() *cobra.Command {
	return &cobra.Command{
		Use: "man", Short: "Print the man page", Hidden: true, Args: arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(os.Stdout, manPage(cmd.Root()))
			return err
		},
	}
}

// manPage puts the help of every command into roff.
func manPage(root *cobra.Command) string {
	var b strings.Builder
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "\n", "\n\\&")
	write := func(macro, text string) {
		if text = strings.TrimRight(text, "\n"); text != "" {
			fmt.Fprintf(&b, "%s\n\\&%s\n", macro, escape.Replace(text))
		}
	}
	flags := func(set *pflag.FlagSet) {
		set.VisitAll(func(f *pflag.Flag) {
			value, usage := pflag.UnquoteUsage(f)
			if name := "--" + f.Name + " " + value; f.Name != "help" {
				write(".TP", strings.TrimPrefix("-"+f.Shorthand+", "+name, "-, ")+"\n"+usage)
			}
		})
	}
	var describe func(*cobra.Command)
	describe = func(parent *cobra.Command) {
		for _, c := range parent.Commands() {
			if c.IsAvailableCommand() && c.Name() != "completion" {
				write(".SS", strings.TrimSuffix(c.UseLine(), " [flags]"))
				write(".PP", c.Short+".")
				write(".PP\n.nf", c.Long)
				write(".PP\n.nf", c.Example)
				b.WriteString(".fi\n")
				flags(c.LocalNonPersistentFlags())
				describe(c)
			}
		}
	}
	fmt.Fprintf(&b, ".TH REVALIDATE 1 \"\" \"revalidate %s\"\n.SH NAME\nrevalidate \\- rerun the checks whose inputs changed\n", root.Version)
	write(".SH DESCRIPTION", root.Long)
	b.WriteString(".SH OPTIONS\n")
	flags(root.PersistentFlags())
	b.WriteString(".SH COMMANDS\n")
	describe(root)
	write(".SH EXIT STATUS", "0 if everything selected holds, 1 if something does not, 2 for bad usage or config, and 130 if interrupted.")
	return b.String()
}
