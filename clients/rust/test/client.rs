//! What is particular to Rust. The conformance suite covers what all clients share.

use std::ffi::c_int;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};
use std::{env, fs, mem, process, thread};

use idgen::{Client, Error};

const PATIENCE: Duration = Duration::from_secs(30);

extern "C" {
    fn fork() -> c_int;
    fn alarm(seconds: u32) -> u32;
    fn waitpid(pid: c_int, status: *mut c_int, options: c_int) -> c_int;
    fn recv(fd: c_int, bytes: *mut u8, size: usize, flags: c_int) -> isize;
    fn _exit(status: c_int) -> !;
}

/// The daemon's end of a socket, which a test works by hand.
struct FakeDaemon {
    listener: UnixListener,
    path: PathBuf,
}

impl FakeDaemon {
    fn new(name: &str) -> Self {
        let path = env::temp_dir().join(format!("idgen-{}-{name}", process::id()));
        Self { listener: UnixListener::bind(&path).unwrap(), path }
    }

    fn client(&self) -> Client {
        Client::new().with_socket(&self.path).with_timeout(PATIENCE).with_max_age(Duration::MAX)
    }

    fn accept(&self) -> UnixStream {
        accept(&self.listener)
    }

    /// Leaves the ID 3 in the client's batch, and returns its connection.
    fn prefetch_one(&self, client: &Client) -> UnixStream {
        thread::scope(|scope| {
            scope.spawn(|| assert_eq!([client.next().unwrap(), client.next().unwrap()], [1, 2]));
            let peer = self.accept();
            reply(&peer, 1, request(&peer));
            reply(&peer, 2, request(&peer));
            peer
        })
    }

    /// Grants a lane of the IDs 201 to 208 for the next 49 days, and returns its connection.
    fn grant_lane(&self, client: &Client) -> UnixStream {
        let mut lane_peer = thread::scope(|scope| {
            scope.spawn(|| {
                assert_eq!(client.next().unwrap(), 1);
                thread::sleep(Duration::from_millis(110)); // until the first ask is due
                assert_eq!(client.next().unwrap(), 2);
            });
            let peer = self.accept();
            request(&peer);
            reply(&peer, 1, 1);
            request(&peer);
            reply(&peer, 2, 1);
            self.listener.accept().unwrap().0
        });
        request(&lane_peer);
        let start_ms = UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
        let wide_fields = [201, 1 << 22, start_ms, u64::MAX].map(u64::to_be_bytes).concat();
        let narrow_fields = [1, u32::MAX, u32::MAX, 8 << 16].map(u32::to_be_bytes).concat();
        let header = vec![0xD1, 0, 0, 0, 0, 0, 0, 48];
        lane_peer.write_all(&[header, wide_fields, narrow_fields].concat()).unwrap();
        lane_peer
    }

    /// Serves the ID 100 on a new connection, and waits for the child to succeed.
    fn serve(&self, child: Child) {
        let listener = self.listener.try_clone().unwrap();
        // Not joined: a child that fails may never connect.
        thread::spawn(move || {
            let peer = accept(&listener);
            reply(&peer, 100, request(&peer));
        });
        child.succeeds();
    }
}

impl Drop for FakeDaemon {
    fn drop(&mut self) {
        fs::remove_file(&self.path).unwrap();
    }
}

/// Passes over a lane's connection, which a client makes once it has run for 100 ms.
fn accept(listener: &UnixListener) -> UnixStream {
    const LANE: u8 = 10;
    const MSG_PEEK: c_int = 2;
    loop {
        let (peer, _) = listener.accept().unwrap();
        peer.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut start = [0; 2];
        // SAFETY: the pointer and the size come from one array.
        unsafe { recv(peer.as_raw_fd(), start.as_mut_ptr(), start.len(), MSG_PEEK) };
        if start[1] != LANE {
            return peer;
        }
        mem::forget(peer); // while it is open and unanswered, the client makes no other
    }
}

/// Waits for a request and returns its count.
fn request(mut peer: &UnixStream) -> u32 {
    let mut frame = [0; 64];
    assert!(peer.read(&mut frame).unwrap() >= 8, "the client hung up");
    u32::from_be_bytes(frame[4..8].try_into().unwrap())
}

