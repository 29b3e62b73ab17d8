package environ

import (
	"path"
	"runtime"
	"strings"
)

// These are the globs of variables that differ between two terminals, a hook and a terminal, or two
// runs of one CI job, and seldom change what a command decides. docs/inputs.md lists them too.
const (
	terminal = `TERM TERM_* TERMINFO* TERMCAP TERMINAL_EMULATOR COLORTERM COLORFGBG COLUMNS LINES NO_COLOR CLICOLOR LS_COLORS LSCOLORS
		TTY GPG_TTY WINDOWID TMUX* STY ZELLIJ* ITERM_* LC_TERMINAL* KITTY_* WEZTERM_* ALACRITTY_* GHOSTTY_* KONSOLE_* GNOME_TERMINAL_* VTE_VERSION
		WT_SESSION WT_PROFILE_ID WSL_INTEROP INSIDE_EMACS NVIM* VIM VIMRUNTIME VSCODE_* __CF* XPC_* SECURITYSESSIONID SESSION_MANAGER SESSIONNAME CLIENTNAME EFC_*`

	shell = `_ PWD OLDPWD SHLVL SHELL PS1 PS2 PS4 PROMPT PROMPT_COMMAND HISTFILE HISTSIZE HISTFILESIZE HISTCONTROL ZSH STARSHIP_* DIRENV_* ATUIN_* __MISE_*
		EDITOR VISUAL PAGER GH_PAGER LESS LESSOPEN LESSCLOSE MANPATH INFOPATH FNM_MULTISHELL_PATH P9K_* _P9K_* POSH_*`

	user = `USER LOGNAME USERNAME MAIL HOSTNAME SUDO_* SSH_AUTH_SOCK SSH_AGENT_PID SSH_CLIENT SSH_CONNECTION SSH_TTY SSH_ASKPASS
		XDG_SESSION_* XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS XAUTHORITY INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID MOTD_SHOWN COMPUTERNAME LOGONSERVER`

	agentHost = `AI_AGENT CLAUDECODE CLAUDE_CODE_* CLAUDE_PROJECT_DIR CLAUDE_ENV_FILE CLAUDE_PLUGIN_* CODEX_* COPILOT_* CURSOR_*
		GEMINI_CLI* GEMINI_CWD GEMINI_PROJECT_DIR GEMINI_SESSION_ID COREPACK_ENABLE_AUTO_PIN NoDefaultCurrentDirectoryInExePath
		GIT_AUTHOR_* GIT_COMMITTER_* GIT_EXEC_PATH GIT_EDITOR GIT_PAGER GIT_ASKPASS GIT_REFLOG_ACTION
		PRE_COMMIT PRE_COMMIT_* _PRE_COMMIT_* HUSKY GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS`

	ciRun = `GITHUB_* ACTIONS_* RUNNER_NAME RUNNER_TEMP RUNNER_TRACKING_ID RUNNER_WORKSPACE RUNNER_PERFLOG ImageVersion
		CI_BUILD* CI_COMMIT_* CI_CONCURRENT_* CI_DEPENDENCY_PROXY_* CI_JOB_* CI_MERGE_REQUEST_* CI_OPEN_MERGE_REQUESTS CI_PIPELINE_* CI_PROJECT_DIR
		CI_REGISTRY_PASSWORD CI_REPOSITORY_URL CI_RUNNER_* CI_SERVER_* GITLAB_USER_* GITLAB_ENV RUNNER_TEMP_PROJECT_DIR
		CI_CONFIG_REF_URI CI_EXTERNAL_PULL_REQUEST_* CI_TRACEPARENT CI_TRACESTATE CI_UPSTREAM_*
		BUILDKITE_AGENT_* BUILDKITE_BUILD_* BUILDKITE_JOB_* BUILDKITE_STEP_* BUILDKITE_BRANCH BUILDKITE_COMMIT BUILDKITE_MESSAGE
		CIRCLE_BUILD_* CIRCLE_WORKFLOW_* CIRCLE_PIPELINE_* CIRCLE_OIDC_* CIRCLE_BRANCH CIRCLE_SHA1
		BITBUCKET_BUILD_NUMBER BITBUCKET_BRANCH BITBUCKET_COMMIT BITBUCKET_PIPELINE_UUID BITBUCKET_STEP_*`

	// What a command finds in these places counts instead.
	places = `PATH HOME TMPDIR TMP TEMP REVALIDATE_CACHE* REVALIDATE_REMOTE* REVALIDATE_MAX_WATCHES REVALIDATE_NESTED`
)

func sessionGroups() []string { return []string{terminal, shell, user, agentHost, ciRun, places} }

// DescribesSession reports whether a variable only describes the terminal, the shell, the user, an agent's host or one CI run.
func DescribesSession(name string) bool { return isAmong(name, sessionGroups()...) }

// DescribesUserOrRun reports whether a variable is one of those that a script may well be about, such as the branch.
func DescribesUserOrRun(name string) bool { return isAmong(name, user, ciRun, "NO_COLOR") }

func isAmong(name string, groups ...string) bool {
	for _, group := range groups {
		for glob := range strings.FieldsSeq(group) {
			if Matches(glob, name) {
				return true
			}
		}
	}
	return false
}

// Matches reports whether a glob matches a variable's name. Windows ignores the case of names.
func Matches(glob, name string) bool {
	if runtime.GOOS == "windows" {
		glob, name = strings.ToUpper(glob), strings.ToUpper(name)
	}
	if name == "" || glob[0] != name[0] && glob[0] != '*' && glob[0] != '?' { // most end here, and this runs for every command
		return false
	}
	matched, _ := path.Match(glob, name) // the config refuses what could be malformed
	return matched
}
