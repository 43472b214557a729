//! Runs the commands of the conformance suite, which daemon/test/conformance/README.md defines.
//! Each of the two drivers supplies a `Client`, and the ways to wait for it.

use std::ffi::c_int;
use std::future::Future;
use std::io;
use std::pin::Pin;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use idgen::{Decoded, Error, Key, Layout, Result};

use crate::{block_on, shifted_clock, spawn, Client};

type Answer = Result<Vec<String>>;

pub fn serve() -> io::Result<()> {
    let mut client = Arc::new(Client::new());
    for line in io::stdin().lines() {
        let line = line?;
        if let Some(settings) = line.strip_prefix("open ") {
            print(open(settings).map(|opened| client = Arc::new(opened)).map(|()| Vec::new()));
        } else if let Some(command) = line.strip_prefix("fork ") {
            in_child(|| print(block_on(run(Arc::clone(&client), command.into()))));
        } else {
            print(block_on(run(Arc::clone(&client), line)));
        }
    }
    Ok(())
}

fn print(answer: Answer) {
    match answer {
        Ok(values) if values.is_empty() => println!("ok"),
        Ok(values) => println!("ok {}", values.join(" ")),
        Err(error) => println!("error {} {}", kind(&error), error.to_string().replace('\n', " ")),
    }
}

fn in_child(work: impl FnOnce()) {
    extern "C" {
        fn fork() -> c_int;
        fn waitpid(pid: c_int, status: *mut c_int, options: c_int) -> c_int;
        fn _exit(status: c_int) -> !;
    }
    // SAFETY: only this thread reads commands and prints, so the child finds those locks free.
    unsafe {
        let child = fork();
        if child == 0 {
            work();
            _exit(0);
        }
        assert_eq!(waitpid(child, &mut 0, 0), child);
    }
}

fn open(settings: &str) -> Result<Client> {
    let words: Vec<_> = settings.splitn(3, ' ').collect();
    let client = Client::new()
        .with_timeout(Duration::from_millis(number(words[0])?))
        .with_max_age(Duration::from_millis(number(words[1])?));
    Ok(match words.get(2) {
        Some(socket) => client.with_socket(socket),
        None => client,
    })
}

/// Boxed, since commands nest.
fn run(client: Arc<Client>, command: String) -> Pin<Box<dyn Future<Output = Answer> + Send>> {
    Box::pin(async move {
        let words: Vec<_> = command.split(' ').collect();
        let nested = |skipped: usize| run(Arc::clone(&client), words[skipped..].join(" "));
        match words[..] {
            ["repeat", n, ..] => {
                let mut answers = Vec::new();
                for _ in 0..number(n)? {
                    answers.push(nested(2).await?);
                }
                Ok(answers.concat())
            }
            ["parallel", n, ..] => {
                let mut outcomes = Vec::new();
                for worker in Vec::from_iter((0..number(n)?).map(|_| spawn(nested(2)))) {
                    outcomes.push(worker.await);
                }
                Ok(outcomes.into_iter().collect::<Result<Vec<_>>>()?.join(&"/".to_owned()))
            }
            ["background", ..] => {
                drop(spawn(nested(1)));
                Ok(Vec::new())
            }
            ["clock", offset_ms] => {
                shifted_clock::shift_wall_clock(number(offset_ms)?);
                Ok(Vec::new())
            }
            ["layout", ..] => offline(&words[1..]),
            _ => call(&client, &words).await,
        }
    })
}

