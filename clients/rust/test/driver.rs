//! Puts the blocking client under the conformance suite, with a thread for each worker.

macro_rules! wait {
    ($call:expr) => {
        $call
    };
}

mod commands;
mod shifted_clock;

use std::future::Future;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::{io, thread};

use idgen::Client;

fn main() -> io::Result<()> {
    commands::serve()
}

/// With this client no command ever yields, so one poll runs it to its end.
fn block_on<T>(command: impl Future<Output = T>) -> T {
    struct Unused;
    impl Wake for Unused {
        fn wake(self: Arc<Self>) {}
    }
    match pin!(command).poll(&mut Context::from_waker(&Waker::from(Arc::new(Unused)))) {
        Poll::Ready(answer) => answer,
        Poll::Pending => unreachable!(),
    }
}

fn spawn<T: Send + 'static>(
    command: impl Future<Output = T> + Send + 'static,
) -> impl Future<Output = T> {
    let thread = thread::spawn(|| block_on(command));
    async { thread.join().unwrap() }
}
