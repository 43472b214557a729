//! Runs the commands of the conformance suite, which daemon/test/conformance/README.md defines.

mod shifted_clock;

use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{io, thread};

use idgen::{Client, Error, Result};

fn main() -> io::Result<()> {
    let mut client = Arc::new(Client::new());
    for line in io::stdin().lines() {
        let line = line?;
        let outcome = match line.strip_prefix("open ") {
            Some(settings) => open(settings).map(|opened| {
                client = Arc::new(opened);
                Vec::new()
            }),
            None => run(&client, &line),
        };
        match outcome {
            Ok(values) if values.is_empty() => println!("ok"),
            Ok(values) => println!("ok {}", values.join(" ")),
            Err(error) => {
                println!("error {} {}", kind(&error), error.to_string().replace('\n', " "))
            }
        }
    }
    Ok(())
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

fn run(client: &Arc<Client>, command: &str) -> Result<Vec<String>> {
    let words: Vec<_> = command.split(' ').collect();
    Ok(match words[..] {
        ["clock", offset_ms] => {
            shifted_clock::shift_wall_clock(number(offset_ms)?);
            Vec::new()
        }
        ["next"] => texts([client.next()?]),
        ["after", id] => texts([client.after(number(id)?)?]),
        ["take", n] => texts(client.take(number(n)?)?),
        ["shard", shard, n] => texts(client.shard_ids(number(shard)?, number(n)?)?),
        ["sequence", name, n] => texts(client.sequence(name, number(n)?)?),
        ["scoped", name, scope, n] => texts(client.scoped_sequence(name, scope, number(n)?)?),
        ["keys", pool, n] => {
            let keys = client.keys(pool, number(n)?)?;
            texts(keys.iter().map(|key| format!("{}@{}", key.text, key.expires.map_or(0, unix_ms))))
        }
        ["uuid4", n] => texts(client.uuid4(number(n)?)?),
        ["uuid7", n] => texts(client.uuid7(number(n)?)?),
        ["objectid", n] => texts(client.object_ids(number(n)?)?),
        ["tokens", n, length, alphabet] => client.tokens(
            number(n)?,
            number(length)?,
            Some(alphabet).filter(|&name| name != "-"),
        )?,
        ["info"] => {
            let pairs = texts(client.info()?.iter().map(|(key, value)| format!("{key}={value}")));
            vec![pairs.join("\t")]
        }
        ["decode", id] => {
            let decoded = client.decode(number(id)?)?;
            let fields = decoded.fields.iter().map(|(name, value)| format!("{name}={value}"));
            [texts([unix_ms(decoded.time)]), fields.collect()].concat()
        }
        ["repeat", n, ..] => {
            let command = words[2..].join(" ");
            (0..number(n)?).map(|_| run(client, &command)).collect::<Result<Vec<_>>>()?.concat()
        }
        ["parallel", n, ..] => {
            let threads: Vec<_> = (0..number(n)?).map(|_| start(client, &words[2..])).collect();
            let outcomes: Vec<_> =
                threads.into_iter().map(|thread| thread.join().unwrap()).collect();
            outcomes.into_iter().collect::<Result<Vec<_>>>()?.join(&"/".to_owned())
        }
        ["background", ..] => {
            start(client, &words[1..]);
            Vec::new()
        }
        _ => panic!("unknown command: {command}"),
    })
}

fn start(client: &Arc<Client>, words: &[&str]) -> thread::JoinHandle<Result<Vec<String>>> {
    let (client, command) = (Arc::clone(client), words.join(" "));
    thread::spawn(move || run(&client, &command))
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