fn reply(mut peer: &UnixStream, first: u64, length: u32) {
    let header = [0xD1, 0, 0, 0, 0, 0, 0, 16];
    let frame = [&header[..], &first.to_be_bytes(), &length.to_be_bytes(), &[0, 0, 0, 1]];
    peer.write_all(&frame.concat()).unwrap();
}

struct Child(c_int);

impl Child {
    fn start(work: impl FnOnce()) -> Self {
        Self::start_by(fork, work)
    }

    fn start_by(fork: unsafe extern "C" fn() -> c_int, work: impl FnOnce()) -> Self {
        // SAFETY: the child never returns into the test harness, and the alarm ends one that hangs.
        unsafe {
            let pid = fork();
            assert_ne!(pid, -1);
            if pid == 0 {
                alarm(60);
                _exit(panic::catch_unwind(AssertUnwindSafe(work)).is_err().into());
            }
            Self(pid)
        }
    }

    fn succeeds(self) {
        let mut status = -1;
        // SAFETY: the pointer is to a live local.
        unsafe { waitpid(self.0, &mut status, 0) };
        assert_eq!(status, 0, "the child failed");
    }
}

#[test]
fn clients_and_errors_cross_threads() {
    fn shareable<T: Send + Sync + 'static>() {}
    shareable::<Client>();
    shareable::<Error>();

    let daemon = FakeDaemon::new("threads");
    let client = daemon.client().with_timeout(Duration::MAX);
    let _peer = daemon.prefetch_one(&client);
    assert_eq!(thread::spawn(move || client.next()).join().unwrap().unwrap(), 3);
}

#[test]
fn a_child_leaves_the_batch_and_the_connection_to_its_parent() {
    let daemon = FakeDaemon::new("batch");
    let client = daemon.client();
    let peer = daemon.prefetch_one(&client);
    daemon.serve(Child::start(|| assert_eq!(client.next().unwrap(), 100)));

    assert_eq!(client.next().unwrap(), 3);
    reply(&peer, 4, 1);
    assert_eq!(client.next().unwrap(), 4);
}

#[test]
fn a_child_neither_uses_nor_returns_the_lane() {
    let daemon = FakeDaemon::new("lane");
    let mut client = Some(daemon.client());
    let mut lane_peer = daemon.grant_lane(client.as_ref().unwrap());
    assert_eq!(client.as_ref().unwrap().next().unwrap(), 201);
    daemon.serve(Child::start(|| assert_eq!(client.take().unwrap().next().unwrap(), 100)));
    Child::start(|| client = None).succeeds();

    assert_eq!(client.unwrap().next().unwrap(), 202);
    let mut frame = [0; 64];
    let size = lane_peer.read(&mut frame).unwrap();
    assert_eq!(frame[8..size], 202_u64.to_be_bytes());
}

#[test]
fn a_child_works_though_another_thread_was_inside_a_call() {
    let daemon = FakeDaemon::new("inside");
    let client = daemon.client();
    thread::scope(|scope| {
        let inside = scope.spawn(|| client.next());
        let peer = daemon.accept();
        request(&peer);
        daemon.serve(Child::start(|| assert_eq!(client.next().unwrap(), 100)));

        reply(&peer, 7, 1);
        assert_eq!(inside.join().unwrap().unwrap(), 7);
    });
}

#[test]
fn a_child_closes_the_connection_at_once_and_only_once() {
    let daemon = FakeDaemon::new("close");
    let mut client = Some(daemon.client());
    let mut peer = daemon.prefetch_one(client.as_ref().unwrap());
    let (mut go, mut wait) = UnixStream::pair().unwrap();
    let child = Child::start(|| {
        wait.read_exact(&mut [0]).unwrap();
        // One of these gets the number that the connection had.
        let files: Vec<_> = (0..64).map(|_| fs::File::open("/dev/null").unwrap()).collect();
        client = None;
        assert!(files.iter().all(|file| file.metadata().is_ok()));
    });

    drop(client);
    assert_eq!(peer.read(&mut [0]).unwrap(), 0, "the idle child kept the connection open");
    go.write_all(&[0]).unwrap();
    child.succeeds();
}

