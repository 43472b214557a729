//! The core of both clients: all that concerns the daemon.

mod call;
pub mod connection;
mod counters;
mod ids;
mod lane;
mod lane_keeper;
mod retry;
pub mod runs;
mod socket;
mod timeout;
mod turns;
pub mod waiting;

use std::future::Future;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fmt};

use crate::fork::PerProcess;
use crate::Result;
use call::{Call, Session, Turn};
use connection::{Op, MAX_COUNT};
use ids::Ids;
pub use ids::Plan;
use waiting::Waiting;

const TICK_WAIT: Duration = Duration::from_millis(1);

pub struct Engine {
    socket: PathBuf,
    /// The error is a message for each call to report.
    pub timeout: Result<Duration, String>,
    pub max_age: Duration,
    waiting: Waiting,
    state: PerProcess<State>,
}

#[derive(Default)]
struct State {
    ids: Ids,
    session: Session,
}

impl Engine {
    pub fn new(waiting: Waiting) -> Self {
        let named = env::var_os("IDGEN_SOCKET").filter(|path| !path.is_empty());
        Self {
            socket: named.unwrap_or_else(|| "/run/idgen.sock".into()).into(),
            timeout: timeout::from_environment(),
            max_age: Duration::from_millis(10),
            waiting,
            state: PerProcess::new(),
        }
    }

    pub fn with_socket(self, socket: PathBuf) -> Self {
        Self { socket, state: PerProcess::new(), ..self }
    }

    /// Draws one ID without waiting, or returns a plan to [`follow`](Self::follow).
    #[inline]
    pub fn draw(&self) -> Plan {
        if self.max_age.is_zero() || self.timeout.is_err() {
            return Plan::Ask;
        }
        self.ids().draw(&self.socket, self.max_age)
    }

    /// While there is a lane, a call never waits long for the daemon: the next tick brings more IDs.
    pub async fn follow(&self, mut plan: Plan) -> Result<u64> {
        let mut call = Call::new(self, Op::Ids, &[])?;
        let refill = |turn| self.ids().refill(turn, self.max_age);
        loop {
            match plan {
                Plan::Drawn(id) => return Ok(id),
                Plan::Ask => return call.run(refill).await,
                Plan::AskQuickly => match call.run_quickly(refill).await? {
                    Some(id) => return Ok(id),
                    None => self.ids().rest(),
                },
                Plan::Rest if call.time_left().is_zero() => return Err(call.expire()),
                Plan::Rest => call.pause(TICK_WAIT).await,
            }
            plan = self.draw();
        }
    }

    /// Gets exactly `count` IDs straight from the daemon.
    pub async fn take(&self, count: usize, after: Option<u64>) -> Result<Vec<u64>> {
        self.collect(Op::Ids, &[], count, |turn, wanted| self.ids().fetch(turn, wanted, after))
            .await
    }

    /// Gets exactly `count` items of any other kind. `parse` reads those of one reply.
    pub async fn items<I: IntoIterator>(
        &self,
        op: Op,
        body: &[u8],
        count: usize,
        parse: fn(&[u8], u32) -> Result<I>,
    ) -> Result<Vec<I::Item>> {
        self.collect(op, body, count, |turn, wanted| async move {
            turn.request(op, wanted, body, |reply| parse(reply, wanted)).await
        })
        .await
    }

    async fn collect<'a, I: IntoIterator, F: Future<Output = Result<I>>>(
        &'a self,
        op: Op,
        body: &[u8],
        count: usize,
        fetch: impl Fn(Turn<'a>, u32) -> F,
    ) -> Result<Vec<I::Item>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let mut call = Call::new(self, op, body)?;
        let mut items = Vec::with_capacity(count.min(MAX_COUNT));
        while items.len() < count {
            let wanted = (count - items.len()).min(MAX_COUNT) as u32;
            items.extend(call.run(|turn| fetch(turn, wanted)).await?);
        }
        Ok(items)
    }

    #[inline]
    fn ids(&self) -> &Ids {
        &self.state.get().ids
    }

    fn session(&self) -> &Session {
        &self.state.get().session
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { socket, timeout, max_age, .. } = self;
        write!(f, "socket: {socket:?}, timeout: {timeout:?}, max_age: {max_age:?}")
    }
}
