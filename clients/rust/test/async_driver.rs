//! Puts the tokio client under the conformance suite, with a task for each worker.

macro_rules! wait {
    ($call:expr) => {
        $call.await
    };
}

mod commands;
mod shifted_clock;

use std::future::Future;
use std::io;
use std::sync::LazyLock;

use idgen::AsyncClient as Client;
use tokio::runtime::Runtime;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

fn main() -> io::Result<()> {
    commands::serve()
}

fn block_on<T>(command: impl Future<Output = T>) -> T {
    RUNTIME.block_on(command)
}

fn spawn<T: Send + 'static>(
    command: impl Future<Output = T> + Send + 'static,
) -> impl Future<Output = T> {
    let task = RUNTIME.spawn(command);
    async { task.await.unwrap() }
}
