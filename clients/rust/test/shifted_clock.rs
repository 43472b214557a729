//! Lets a program step its own wall clock. The standard library is linked statically, so it calls
//! this `clock_gettime` in place of the C library's.

use std::ffi::{c_char, c_int, c_long, c_void};
use std::mem;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::sync::LazyLock;

const CLOCK_REALTIME: c_int = 0;
const RTLD_NEXT: isize = -1;
const SECOND: c_long = 1_000_000_000;

type ClockGettime = extern "C" fn(c_int, &mut Timespec) -> c_int;

#[repr(C)]
struct Timespec {
    seconds: c_long,
    nanoseconds: c_long,
}

extern "C" {
    fn dlsym(handle: isize, name: *const c_char) -> *mut c_void;
}

static OFFSET_MS: AtomicI64 = AtomicI64::new(0);
static REAL: LazyLock<ClockGettime> = LazyLock::new(|| {
    // SAFETY: the name ends in a NUL, and the C library defines it with this signature.
    unsafe { mem::transmute(dlsym(RTLD_NEXT, c"clock_gettime".as_ptr())) }
});

/// From now on, this program's wall clock is the machine's plus the offset.
pub fn shift_wall_clock(offset_ms: i64) {
    OFFSET_MS.store(offset_ms, SeqCst);
}

#[no_mangle]
extern "C" fn clock_gettime(clock: c_int, time: &mut Timespec) -> c_int {
    let result = REAL(clock, time);
    if result == 0 && clock == CLOCK_REALTIME {
        let nanoseconds = time.nanoseconds + OFFSET_MS.load(SeqCst) as c_long * 1_000_000;
        time.seconds += nanoseconds.div_euclid(SECOND);
        time.nanoseconds = nanoseconds.rem_euclid(SECOND);
    }
    result
}
