//! Keeps a forked child from using what belongs to its parent.
//!
//! Handlers from `pthread_atfork` count the forks, which spares each ID a `getpid` system call.

use std::cell::Cell;
use std::ffi::c_int;
use std::io;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Mutex, MutexGuard};

use crate::lock;

/// Rises in the child with every fork.
static GENERATION: AtomicUsize = AtomicUsize::new(0);
/// The descriptors of all [`PrivateStream`]s. Locked across each fork, so the child's list is exact.
static STREAMS: Mutex<Vec<RawFd>> = Mutex::new(Vec::new());

type Streams = MutexGuard<'static, Vec<RawFd>>;

thread_local! {
    /// Without a destructor, so that a thread can still fork while it is exiting.
    static HELD: Cell<Option<ManuallyDrop<Streams>>> = const { Cell::new(None) };
}

extern "C" {
    fn pthread_atfork(
        before: extern "C" fn(),
        parent: extern "C" fn(),
        child: extern "C" fn(),
    ) -> c_int;
}

/// A child could inherit a `Once` that is running, and wait for it for ever. So racing threads may
/// each install the handlers, which bear running twice.
fn install_handlers() {
    static INSTALLED: AtomicBool = AtomicBool::new(false);
    if !INSTALLED.load(Acquire) {
        // SAFETY: the handlers are plain functions that do not unwind.
        let error = unsafe { pthread_atfork(before_fork, in_parent, in_child) };
        assert_eq!(error, 0, "pthread_atfork is out of memory");
        INSTALLED.store(true, Release);
    }
}

extern "C" fn before_fork() {
    HELD.set(HELD.take().or_else(|| Some(ManuallyDrop::new(lock(&STREAMS)))));
}

extern "C" fn in_parent() {
    drop(HELD.take().map(ManuallyDrop::into_inner));
}

extern "C" fn in_child() {
    GENERATION.fetch_add(1, Relaxed);
    if let Some(mut streams) = HELD.take().map(ManuallyDrop::into_inner) {
        for fd in streams.drain(..) {
            // SAFETY: the stream that owned it is in a PerProcess value, or on the stack of a thread
            // that the child lacks. Either way it is never used or dropped again.
            drop(unsafe { OwnedFd::from_raw_fd(fd) });
        }
    }
}

/// A value that a forked child finds reset to its default.
///
/// The inherited one is leaked, since another thread may have been changing it during the fork.
pub struct PerProcess<T> {
    slot: AtomicPtr<Slot<T>>,
    owns: PhantomData<T>,
}

struct Slot<T> {
    generation: usize,
    value: T,
}

impl<T: Default + Send + Sync> PerProcess<T> {
    pub fn new() -> Self {
        install_handlers();
        Self { slot: AtomicPtr::new(Self::allocate()), owns: PhantomData }
    }

    pub fn get(&self) -> &T {
        loop {
            let current = self.slot.load(Acquire);
            // SAFETY: a published slot is freed only by drop, which no borrow of self outlives.
            let slot = unsafe { &*current };
            if slot.generation == GENERATION.load(Relaxed) {
                return &slot.value;
            }
            let fresh = Self::allocate();
            if self.slot.compare_exchange(current, fresh, AcqRel, Relaxed).is_err() {
                // SAFETY: it came from a Box, and lost the race to be published.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }

    fn allocate() -> *mut Slot<T> {
        Box::into_raw(Box::new(Slot { generation: GENERATION.load(Relaxed), value: T::default() }))
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        let slot = *self.slot.get_mut();
        // SAFETY: it came from a Box, and nothing borrows it any more.
        unsafe {
            if (*slot).generation == GENERATION.load(Relaxed) {
                drop(Box::from_raw(slot));
            }
        }
    }
}

/// A stream that a forked child closes at once, before it could reuse the descriptor's number for
/// something else. It must be kept within a [`PerProcess`].
pub struct PrivateStream(Option<UnixStream>);

impl PrivateStream {
    /// `connect` holds up every fork, so it must not block.
    pub fn open(connect: impl FnOnce() -> io::Result<UnixStream>) -> io::Result<Self> {
        let mut streams = lock(&STREAMS);
        let stream = connect()?;
        streams.push(stream.as_raw_fd());
        Ok(Self(Some(stream)))
    }
}

impl Deref for PrivateStream {
    type Target = UnixStream;

    fn deref(&self) -> &UnixStream {
        self.0.as_ref().expect("only drop takes the stream")
    }
}

impl Drop for PrivateStream {
    fn drop(&mut self) {
        let mut streams = lock(&STREAMS);
        streams.retain(|&fd| fd != self.as_raw_fd());
        self.0 = None; // closes it while the list is still locked
    }
}
