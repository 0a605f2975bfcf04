//! The contract, across kill -9 at each step of a message's way.

use clawtrail_replay_tests::fakes::platforms::{FakePlatform, Person, Room, Step, Written};
use clawtrail_replay_tests::until;

use super::bot::Bot;

pub async fn f5_a_crash_at_any_step_loses_nothing<P: FakePlatform>() {
    let mut bot = Bot::<P>::started().await;
    before_the_commit(&mut bot).await;
    in_the_queue(&mut bot, Person(2), true).await;
    in_the_queue(&mut bot, Person(3), false).await;
    in_the_send(&mut bot, Person(4), Step::BeforePosting).await;
    in_the_send(&mut bot, Person(5), Step::AfterPosting).await;
    bot.finish().await;

    assert_eq!(bot.shown_to(Person(1)), ["Heard early", "Heard while down"]);
    for person in [Person(2), Person(3)] {
        assert_eq!(bot.shown_to(person), ["Heard one", "Heard two", "Heard three"]);
    }
    assert_eq!(bot.shown_to(Person(4)), ["Heard sent"]);
    assert_eq!(bot.shown_to(Person(5)).len(), if P::DEDUPLICATES { 1 } else { 2 });
    let cut_off = bot.facts("delivery.interrupted").await;
    assert_eq!(cut_off[1]["possibleDuplicate"] == true, !P::DEDUPLICATES);
}

async fn before_the_commit<P: FakePlatform>(bot: &mut Bot<P>) {
    bot.rig.site.settle().await;
    let (log, _server) = bot.rig.site.log().await;
    let mut blocking = log.pool().begin().await.unwrap();
    sqlx::query("LOCK clawtrail.events").execute(&mut *blocking).await.unwrap();
    let ticket = bot.platform.write(Written::direct(Person(1), "early"));
    let waiting =
        "SELECT pid FROM pg_locks WHERE NOT granted AND relation = 'clawtrail.events'::regclass";
    until("the writer to wait", async || {
        sqlx::query(waiting).fetch_optional(log.pool()).await.unwrap()
    })
    .await;
    bot.rig.site.kill();
    blocking.rollback().await.unwrap();
    assert_ne!(bot.platform.is_acknowledged(ticket), Some(true));

    bot.platform.write(Written::direct(Person(1), "while down"));
    bot.start().await;
    bot.sees(Room::Direct(Person(1)), "Heard while down").await;
}

async fn in_the_queue<P: FakePlatform>(bot: &mut Bot<P>, person: Person, is_killed: bool) {
    bot.rig.site.settle().await;
    let received = bot.facts("message.received").await.len();
    bot.rig.model.hold(|_| true);
    for text in ["one", "two", "three"] {
        bot.platform.write(Written::direct(person, text));
    }
    bot.has_logged("message.received", received + 3).await;
    if is_killed {
        bot.rig.site.kill()
    } else {
        bot.rig.site.stop().await
    }
    bot.rig.model.release();
    bot.start().await;
    bot.sees(Room::Direct(person), "Heard three").await;
}

async fn in_the_send<P: FakePlatform>(bot: &mut Bot<P>, person: Person, step: Step) {
    bot.rig.site.settle().await;
    bot.stage.hang_next_send(step);
    bot.platform.write(Written::direct(person, "sent"));
    until("the send to hang", async || bot.stage.has_hung().then_some(())).await;
    bot.rig.site.kill();
    bot.start().await;
}
