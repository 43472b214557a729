//! The fake that users test with.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use idgen::testing::Fake;
use idgen::{Client, Error, Result};

#[test]
fn ids_rise_and_carry_the_present_time() -> Result<()> {
    for preset in ["thread", "instagram", "compact56", "js53", "sonyflake"] {
        let fake = Fake::with_layout(preset.parse()?);
        let (client, before) = (fake.client(), SystemTime::now());
        let mut ids = vec![client.next()?];
        assert_eq!(client.layout()?, preset.parse()?);
        let (lowest, highest) = client.layout()?.bounds(before, SystemTime::now())?;
        assert!((lowest..=highest).contains(&ids[0]), "{preset}");

        ids.extend(client.take(5000)?);
        let ahead = ids[5000] + (1 << 40);
        ids.extend([ahead, client.after(ahead)?, fake.client().next()?]);
        assert!(ids.is_sorted_by(|a, b| a < b), "{preset}");
    }
    Ok(())
}

#[test]
fn each_sequence_and_scope_counts_from_one() -> Result<()> {
    let fake = Fake::new();
    let client = fake.client();
    assert_eq!(client.sequence("a", 2)?, [1, 2]);
    assert_eq!(client.next_in_sequence("b")?, 1);
    assert_eq!([client.next_in_scope("c", "x")?, client.next_in_scope("c", "y")?], [1, 1]);
    assert_eq!(client.next_in_sequence("a")?, 3);
    Ok(())
}

#[test]
fn keys_are_distinct() -> Result<()> {
    assert_eq!(HashSet::<_>::from_iter(Fake::new().client().keys("links", 5000)?).len(), 5000);
    Ok(())
}

#[test]
fn shards_need_a_layout_with_them() -> Result<()> {
    assert!(matches!(Fake::new().client().next_in_shard(5), Err(Error::Unsupported(_))));
    let fake = Fake::with_layout("instagram".parse()?);
    let client = fake.client();
    assert_eq!(client.decode(client.next_in_shard(5)?)?.fields["shard"], 5);
    assert!(matches!(client.next_in_shard(8192), Err(Error::NotFound(_))));
    Ok(())
}

#[test]
fn a_failure_lasts_until_it_is_lifted() -> Result<()> {
    let fake = Fake::new();
    let client = fake.client();
    let first = client.next()?;
    fake.fail(Error::Exhausted("no more".into()));
    assert!(matches!(client.next(), Err(Error::Exhausted(message)) if message == "no more"));
    assert!(!client.info()?.is_ready());
    fake.recover();
    assert!(client.next()? > first);
    Ok(())
}

#[test]
fn a_dropped_fake_hangs_up_and_leaves_no_file() -> Result<()> {
    let fake = Fake::new();
    let folder = fake.socket().parent().unwrap().to_owned();
    let client = Client::new().with_socket(fake.socket());
    client.take(1)?;
    drop(fake);
    assert!(client.with_timeout(Duration::from_millis(50)).take(1).is_err());
    assert!(!folder.exists());
    Ok(())
}
