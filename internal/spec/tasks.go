package spec

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// task is a list item with a checkbox.
type task struct {
	Place
	ticked bool
	// title is its first paragraph. details is the lines under it, without those of its subtasks.
	title, details string
	// self is set if the item is a requirement.
	self *Requirement
}

func readTasks(file string, page []*block) (tasks []task) {
	for _, b := range page {
		if !b.checkbox {
			continue
		}
		var details []string
		for i := 0; i < len(b.within); i++ {
			if inner := b.within[i]; inner.checkbox {
				i += len(inner.within)
			} else if inner.kind != code {
				details = append(details, inner.text)
			}
		}
		tasks = append(tasks, task{Place{file, b.line}, b.ticked, b.text, strings.Join(details, "\n\n"), b.defines})
	}
	return tasks
}

// allTasks returns the tasks in the spec files and in the task lists.
func (s *Set) allTasks() (tasks []task) {
	if s == nil {
		return nil
	}
	for _, doc := range s.specs {
		tasks = append(tasks, doc.tasks...)
	}
	for _, f := range s.taskLists {
		tasks = append(tasks, readTasks(f.Path, parseMarkdown(f.Data))...)
	}
	return tasks
}

var taskNumber = lazy(`^(?:T-?\d+[a-z]?|\d+(?:\.\d+)*)[.:)]? `)

// text returns all that a task says, without its number.
func (t task) text() string {
	return t.title[len(taskNumber().FindString(t.title)):] + "\n\n" + t.details
}

// words returns the words of a task in lower case, without its number.
func (t task) words() []string {
	return strings.FieldsFunc(strings.ToLower(t.text()), func(r rune) bool { return !isWordRune(r) && r != '-' })
}

// storiesIn returns the numbers of the user stories that a text mentions, as "US1" or "User Story 1".
func storiesIn(text string) (stories []int) {
	for _, label := range []string{"US", "US-", "Story ", "story "} {
		for before, rest, found := strings.Cut(text, label); found; before, rest, found = strings.Cut(rest, label) {
			digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
			if digits == "" || strings.TrimRightFunc(before, unicode.IsLetter) != before {
				continue
			}
			if n, err := strconv.Atoi(digits); err == nil && !slices.Contains(stories, n) {
				stories = append(stories, n)
			}
		}
	}
	return stories
}