/// `_Fork` runs no fork handlers, not even the allocator's. So each test first moves to a process
/// in which no other test's thread can hold a lock.
#[cfg(target_os = "linux")]
mod without_fork_handlers {
    use std::collections::HashSet;

    use super::*;

    extern "C" {
        fn _Fork() -> c_int;
        fn dup2(from: c_int, to: c_int) -> c_int;
    }

    #[test]
    fn a_child_leaves_the_batch_and_the_connection_to_its_parent() {
        let daemon = FakeDaemon::new("bare-batch");
        let client = daemon.client();
        Child::start(|| {
            let peer = daemon.prefetch_one(&client);
            reply(&peer, 4, 1); // for whoever uses the parent's connection next
            daemon.serve(Child::start_by(_Fork, || {
                assert_eq!(client.next().unwrap(), 100);
            }));
            assert_eq!([client.next().unwrap(), client.next().unwrap()], [3, 4]);
        })
        .succeeds();
    }

    #[test]
    fn a_child_neither_uses_nor_returns_the_lane() {
        let daemon = FakeDaemon::new("bare-lane");
        let mut client = Some(daemon.client());
        Child::start(|| {
            let mut lane_peer = daemon.grant_lane(client.as_ref().unwrap());
            assert_eq!(client.as_ref().unwrap().next().unwrap(), 201);
            Child::start_by(_Fork, || client = None).succeeds();
            daemon.serve(Child::start_by(_Fork, || {
                assert_eq!(client.take().unwrap().next().unwrap(), 100);
            }));

            assert_eq!(client.take().unwrap().next().unwrap(), 202);
            let mut frame = [0; 64];
            let size = lane_peer.read(&mut frame).unwrap();
            assert_eq!(frame[8..size], 202_u64.to_be_bytes());
        })
        .succeeds();
    }

    #[test]
    fn children_repeat_no_random_value() {
        let client = Client::new();
        // These parts are random, so that the passing of time cannot hide a repeat.
        let draw = || {
            [
                client.next_uuid4().unwrap().0.to_vec(),
                client.next_uuid7().unwrap().0[12..].to_vec(),
                client.next_object_id().unwrap().0[4..].to_vec(),
                client.next_token(16, None).unwrap().into_bytes(),
            ]
        };
        Child::start(|| {
            let sizes = draw().map(|value| value.len());
            let (mut writer, mut reader) = UnixStream::pair().unwrap();
            let mut report = || writer.write_all(&draw().concat()).unwrap();
            Child::start_by(_Fork, &mut report).succeeds();
            Child::start_by(_Fork, &mut report).succeeds();
            report();
            let mut seen = HashSet::new();
            for size in sizes.repeat(3) {
                let mut value = vec![0; size];
                reader.read_exact(&mut value).unwrap();
                assert!(seen.insert(value));
            }
        })
        .succeeds();
    }

    #[test]
    fn a_child_keeps_the_descriptors_that_it_has_reused() {
        let daemon = FakeDaemon::new("bare-reuse");
        let mut client = Some(daemon.client());
        Child::start(|| {
            let _peer = daemon.prefetch_one(client.as_ref().unwrap());
            Child::start_by(_Fork, || {
                // SAFETY: nothing that owned these descriptors uses them in this process again.
                assert!((3..256).all(|fd| unsafe { dup2(2, fd) } == fd));
                let all_are_open = || {
                    (3..256).all(|fd| fs::symlink_metadata(format!("/proc/self/fd/{fd}")).is_ok())
                };
                Child::start(|| assert!(all_are_open())).succeeds();
                client = None;
                assert!(all_are_open());
            })
            .succeeds();
        })
        .succeeds();
    }
}

#[test]
fn random_values_keep_their_kinds_of_error() {
    let client = Client::new();
    assert!(matches!(client.next_token(15, None), Err(Error::InvalidArgument(_))));
    assert!(matches!(client.next_token(20, Some("runes")), Err(Error::BadRequest(_))));
    assert!(matches!(client.uuid4(usize::MAX), Err(Error::InvalidArgument(_))));
}

