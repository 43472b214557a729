//! What is particular to the tokio client. The conformance suite covers what all clients share.

use std::collections::HashSet;
use std::future::{poll_fn, Future};
use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use idgen::testing::Fake;
use idgen::{AsyncClient, Error};
use tokio::runtime::{Builder, Runtime};
use tokio::task::yield_now;
use tokio::time::{sleep, timeout};

const PATIENCE: Duration = Duration::from_secs(30);

fn one_thread() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

/// Polls a call once, and returns its outcome if it has ended.
async fn poll<T>(call: &mut Pin<Box<impl Future<Output = T>>>) -> Option<T> {
    match poll_fn(|context| Poll::Ready(call.as_mut().poll(context))).await {
        Poll::Ready(outcome) => Some(outcome),
        Poll::Pending => None,
    }
}

/// A socket that a test works by hand, in the folder of a fake.
struct Scripted {
    listener: UnixListener,
    client: AsyncClient,
    fake: Fake,
}

impl Scripted {
    fn new() -> Self {
        let fake = Fake::new();
        let path = fake.socket().with_file_name("scripted");
        let client = AsyncClient::new().with_socket(&path).with_timeout(2 * PATIENCE);
        Self { listener: UnixListener::bind(path).unwrap(), client, fake }
    }

    /// Accepts a connection, and reads its request for IDs.
    fn accept(&self) -> UnixStream {
        self.listener.set_nonblocking(true).unwrap();
        let (mut peer, _) =
            self.listener.accept().expect("the client has not made a new connection");
        peer.set_read_timeout(Some(PATIENCE)).unwrap();
        peer.read_exact(&mut [0; 8]).unwrap();
        peer
    }
}

impl Drop for Scripted {
    fn drop(&mut self) {
        std::fs::remove_file(self.fake.socket().with_file_name("scripted")).unwrap();
    }
}

fn reply(id: u8) -> Vec<u8> {
    [[0xD1, 0, 0, 0, 0, 0, 0, 16], [0, 0, 0, 0, 0, 0, 0, id], [0, 0, 0, 1, 0, 0, 0, 1]].concat()
}

#[test]
fn a_call_that_is_dropped_at_any_byte_of_its_reply_closes_the_connection() {
    for arrived in 0..reply(1).len() {
        let daemon = Scripted::new();
        one_thread().block_on(async {
            let mut dropped = Box::pin(daemon.client.take(1));
            assert!(poll(&mut dropped).await.is_none());
            let mut peer = daemon.accept();
            peer.write_all(&reply(1)[..arrived]).unwrap();
            assert!(poll(&mut dropped).await.is_none());
            drop(dropped);

            let mut later = Box::pin(daemon.client.take(1));
            assert!(poll(&mut later).await.is_none());
            daemon.accept().write_all(&reply(2)).unwrap();
            assert_eq!(later.await.unwrap(), [2]);
            assert_eq!(peer.read(&mut [0]).unwrap(), 0);
        });
    }
}

#[test]
fn a_waiter_that_is_dropped_as_its_turn_comes_passes_it_on() {
    let fake = Fake::new();
    let client = Arc::new(fake.async_client().with_timeout(2 * PATIENCE));
    one_thread().block_on(async {
        let (mut holder, mut waiter) = (Box::pin(client.take(1)), Box::pin(client.take(1)));
        assert!(poll(&mut holder).await.is_none() && poll(&mut waiter).await.is_none());
        let shared = Arc::clone(&client);
        let last = tokio::spawn(async move { shared.take(1).await });
        yield_now().await;
        holder.await.unwrap();
        drop(waiter);
        timeout(PATIENCE, last).await.expect("the last waiter was not woken").unwrap().unwrap();
    });
}

#[test]
fn calls_that_wait_leave_the_thread_to_others() {
    let silent = Scripted::new();
    let absent = AsyncClient::new().with_socket("/nonexistent/idgen.sock").with_timeout(PATIENCE);
    one_thread().block_on(async {
        // One waits for a reply, one for its turn, and one between two dials.
        let mut calls =
            [&silent.client, &silent.client, &absent].map(|client| Box::pin(client.take(1)));
        for _ in 0..5 {
            for call in &mut calls {
                assert!(poll(call).await.is_none());
            }
            sleep(Duration::from_millis(1)).await;
        }
    });
}

#[test]
fn a_dropped_call_does_not_make_later_ones_fail_fast() {
    let daemon = Scripted::new();
    one_thread().block_on(async {
        assert!(timeout(Duration::from_millis(1), daemon.client.take(1)).await.is_err());
        let later = timeout(Duration::from_millis(100), daemon.client.take(1)).await;
        assert!(later.is_err(), "{later:?}");
    });
}

#[test]
fn a_dropped_call_does_not_mark_its_counter_as_failing() {
    let fake = Fake::new();
    let client = fake.async_client().with_timeout(PATIENCE);
    fake.fail(Error::Store("it is away".into()));
    one_thread().block_on(async {
        for _ in 0..2 {
            let outcome = timeout(Duration::from_millis(50), client.next_in_sequence("a")).await;
            assert!(outcome.is_err(), "{outcome:?}");
        }
    });
}

#[test]
fn one_client_serves_runtimes_that_are_idle_or_gone() {
    let fake = Fake::new();
    let (client, idle) = (fake.async_client(), one_thread());
    assert_eq!(idle.block_on(client.next_in_sequence("a")).unwrap(), 1);
    assert_eq!(one_thread().block_on(client.next_in_sequence("a")).unwrap(), 2);
    assert_eq!(one_thread().block_on(client.next_in_sequence("a")).unwrap(), 3);
}

/// Draws by every kind of call for IDs, and drops each call after 1 to 6 polls, as the seed decides.
async fn draw_and_cancel(client: Arc<AsyncClient>, mut seed: u64) -> (Vec<u64>, usize) {
    let (mut ids, mut dropped) = (Vec::new(), 0);
    while ids.len() < 300 {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let (kind, polls, last) = ((seed >> 40) % 3, (seed >> 50) % 6 + 1, ids.last().copied());
        let mut call = Box::pin(async {
            Ok::<_, Error>(match kind {
                0 => vec![client.next().await?],
                1 => vec![client.after(last.unwrap_or(0)).await?],
                _ => client.take(3).await?,
            })
        });
        let mut outcome = None;
        for _ in 0..polls {
            outcome = poll(&mut call).await;
            if outcome.is_some() {
                break;
            }
            sleep(Duration::ZERO).await;
        }
        match outcome {
            Some(drawn) => ids.extend(drawn.unwrap()),
            None => dropped += 1,
        }
    }
    (ids, dropped)
}

#[test]
fn no_id_comes_twice_however_calls_are_dropped() {
    let fake = Fake::new();
    let client = Arc::new(AsyncClient::new().with_socket(fake.socket()).with_timeout(PATIENCE));
    let runtime = Runtime::new().unwrap();
    let tasks = [1, 2, 3, 4].map(|seed| runtime.spawn(draw_and_cancel(Arc::clone(&client), seed)));
    let mut seen = HashSet::new();
    for task in tasks {
        let (ids, dropped) = runtime.block_on(task).unwrap();
        assert!(dropped > 0);
        assert!(ids.is_sorted_by(|a, b| a < b));
        assert!(ids.into_iter().all(|id| seen.insert(id)));
    }
}
