package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"revalidate/internal/engine"
	"revalidate/internal/query"
	"revalidate/internal/report"
	"revalidate/internal/result"
	"revalidate/internal/workspace/git"
)

func (a *app) reportCommand() *cobra.Command {
	var o engine.Options
	var files report.Files
	cmd := &cobra.Command{
		Use:     "report [NAME...] --html FILE",
		Short:   "Write where everything stands as one page, or for other programs, without running a check",
		Example: "  revalidate report --html evidence.html",
		RunE: func(cmd *cobra.Command, names []string) error {
			if o.Names = names; files == (report.Files{}) {
				return usageError(cmd, "name a file with --html, --junit or --sarif")
			}
			written, err := ask(a, engine.Open, func(e *engine.Engine) ([]string, error) {
				s, err := e.Status(cmd.Context(), o)
				if err != nil {
					return nil, err
				}
				return a.writeFiles(files, s)
			})
			if err != nil {
				return err
			}
			return a.printer().Written(written)
		},
	}
	selectionFlags(cmd, &o)
	reportFlags(cmd, &files)
	return cmd
}

func reportFlags(cmd *cobra.Command, files *report.Files) {
	cmd.Flags().StringVar(&files.JUnit, "junit", "", "write JUnit XML to `FILE`")
	cmd.Flags().StringVar(&files.SARIF, "sarif", "", "write SARIF to `FILE`")
	cmd.Flags().StringVar(&files.HTML, "html", "", "write a self-contained page to `FILE`")
}

// writeFiles writes the reports that are asked for, and returns their names.
func (a *app) writeFiles(files report.Files, s *engine.State) ([]string, error) {
	if files == (report.Files{}) {
		return nil, nil
	}
	return files.Write(a.dir, s.Result, prefixOf(s), func() *result.Evidence { return query.Evidence(s) })
}

// prefixOf returns the way from the top of the repository to the workspace, or "".
func prefixOf(s *engine.State) string {
	repo, err := git.Open(s.Snapshot.Files().Root())
	if err != nil {
		return ""
	}
	defer repo.Close()
	return repo.Prefix
}

// publish gives a run's result in every form that is asked for, and fails unless it holds. done closes the engine.
func (a *app) publish(done func() []string, files report.Files, run func() (*engine.State, error)) error {
	s, err := run()
	if err != nil {
		a.notices = done()
		return err
	}
	_, unwritten := a.writeFiles(files, s)
	if a.notices = done(); unwritten != nil && a.json {
		return unwritten
	}
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		err = a.printer().GitHub(s.Result, prefixOf(s), os.Getenv("GITHUB_STEP_SUMMARY"))
	} else {
		err = a.printer().Result(s.Result)
	}
	return verdict(cmp.Or(err, unwritten), s.OK())
}
