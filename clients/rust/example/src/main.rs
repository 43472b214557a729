//! Stores orders in the PostgreSQL database at DATABASE_URL, and counts them by time.

use std::time::{Duration, SystemTime};
use std::{env, error};

use idgen::AsyncClient;
use tokio_postgres::{Client as Database, NoTls};

type Result<T> = std::result::Result<T, Box<dyn error::Error>>;

async fn create_order(ids: &AsyncClient, db: &Database, item: &str) -> Result<i64> {
    let id = i64::try_from(ids.next().await?)?;
    db.execute("INSERT INTO orders (id, item) VALUES ($1, $2)", &[&id, &item]).await?;
    Ok(id)
}

async fn count_orders(db: &Database, from: SystemTime, to: SystemTime) -> Result<i64> {
    let layout: idgen::Layout = "thread".parse()?; // or ids.layout().await?, which asks the daemon
    let (lowest, highest) = layout.bounds(from, to)?;
    let query = "SELECT count(*) FROM orders WHERE id BETWEEN $1 AND $2";
    Ok(db.query_one(query, &[&i64::try_from(lowest)?, &i64::try_from(highest)?]).await?.get(0))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let (db, connection) = tokio_postgres::connect(&env::var("DATABASE_URL")?, NoTls).await?;
    tokio::spawn(connection);
    db.batch_execute("CREATE TABLE IF NOT EXISTS orders (id bigint PRIMARY KEY, item text)")
        .await?;

    let ids = AsyncClient::new();
    let (tea, cake) =
        tokio::try_join!(create_order(&ids, &db, "tea"), create_order(&ids, &db, "cake"))?;
    println!("{tea} tea\n{cake} cake");

    let (now, hour) = (SystemTime::now(), Duration::from_secs(3600));
    println!("{} within an hour of now", count_orders(&db, now - hour, now + hour).await?);
    Ok(())
}

#[tokio::test]
async fn invoices_are_numbered_from_one() -> idgen::Result<()> {
    let fake = idgen::testing::Fake::new(); // it stops when it is dropped
    assert_eq!(fake.async_client().next_in_sequence("invoices").await?, 1);
    Ok(())
}
