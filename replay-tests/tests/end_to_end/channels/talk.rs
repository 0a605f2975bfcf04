//! The contract, while all is well. Each scene has a person of its own, so that none waits its turn.

use std::time::Duration;

use clawtrail_replay_tests::fakes::platforms::{FakePlatform, File, Person, Room, Written};
use clawtrail_replay_tests::until;
use serde_json::json;

use super::bot::{Bot, OWNER, code};
use crate::attachments::photo;

pub async fn messages_files_and_replies_pass_in_the_platforms_own_form<P: FakePlatform>() {
    let bot = Bot::<P>::started().await;
    typing(&bot).await;
    tokio::join!(markup(&bot), long_reply(&bot), files(&bot), duplicate(&bot), groups(&bot));
    rate_limit(&bot).await;
    bot.finish().await;
}

async fn typing<P: FakePlatform>(bot: &Bot<P>) {
    bot.rig.model.hold(|_| true);
    let ticket = bot.platform.write(Written::direct(OWNER, "hello"));
    bot.rig.model.wait_for(1).await;
    let is_shown = || bot.stage.typing().contains(&Room::Direct(OWNER)) == P::HAS_TYPING;
    until("typing", async || is_shown().then_some(())).await;
    let is_acknowledged = || bot.platform.is_acknowledged(ticket) != Some(false);
    until("the acknowledgement", async || is_acknowledged().then_some(())).await;
    bot.rig.model.release();
    assert_eq!(bot.sees(Room::Direct(OWNER), "Heard").await.shown, "Heard hello");
}

async fn markup<P: FakePlatform>(bot: &Bot<P>) {
    let plain = "1 < 2 & <i>x</i> @everyone @here <!channel> <@&1>";
    bot.platform.write(Written::direct(Person(2), &format!("say **Look** {plain}")));
    let post = bot.sees(Room::Direct(Person(2)), "Look").await;
    assert_eq!((post.shown, post.bold), (format!("Look {plain}"), vec!["Look".to_owned()]));
    assert!(!post.pings_everyone);
}

async fn long_reply<P: FakePlatform>(bot: &Bot<P>) {
    let room = Room::Direct(Person(3));
    bot.platform.write(Written::direct(Person(3), "long"));
    bot.sees(room, "End.").await;
    let posts = bot.posts_in(room);
    let blocks = posts.iter().flat_map(|post| &post.code_blocks);
    let lines: Vec<_> = blocks.flat_map(|it| it.lines()).filter(|it| !it.is_empty()).collect();
    assert_eq!(lines, Vec::from_iter(code().lines()));
    assert!(posts.len() > 1 && posts[0].shown.starts_with("Begin."));
}

async fn files<P: FakePlatform>(bot: &Bot<P>) {
    let send = async |person, name, bytes: &[u8], is_photo| {
        let file = Some(File { name, bytes: bytes.to_vec(), is_photo });
        bot.platform.write(Written { file, ..Written::direct(Person(person), name) });
        bot.sees(Room::Direct(Person(person)), &format!("Heard {name}")).await;
        bot.rig.model.seen().into_iter().find(|chat| chat.last().starts_with(name)).unwrap()
    };
    assert_eq!(send(4, "cat.jpg", &photo(2_000), true).await.images().len(), 1);
    assert!(send(5, "notes.txt", b"milk, tea", false).await.last().contains("milk, tea"));
    assert!(send(6, "tool.bin", b"\x7fELF\0\0", false).await.last().contains("is left out"));
}

async fn duplicate<P: FakePlatform>(bot: &Bot<P>) {
    let ticket = bot.platform.write(Written::direct(Person(7), "once"));
    bot.sees(Room::Direct(Person(7)), "Heard once").await;
    bot.platform.repeat(ticket);
    bot.round_trip(Person(7), "next").await;
    assert_eq!(bot.shown_to(Person(7)), ["Heard once", "Heard next"]);
}

async fn groups<P: FakePlatform>(bot: &Bot<P>) {
    if !P::HAS_GROUPS {
        return;
    }
    let write = |room, text, mentions_bot| {
        bot.platform.write(Written { room, mentions_bot, ..Written::direct(Person(8), text) })
    };
    write(Room::Thread, "in a thread", true);
    bot.sees(Room::Thread, "in a thread").await;
    write(Room::Group, "an aside", false);
    write(Room::Group, "a question", true);
    bot.sees(Room::Group, "a question").await;
    assert_eq!(bot.posts_in(Room::Group).len(), 1);
    let asked = bot.rig.model.seen().into_iter().find(|chat| chat.last().contains("a question"));
    let asked = asked.unwrap();
    assert_eq!([asked.mentions("an aside"), asked.mentions("in a thread")], [1, 0]);
}

async fn rate_limit<P: FakePlatform>(bot: &Bot<P>) {
    bot.rig.site.settle().await;
    let before = bot.facts("delivery.failed").await.len();
    bot.stage.rate_limit_next_send(Duration::from_secs(1));
    bot.platform.write(Written::direct(Person(9), "first"));
    bot.has_logged("delivery.failed", before + 1).await;
    bot.round_trip(Person(9), "second").await;
    assert_eq!(bot.shown_to(Person(9)), ["Heard first", "Heard second"]);
    assert_eq!(bot.facts("delivery.failed").await[before]["reason"], "rate_limited");
}

pub async fn a_stranger_is_paired_and_only_an_owners_button_approves<P: FakePlatform>() {
    let (mut bot, guest) = (Bot::<P>::prepare().await, Person(2));
    (bot.account()["dmPolicy"], bot.account()["allowFrom"]) =
        ("pairing".into(), json!([P::id_of(OWNER)]));
    let config = &mut bot.rig.site.config;
    config["agents"]["defaults"]["sandbox"]["backend"] = "bubblewrap".into();
    let targets = json!([{ "channel": P::CHANNEL, "to": P::id_of(OWNER) }]);
    config["approvals"]["exec"] = json!({ "enabled": true, "mode": "both", "targets": targets });
    bot.start().await;

    let file = Some(File { name: "a.txt", bytes: b"a".to_vec(), is_photo: false });
    bot.platform.write(Written { file, ..Written::direct(guest, "hello") });
    let told = bot.sees(Room::Direct(guest), "pairing code").await.shown;
    assert_eq!((bot.stage.downloads(), bot.rig.model.count()), (0, 0));
    let approval = ["pairing", "approve", told.rsplit(' ').next().unwrap()];
    assert_eq!(bot.rig.site.run(&approval).await.code, 0);

    bot.platform.write(Written::direct(guest, "run echo *a_b* <c"));
    let asked = bot.sees(Room::Direct(guest), "asks to run").await;
    assert!(asked.code_blocks[0].contains("$ echo *a_b* <c"), "{asked:?}");
    bot.platform.press(guest, &asked, "Allow once");
    bot.sees(Room::Direct(guest), "only an owner").await;

    let asked = bot.sees(Room::Direct(OWNER), "asks to run").await;
    bot.platform.press(OWNER, &asked, "Deny");
    bot.sees(Room::Direct(guest), "a person denied").await;
    bot.finish().await;
}
