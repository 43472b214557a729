//! Frames on one socket.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::socket;
use super::waiting::{Direction, Waiting};
use crate::fork::PrivateStream;
use crate::{Error, Result};

pub const MAX_COUNT: usize = 65_536;
pub const MAGIC: u8 = 0xD1;
const MAX_REQUEST_BODY: usize = 1024;
const MAX_REPLY_BODY: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Op {
    Info = 1,
    Ids = 2,
    ShardIds = 3,
    Sequence = 4,
    Keys = 5,
    Lane = 10,
}

pub fn encode(op: Op, count: u32, body: &[u8]) -> Result<Vec<u8>> {
    if body.len() > MAX_REQUEST_BODY {
        let message = "the name is too long: use at most 64 characters";
        return Err(Error::InvalidArgument(message.into()));
    }
    let size = (body.len() as u16).to_be_bytes();
    Ok([&[MAGIC, op as u8][..], &size, &count.to_be_bytes(), body].concat())
}

pub struct Connection {
    stream: PrivateStream,
    path: PathBuf,
    waiting: Waiting,
    /// The highest ID that it has delivered. The daemon keeps the next ones above it.
    pub highest_id: Option<u64>,
}

impl Connection {
    pub fn open(path: &Path, waiting: Waiting) -> Result<Self> {
        let failed = |source| Error::Connection { socket: path.into(), source };
        let stream = PrivateStream::open(|| socket::connect(path)).map_err(failed)?;
        stream.set_nonblocking(waiting != Waiting::Blocking).map_err(failed)?;
        Ok(Self { stream, path: path.into(), waiting, highest_id: None })
    }

    /// Sends a request, and returns the status and body of its reply.
    pub async fn exchange(&self, frame: &[u8], deadline: Instant) -> Result<(u8, Vec<u8>)> {
        let send = |done| socket::send(&self.stream, &frame[done..]);
        self.transfer(Direction::Write, frame.len(), deadline, send).await?;
        self.waiting.give_way().await;

        let mut header = [0; 8];
        self.read(&mut header, deadline).await?;
        let [magic, status, zero1, zero2, size @ ..] = header;
        let size = u32::from_be_bytes(size) as usize;
        if [magic, zero1, zero2] != [MAGIC, 0, 0] || size > MAX_REPLY_BODY {
            return Err(Error::Protocol(format!("{header:02x?} is not a header")));
        }
        let mut body = vec![0; size];
        self.read(&mut body, deadline).await?;
        Ok((status, body))
    }

    async fn read(&self, buffer: &mut [u8], deadline: Instant) -> Result<()> {
        let size = buffer.len();
        let receive = |done| (&*self.stream).read(&mut buffer[done..]);
        self.transfer(Direction::Read, size, deadline, receive).await
    }

    /// Repeats `step` until `size` bytes have moved. `read_exact` would start the timeout anew with
    /// each byte of a trickle.
    async fn transfer(
        &self,
        direction: Direction,
        size: usize,
        deadline: Instant,
        mut step: impl FnMut(usize) -> io::Result<usize>,
    ) -> Result<()> {
        let lost = |source| Error::Connection { socket: self.path.clone(), source };
        let mut done = 0;
        while done < size {
            let patience = deadline.saturating_duration_since(Instant::now());
            if patience.is_zero() {
                return Err(Error::Timeout);
            }
            match self.waiting.transfer(&self.stream, direction, patience, || step(done)).await {
                Ok(0) => return Err(lost(ErrorKind::UnexpectedEof.into())),
                Ok(moved) => done += moved,
                Err(e) if matches!(e.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => {}
                Err(e) => return Err(lost(e)),
            }
        }
        Ok(())
    }
}
