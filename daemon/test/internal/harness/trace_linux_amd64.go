package harness

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Go program reads the clock through the vDSO, where no library or tracer
// can step in. So the tracer hides the vDSO from its child, which makes it fall
// back on system calls, and answers those that ask for the wall clock. A seccomp
// filter picks them out, so that every other call runs at full speed.
//
// All functions here must run on the one locked thread that starts the child.

const wordSize = 8

func startTraced(cmd *exec.Cmd) error {
	if err := trapWallClock(); err != nil {
		return fmt.Errorf("seccomp: %w", err)
	}
	cmd.SysProcAttr.Ptrace = true
	cmd.SysProcAttr.Setpgid = true // so that serve does not reap children that this thread had before it was locked
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := prepare(cmd.Process.Pid); err != nil {
		return errors.Join(fmt.Errorf("ptrace: %w", err), cmd.Process.Kill(), cmd.Wait())
	}
	return nil
}

// trapWallClock sends clock_gettime(CLOCK_REALTIME) to the tracer. The filter
// binds only this thread and what it forks.
func trapWallClock() error {
	const (
		load          = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		jumpIfEqual   = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		callOffset    = 0 // in struct seccomp_data
		firstArgument = 16
	)
	filter := []unix.SockFilter{
		{Code: load, K: callOffset},
		{Code: jumpIfEqual, K: unix.SYS_CLOCK_GETTIME, Jf: 3},
		{Code: load, K: firstArgument},
		{Code: jumpIfEqual, K: unix.CLOCK_REALTIME, Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_TRACE},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	return nil
}

// prepare takes a child that is stopped at its first instruction, and sets it running.
func prepare(pid int) error {
	if _, _, err := waitFor(pid, 0); err != nil {
		return err
	}
	if err := hideVDSO(pid); err != nil {
		return err
	}
	// Only a tracer that attached by PTRACE_SEIZE can leave a process stopped by
	// SIGSTOP, so park the child and attach again that way.
	if err := ptrace(unix.PTRACE_DETACH, pid, uintptr(unix.SIGSTOP)); err != nil {
		return err
	}
	if _, _, err := waitFor(pid, unix.WUNTRACED); err != nil {
		return err
	}
	if err := ptrace(unix.PTRACE_SEIZE, pid, unix.PTRACE_O_TRACESECCOMP|unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_EXITKILL); err != nil {
		return err
	}
	return unix.Kill(pid, unix.SIGCONT)
}

// hideVDSO blanks the vDSO's entry in the auxiliary vector. A new stack holds
// argc, the arguments and a zero, the environment and a zero, then the vector's pairs.
func hideVDSO(pid int) error {
	const atIgnore, atSysinfoHeader = 1, 33
	var registers unix.PtraceRegs
	err := unix.PtraceGetRegs(pid, &registers)
	wordAt := func(address uintptr) uint64 {
		var word [wordSize]byte
		if err == nil {
			_, err = unix.PtracePeekData(pid, address, word[:])
		}
		return binary.NativeEndian.Uint64(word[:]) // zero after an error, which ends the loops
	}
	address := uintptr(registers.Rsp)
	address += wordSize * uintptr(wordAt(address)+2)
	for wordAt(address) != 0 {
		address += wordSize
	}
	for address += wordSize; wordAt(address) != 0; address += 2 * wordSize {
		if wordAt(address) == atSysinfoHeader {
			_, err = unix.PtracePokeData(pid, address, binary.NativeEndian.AppendUint64(nil, atIgnore))
		}
	}
	return err
}

// serve answers the child's threads until it exits. It ignores errors from
// ptrace, which only mean that a thread was killed while stopped.
func (c *Clock) serve(cmd *exec.Cmd) syscall.WaitStatus {
	for {
		thread, status, err := waitFor(-cmd.Process.Pid, unix.WALL|unix.WNOTHREAD)
		if err != nil {
			panic(fmt.Sprintf("lost the traced process %d: %v", cmd.Process.Pid, err))
		}
		switch event := int(status >> 16); {
		case !status.Stopped():
			if thread == cmd.Process.Pid {
				return status
			}
		case event == unix.PTRACE_EVENT_SECCOMP:
			c.answer(thread)
			_ = unix.PtraceCont(thread, 0)
		case event == unix.PTRACE_EVENT_STOP && status.StopSignal() != unix.SIGTRAP:
			_ = ptrace(unix.PTRACE_LISTEN, thread, 0) // stay stopped until SIGCONT
		case event != 0:
			_ = unix.PtraceCont(thread, 0)
		default:
			_ = unix.PtraceCont(thread, int(status.StopSignal()))
		}
	}
}

// answer stands in for the clock_gettime at which a thread is stopped.
func (c *Clock) answer(thread int) {
	var registers unix.PtraceRegs
	if unix.PtraceGetRegs(thread, &registers) != nil {
		return
	}
	// time.Now could make the very call that the filter traps on this thread too.
	var machine unix.Timeval
	_ = unix.Gettimeofday(&machine)
	timespec, _ := binary.Append(nil, binary.NativeEndian, unix.NsecToTimespec(machine.Nano()+c.offset.Load()))
	_, _ = unix.PtracePokeData(thread, uintptr(registers.Rsi), timespec)
	registers.Orig_rax, registers.Rax = math.MaxUint64, 0 // skip the call, and report success
	_ = unix.PtraceSetRegs(thread, &registers)
}

func waitFor(pid, options int) (thread int, status syscall.WaitStatus, err error) {
	for {
		if thread, err = syscall.Wait4(pid, &status, options, nil); !errors.Is(err, syscall.EINTR) {
			return thread, status, err
		}
	}
}

func ptrace(request, thread int, data uintptr) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(thread), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
