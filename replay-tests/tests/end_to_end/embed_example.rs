//! The embedding example, as a process of its own.

use std::process::Stdio;

use clawtrail_replay_tests::{PATIENCE, Site, example};
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

const TOKEN: &str = "shop-token-1";

struct Shop {
    process: Child,
    printed: Lines<BufReader<ChildStdout>>,
}

impl Shop {
    /// In the site's folder, so that the site stops the private servers whatever happens.
    async fn open(site: &Site) -> Self {
        let mut command = Command::new(example("embed"));
        command.arg(site.state_dir().parent().unwrap()).arg(site.address.to_string());
        command.env("SHOP_TOKEN", TOKEN).stdout(Stdio::piped()).kill_on_drop(true);
        let mut process = command.spawn().expect("the example is not built; run scripts/test");
        let printed = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut shop = Self { process, printed };
        shop.line_after("open on ").await;
        shop
    }

    async fn line_after(&mut self, start: &str) -> String {
        loop {
            let line = tokio::time::timeout(PATIENCE, self.printed.next_line()).await;
            let line = line.unwrap().unwrap().expect("the example has exited");
            if let Some(rest) = line.strip_prefix(start) {
                return rest.trim_end_matches('.').to_owned();
            }
        }
    }
}

async fn post(site: &Site, token: &str, body: &'static str) -> u16 {
    let request = site.http.post(site.url("/channels/counter/default")).bearer_auth(token);
    request.body(body).send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn the_example_files_one_order_for_each_message_across_a_crash() {
    let site = Site::scripted("echo");
    let mut shop = Shop::open(&site).await;
    assert_eq!(post(&site, "wrong", "1 ann tea").await, 401);
    assert_eq!(post(&site, TOKEN, "tea").await, 400);
    assert_eq!(post(&site, TOKEN, "1 ann tea").await, 202);
    let first = shop.line_after("to ann: Ordered tea as ").await;
    shop.process.kill().await.unwrap();

    let mut shop = Shop::open(&site).await;
    assert_eq!(post(&site, TOKEN, "1 ann tea").await, 202);
    assert_eq!(post(&site, TOKEN, "2 ann cake").await, 202);
    let second = shop.line_after("to ann: Ordered cake as ").await;
    shop.process.kill().await.unwrap();

    let book = site.state_dir().with_file_name("orders");
    assert_eq!(book.read_dir().unwrap().count(), 2);
    let items = [first, second].map(|key| std::fs::read_to_string(book.join(key)).unwrap());
    assert_eq!(items, ["tea", "cake"]);
}
