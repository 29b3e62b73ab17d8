package trace

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"revalidate/internal/shell"
)

// runDirect runs cmd in a job object, which its descendants cannot leave and
// which Windows ends if we die. It starts suspended, so that it starts no child before it is in the job.
func runDirect(ctx context.Context, c Command, cmd *exec.Cmd, sink *os.File) (result Result, _ error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return Result{}, cannotStart(c, err)
	}
	defer func() {
		if result.End == nil {
			_ = windows.CloseHandle(job)
		}
	}()
	if err := limitJob(job, windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE); err != nil {
		return Result{}, cannotStart(c, err)
	}
	cmd.Stdout, cmd.Stderr = sink, sink
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW}
	shell.QuoteForBatch(cmd)
	if err := cmd.Start(); err != nil {
		return Result{}, cannotStart(c, err)
	}
	if err := resumeIn(job, uint32(cmd.Process.Pid)); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return Result{}, cannotStart(c, err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case <-ctx.Done():
		return Result{}, errors.Join(stopped(ctx), windows.TerminateJobObject(job, 1))
	case err := <-exited:
		if cmd.ProcessState == nil {
			return Result{}, err
		}
	}
	if c.Linger && cmd.ProcessState.Success() {
		return Result{End: func() Result {
			_ = windows.CloseHandle(job)
			return Result{}
		}}, nil
	}
	return Result{ExitCode: cmd.ProcessState.ExitCode()}, nil
}

func limitJob(job windows.Handle, flags uint32) error {
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	limits.BasicLimitInformation.LimitFlags = flags
	var pinner runtime.Pinner // the call takes the address as a plain number
	pinner.Pin(limits)
	defer pinner.Unpin()
	_, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits)))
	return err
}

func resumeIn(job windows.Handle, pid uint32) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, pid)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(process) }()
	if err := windows.AssignProcessToJobObject(job, process); err != nil {
		return err
	}
	threads, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPTHREAD, 0)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(threads) }()
	entry := windows.ThreadEntry32{Size: uint32(unsafe.Sizeof(windows.ThreadEntry32{}))}
	for err = windows.Thread32First(threads, &entry); err == nil && entry.OwnerProcessID != pid; {
		err = windows.Thread32Next(threads, &entry)
	}
	if err != nil {
		return err
	}
	thread, err := windows.OpenThread(windows.THREAD_SUSPEND_RESUME, false, entry.ThreadID)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(thread) }()
	_, err = windows.ResumeThread(thread)
	return err
}

// drain gives the copying time to empty the pipe. Pipes have no deadlines
// here, so it cannot be stopped while a lingering process holds the other end.
func (c *capture) drain() {
	select {
	case <-c.done:
	case <-time.After(termTimeout):
	}
}
