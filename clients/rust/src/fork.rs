//! Keeps a forked child from using what belongs to its parent.
//!
//! A process keeps its generation in a word that a fork clears, which spares each ID a `getpid`
//! system call. A handler from `pthread_atfork` clears it. On Linux the kernel does so too, which
//! covers `_Fork` and a raw `clone`, since those run no handlers.

use std::cell::Cell;
use std::ffi::c_int;
use std::io;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Mutex, MutexGuard};

use crate::lock;

/// The descriptors of all [`PrivateStream`]s. Locked across each fork, so the child's list is exact.
/// A child that ran no handlers leaves them open, since it may have reused their numbers.
static STREAMS: PerProcess<Mutex<Vec<RawFd>>> = PerProcess::empty();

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

/// Returns a number that is higher than in any process from which this one was forked.
#[inline]
fn generation() -> usize {
    static HIGHEST: AtomicUsize = AtomicUsize::new(0);
    let word = generation_word();
    match word.load(Acquire) {
        0 => {
            let fresh = HIGHEST.fetch_add(1, Relaxed) + 1;
            word.compare_exchange(0, fresh, AcqRel, Acquire).err().unwrap_or(fresh)
        }
        known => known,
    }
}

#[cfg(not(target_os = "linux"))]
fn generation_word() -> &'static AtomicUsize {
    static WORD: AtomicUsize = AtomicUsize::new(0);
    &WORD
}

#[cfg(target_os = "linux")]
#[inline]
fn generation_word() -> &'static AtomicUsize {
    static WORD: AtomicPtr<AtomicUsize> = AtomicPtr::new(ptr::null_mut());
    let mut word = WORD.load(Acquire);
    if word.is_null() {
        let page = map_page_that_forks_wipe(); // leaked if another thread wins the race
        word = WORD.compare_exchange(word, page, AcqRel, Acquire).err().unwrap_or(page);
    }
    // SAFETY: the page is aligned, starts as zeros, and is never unmapped.
    unsafe { &*word }
}

#[cfg(target_os = "linux")]
#[cold]
fn map_page_that_forks_wipe() -> *mut AtomicUsize {
    use std::ffi::c_void;

    #[cfg(any(target_env = "musl", target_arch = "riscv32", target_arch = "x86_64"))]
    type Offset = i64;
    #[cfg(not(any(target_env = "musl", target_arch = "riscv32", target_arch = "x86_64")))]
    type Offset = std::ffi::c_long;

    const PROT_READ_WRITE: c_int = 0x3;
    const MAP_PRIVATE_ANONYMOUS: c_int = 0x22;
    const MADV_WIPEONFORK: c_int = 18;
    extern "C" {
        fn mmap(
            address: *mut c_void,
            size: usize,
            protection: c_int,
            flags: c_int,
            fd: c_int,
            offset: Offset,
        ) -> *mut c_void;
        fn madvise(address: *mut c_void, size: usize, advice: c_int) -> c_int;
    }

    let size = size_of::<AtomicUsize>();
    // SAFETY: both calls concern only a new mapping.
    unsafe {
        let page = mmap(ptr::null_mut(), size, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1, 0);
        assert_ne!(page as isize, -1, "mmap is out of memory");
        madvise(page, size, MADV_WIPEONFORK); // Before Linux 4.14, only the handler clears it.
        page.cast()
    }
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
    HELD.set(HELD.take().or_else(|| Some(ManuallyDrop::new(lock(STREAMS.get())))));
}

extern "C" fn in_parent() {
    drop(HELD.take().map(ManuallyDrop::into_inner));
}

extern "C" fn in_child() {
    generation_word().store(0, Relaxed);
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
        Self::empty()
    }

    /// For a static that is used only once `new` has run, which installs the handlers.
    pub const fn empty() -> Self {
        Self { slot: AtomicPtr::new(ptr::null_mut()), owns: PhantomData }
    }

    #[inline]
    pub fn get(&self) -> &T {
        loop {
            let current = self.slot.load(Acquire);
            // SAFETY: a published slot is freed only by drop, which no borrow of self outlives.
            match unsafe { current.as_ref() } {
                Some(slot) if slot.generation == generation() => return &slot.value,
                _ => self.replace(current),
            }
        }
    }

    #[cold]
    fn replace(&self, current: *mut Slot<T>) {
        let fresh = Box::into_raw(Box::new(Slot { generation: generation(), value: T::default() }));
        if self.slot.compare_exchange(current, fresh, AcqRel, Relaxed).is_err() {
            // SAFETY: it came from a Box, and lost the race to be published.
            drop(unsafe { Box::from_raw(fresh) });
        }
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        let slot = *self.slot.get_mut();
        // SAFETY: it came from a Box, and nothing borrows it any more.
        unsafe {
            if !slot.is_null() && (*slot).generation == generation() {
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
        let mut streams = lock(STREAMS.get());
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
        let mut streams = lock(STREAMS.get());
        streams.retain(|&fd| fd != self.as_raw_fd());
        self.0 = None; // closes it while the list is still locked
    }
}