#[test]
fn prefetched_ids_do_not_wait_for_a_slow_call() {
    let daemon = FakeDaemon::new("slow");
    let client = daemon.client();
    let peer = daemon.prefetch_one(&client);
    thread::scope(|scope| {
        let slow = scope.spawn(|| client.take(1));
        request(&peer);
        assert_eq!(client.next().unwrap(), 3);
        reply(&peer, 50, 1);
        assert_eq!(slow.join().unwrap().unwrap(), [50]);
    });
}

#[test]
fn a_refused_after_does_not_cost_the_order() {
    const CLOCK: u8 = 5;
    const BLOCKED: u8 = 9;
    let daemon = FakeDaemon::new("after");
    let client = daemon.client();
    // Shut down, since the children of other tests may hold copies of the descriptor.
    daemon.prefetch_one(&client).shutdown(Shutdown::Both).unwrap();
    let mut peer = thread::scope(|scope| {
        scope.spawn(|| assert!(matches!(client.after(200), Err(Error::Blocked(_)))));
        let mut peer = daemon.accept();
        for status in [CLOCK, BLOCKED] {
            request(&peer);
            peer.write_all(&[0xD1, status, 0, 0, 0, 0, 0, 0]).unwrap();
        }
        peer
    });

    reply(&peer, 4, 1);
    assert_eq!(client.take(1).unwrap(), [4]);
    let mut frame = [0; 64];
    let size = peer.read(&mut frame).unwrap();
    assert_eq!(frame[8..size], 3_u64.to_be_bytes());
}

#[cfg(target_os = "linux")]
mod linux {
    use std::os::unix::thread::{JoinHandleExt, RawPthread};

    use super::*;

    const SIGPIPE: c_int = 13;
    const SIGUSR1: c_int = 10;
    const SIG_DFL: usize = 0;

    extern "C" {
        fn listen(fd: c_int, backlog: c_int) -> c_int;
        fn signal(number: c_int, handler: usize) -> usize;
        fn pthread_kill(thread: RawPthread, number: c_int) -> c_int;
    }

    extern "C" fn ignore_signal(_: c_int) {}

    #[test]
    fn signals_neither_break_a_call_nor_put_off_its_deadline() {
        let daemon = FakeDaemon::new("signals");
        let client = daemon.client().with_timeout(Duration::from_millis(300));
        // SAFETY: the handler does nothing.
        unsafe { signal(SIGUSR1, ignore_signal as *const () as usize) };
        let caller = thread::spawn(move || client.next());
        while !caller.is_finished() {
            // SAFETY: the thread has not been joined, so its handle is valid.
            unsafe { pthread_kill(caller.as_pthread_t(), SIGUSR1) };
            thread::sleep(Duration::from_millis(1));
        }
        assert!(matches!(caller.join().unwrap(), Err(Error::Timeout)));
    }

    #[test]
    fn a_full_backlog_does_not_outlast_the_deadline() {
        let daemon = FakeDaemon::new("backlog");
        // SAFETY: listen takes no pointers.
        assert_eq!(unsafe { listen(daemon.listener.as_raw_fd(), 0) }, 0);
        let _waiting = UnixStream::connect(&daemon.path).unwrap();
        let client = daemon.client().with_timeout(Duration::from_millis(500));
        Child::start(|| assert!(matches!(client.next(), Err(Error::Connection { .. })))).succeeds();
    }

    #[test]
    fn a_closed_connection_raises_no_sigpipe() {
        let daemon = FakeDaemon::new("sigpipe");
        let child = Child::start(|| {
            // SAFETY: the default action is no function of ours.
            unsafe { signal(SIGPIPE, SIG_DFL) };
            assert_eq!(daemon.client().take(2).unwrap(), [1, 100]);
        });
        let peer = daemon.accept();
        request(&peer);
        // Before the reply, so that the next write is sure to fail.
        peer.shutdown(Shutdown::Read).unwrap();
        reply(&peer, 1, 1);
        daemon.serve(child);
    }
}