async fn call(client: &Client, words: &[&str]) -> Answer {
    let named = |alphabet| Some(alphabet).filter(|&name| name != "-");
    let with_expiry = |key: Key| format!("{}@{}", key.text, key.expires.map_or(0, unix_ms));
    Ok(match *words {
        ["next"] => texts([wait!(client.next())?]),
        ["after", id] => texts([wait!(client.after(number(id)?))?]),
        ["take", n] => texts(wait!(client.take(number(n)?))?),
        ["shard", shard, "1"] => texts([wait!(client.next_in_shard(number(shard)?))?]),
        ["shard", shard, n] => texts(wait!(client.shard_ids(number(shard)?, number(n)?))?),
        ["sequence", name, "1"] => texts([wait!(client.next_in_sequence(name))?]),
        ["sequence", name, n] => texts(wait!(client.sequence(name, number(n)?))?),
        ["scoped", name, scope, "1"] => texts([wait!(client.next_in_scope(name, scope))?]),
        ["scoped", name, scope, n] => {
            texts(wait!(client.scoped_sequence(name, scope, number(n)?))?)
        }
        ["keys", pool, "1"] => vec![with_expiry(wait!(client.next_key(pool))?)],
        ["keys", pool, n] => {
            texts(wait!(client.keys(pool, number(n)?))?.into_iter().map(with_expiry))
        }
        ["uuid4", "1"] => texts([wait!(client.next_uuid4())?]),
        ["uuid4", n] => texts(wait!(client.uuid4(number(n)?))?),
        ["uuid7", "1"] => texts([wait!(client.next_uuid7())?]),
        ["uuid7", n] => texts(wait!(client.uuid7(number(n)?))?),
        ["objectid", "1"] => texts([wait!(client.next_object_id())?]),
        ["objectid", n] => texts(wait!(client.object_ids(number(n)?))?),
        ["tokens", "1", length, alphabet] => {
            vec![wait!(client.next_token(number(length)?, named(alphabet)))?]
        }
        ["tokens", n, length, alphabet] => {
            wait!(client.tokens(number(n)?, number(length)?, named(alphabet)))?
        }
        ["info"] => {
            let info = wait!(client.info())?;
            vec![texts(info.iter().map(|(key, value)| format!("{key}={value}"))).join("\t")]
        }
        ["decode", id] => parts(wait!(client.decode(number(id)?))?),
        ["bounds", from, to] => bounds(&wait!(client.layout())?, from, to)?,
        _ => panic!("unknown command: {words:?}"),
    })
}

fn offline(words: &[&str]) -> Answer {
    let [text, epoch_ms, tick_ms, unsigned, ref command @ ..] = *words else {
        panic!("too few words: {words:?}");
    };
    let mut layout = text.replace('_', " ").parse::<Layout>()?.with_unsigned(unsigned == "true");
    if epoch_ms != "-" {
        layout = layout.with_epoch(time(epoch_ms)?)?;
    }
    if tick_ms != "-" {
        layout = layout.with_tick(Duration::from_millis(number(tick_ms)?))?;
    }
    match *command {
        ["decode", id] => layout.decode(number(id)?).map(parts),
        ["bounds", from, to] => bounds(&layout, from, to),
        _ => panic!("unknown command: {command:?}"),
    }
}

fn bounds(layout: &Layout, from: &str, to: &str) -> Answer {
    let (lowest, highest) = layout.bounds(time(from)?, time(to)?)?;
    Ok(texts([lowest, highest]))
}

fn parts(decoded: Decoded) -> Vec<String> {
    let fields = decoded.fields.iter().map(|(name, value)| format!("{name}={value}"));
    [texts([unix_ms(decoded.time)]), fields.collect()].concat()
}

fn kind(error: &Error) -> String {
    match error {
        Error::BadRequest(_) => "BAD_REQUEST",
        Error::Unsupported(_) => "UNSUPPORTED",
        Error::NotFound(_) => "NOT_FOUND",
        Error::NoLease(_) => "NO_LEASE",
        Error::Clock(_) => "CLOCK",
        Error::Busy(_) => "BUSY",
        Error::Store(_) => "STORE",
        Error::Exhausted(_) => "EXHAUSTED",
        Error::Blocked(_) => "BLOCKED",
        Error::UnknownStatus(status, _) => return format!("STATUS_{status}"),
        Error::Connection { .. } => "CONNECTION",
        Error::Timeout => "TIMEOUT",
        Error::Protocol(_) => "PROTOCOL",
        Error::InvalidArgument(_) => "ARGUMENT",
        _ => panic!("unknown kind of error: {error:?}"),
    }
    .to_owned()
}

fn number<T: FromStr>(word: &str) -> Result<T> {
    word.parse().map_err(|_| Error::InvalidArgument(format!("{word} does not fit the parameter")))
}

fn texts(values: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    values.into_iter().map(|value| value.to_string()).collect()
}

fn unix_ms(time: SystemTime) -> u128 {
    time.duration_since(UNIX_EPOCH).unwrap().as_millis()
}

fn time(unix_ms: &str) -> Result<SystemTime> {
    Ok(match unix_ms.strip_prefix('-') {
        Some(earlier) => UNIX_EPOCH - Duration::from_millis(number(earlier)?),
        None => UNIX_EPOCH + Duration::from_millis(number(unix_ms)?),
    })
}
