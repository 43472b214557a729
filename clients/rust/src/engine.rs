//! What both clients are made of: the settings, the state, and the steps that all calls share.

use std::future::Future;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fmt};

use crate::connection::{Op, MAX_COUNT};
use crate::fork::PerProcess;
use crate::ids::{Ids, Plan};
use crate::session::{Call, Session, Turn};
use crate::waiting::Waiting;
use crate::{timeout, Error, Result};

const TICK_WAIT: Duration = Duration::from_millis(1);

pub struct Engine {
    socket: PathBuf,
    timeout: Result<Duration, String>,
    max_age: Duration,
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

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Ok(timeout), ..self }
    }

    pub fn with_max_age(self, max_age: Duration) -> Self {
        Self { max_age, ..self }
    }

    pub fn describe(&self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(name)
            .field("socket", &self.socket)
            .field("timeout", &self.timeout)
            .field("max_age", &self.max_age)
            .finish_non_exhaustive()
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
        let mut call = self.call(Op::Ids)?;
        let refill = |turn| self.ids().refill(turn, self.max_age);
        loop {
            match plan {
                Plan::Drawn(id) => return Ok(id),
                Plan::Ask => return call.run(refill).await,
                Plan::AskQuickly => match call.run_quickly(refill).await? {
                    Some(id) => return Ok(id),
                    None => self.ids().rest(),
                },
                Plan::Rest => {
                    call.check_deadline()?;
                    call.pause(TICK_WAIT).await;
                }
            }
            plan = self.draw();
        }
    }

    /// Gets exactly `count` IDs straight from the daemon.
    pub async fn take(&self, count: usize, after: Option<u64>) -> Result<Vec<u64>> {
        self.collect(Op::Ids, count, |turn, wanted| self.ids().fetch(turn, wanted, after)).await
    }

    /// Gets exactly `count` items of any other kind. `parse` reads those of one reply.
    pub async fn items<I: IntoIterator>(
        &self,
        op: Op,
        body: &[u8],
        count: usize,
        parse: impl Fn(&[u8], u32) -> Result<I>,
    ) -> Result<Vec<I::Item>> {
        let parse = &parse;
        self.collect(op, count, |mut turn, wanted| async move {
            turn.request(op, wanted, body, |reply| parse(reply, wanted)).await
        })
        .await
    }

    async fn collect<'a, I: IntoIterator, F: Future<Output = Result<I>>>(
        &'a self,
        op: Op,
        count: usize,
        fetch: impl Fn(Turn<'a>, u32) -> F,
    ) -> Result<Vec<I::Item>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let mut call = self.call(op)?;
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

    fn call(&self, op: Op) -> Result<Call<'_>> {
        let timeout = self.timeout.clone().map_err(Error::InvalidArgument)?;
        Ok(self.state.get().session.call(op, &self.socket, self.waiting, timeout))
    }
}
