//! Schedules as they are written, and the slots that come of them.

use chrono::DateTime;
use clawtrail_core::Receipt;
use clawtrail_core::cron::schedule::next_firings;
use clawtrail_schemas::Timestamp;
use rand::prelude::*;
use serde_json::{Value, json};

use crate::cron::{add, id, try_add};
use crate::world::{World, text};

pub fn time(text: &str) -> Timestamp {
    Timestamp::from_millis(DateTime::parse_from_rfc3339(text).unwrap().timestamp_millis())
}

fn world_at(now: &str) -> World {
    let mut world = World::new(json!({}));
    world.now = time(now);
    world
}

fn firings(now: &str, schedule: Value, count: usize) -> Vec<String> {
    let mut world = world_at(now);
    add(&mut world, "a", json!({ "schedule": schedule }));
    let firings = next_firings(world.engine.state().jobs.get(&id("a")).unwrap(), count);
    firings.iter().map(|time| time.to_utc().format("%m-%d %H:%M:%S").to_string()).collect()
}

#[test]
fn f30_a_daily_slot_in_the_skipped_or_the_repeated_hour_runs_once_whenever_the_gateway_restarts() {
    for (now, slots) in [
        ("2027-03-27T00:00:00Z", ["03-27T01:30", "03-28T01:00", "03-29T00:30"]),
        ("2027-10-30T00:00:00Z", ["10-30T00:30", "10-31T00:30", "11-01T01:30"]),
    ] {
        let mut world = world_at(now);
        add(
            &mut world,
            "a",
            json!({ "schedule": { "expr": "30 2 * * *", "tz": "Europe/Berlin" } }),
        );
        for _ in 0..3 * 24 * 4 {
            world.pass(15 * 60);
            world.model_calls().iter().for_each(|call| world.finish(call, text("done")));
            if world.now.to_utc().format("%H").to_string().as_str() < "03" {
                world.crash();
            }
        }
        let fired = world.facts("cron.fired", "slot");
        assert_eq!(
            fired.as_array().unwrap()[..3],
            slots.map(|slot| json!(format!("2027-{slot}:00.000Z")))
        );
        assert!(world.kinds("cron").iter().all(|kind| *kind != "skipped"));
    }
}

#[test]
fn an_expression_follows_posix_and_an_hourly_one_is_staggered_unless_exact() {
    let cron = |expr: &str| firings("2027-01-01T00:00:00Z", json!({ "expr": expr }), 3);
    assert_eq!(cron("0 9 13 * fri"), ["01-01 09:00:00", "01-08 09:00:00", "01-13 09:00:00"]);
    assert_eq!(cron(" 0  9 * * 7\r\n"), cron("0 9 * * 0"));
    assert_eq!(cron("*/20 * * * * *"), ["01-01 00:00:20", "01-01 00:00:40", "01-01 00:01:00"]);

    let staggered = cron("0 * * * *");
    let delay = &staggered[0][9..];
    assert!(("00:01".."05:00").contains(&delay), "{delay}");
    assert_eq!(staggered[2], format!("01-01 02:{delay}"));
    let exact = json!({ "expr": "0 * * * *", "staggerMs": 0 });
    assert_eq!(firings("2027-01-01T00:00:00Z", exact, 1), ["01-01 01:00:00"]);
}

#[test]
fn one_moment_is_the_same_however_it_is_spelled() {
    for (at, tz) in [
        (json!("2027-01-02T14:00:00Z"), None),
        (json!("2027-01-02t15:00+01:00"), None),
        (json!("2027-01-02 15:00:00.000 +0100"), Some("Asia/Tokyo")),
        (json!(" 2027-1-2 14:00 "), None),
        (json!("2027-01-02T09:00:00"), Some("america/new_york")),
        (json!("2H"), None),
        (json!("+1h 60m"), None),
        (json!(time("2027-01-02T14:00:00Z").millis()), None),
    ] {
        let schedule = json!({ "at": at, "tz": tz });
        assert_eq!(firings("2027-01-02T12:00:00Z", schedule, 3), ["01-02 14:00:00"], "{at}");
    }
}

#[test]
fn a_malformed_schedule_is_refused_with_the_reason_and_records_nothing() {
    let mut world = world_at("2027-01-02T12:00:00Z");
    for (schedule, reason) in [
        (json!({ "expr": "61 * * * *" }), "is not a cron expression"),
        (json!({ "expr": "* * *" }), "minute, hour, day, month and weekday"),
        (json!({ "expr": "*/0 * * * *" }), "is not a cron expression"),
        (json!({ "expr": "0 0 30 2 *" }), "never fires"),
        (json!({ "expr": "* * * * *", "tz": "Mars/Olympus" }), "no time zone \"Mars/Olympus\""),
        (json!({ "everyMs": 0 }), "at most once a second"),
        (json!({ "everyMs": u64::MAX }), "never fires"),
        (json!({ "at": "2026-01-02T12:00:00Z" }), "in the past"),
        (json!({ "at": "02/01/2027" }), "is no time"),
        (json!({ "at": "2027-10-31 02:30", "tz": "Europe/Berlin" }), "the clocks change"),
        (json!({ "at": "1h", "everyMs": 60_000 }), "exactly one"),
        (json!({ "kind": "at", "everyMs": 60_000 }), "does not fit"),
        (Value::Null, "needs a schedule"),
    ] {
        let receipt = try_add(&mut world, "a", json!({ "schedule": schedule }));
        assert!(matches!(&receipt, Receipt::Refused(why) if why.contains(reason)), "{receipt:?}");
    }
    assert!(world.kinds("cron").is_empty());
}

#[test]
fn any_expression_is_refused_or_gives_slots_that_only_go_forward() {
    let fields =
        ["*", "*/7", "0", "1-5", "2,30", "31", "L", "5#2", "15W", "?", "mon", "-", "é", "9/"];
    let zones = ["UTC", "Australia/Lord_Howe", "America/Havana", "Africa/Casablanca"];
    let (mut random, mut accepted) = (StdRng::seed_from_u64(1), 0);
    for _ in 0..400 {
        let field =
            |_| if random.random_bool(0.6) { "*" } else { fields.choose(&mut random).unwrap() };
        let expr = (0..5).map(field).collect::<Vec<_>>().join(" ");
        let mut world =
            world_at(["2027-03-14T04:50:00Z", "2027-04-03T14:20:00Z"].choose(&mut random).unwrap());
        let job = json!({ "schedule": { "expr": expr, "tz": zones.choose(&mut random) } });
        try_add(&mut world, "a", job);
        if let Some(job) = world.engine.state().jobs.get(&id("a")) {
            let slots = next_firings(job, 90);
            assert!(
                slots.len() == 90 && slots[0] > world.now && slots.is_sorted_by(|a, b| a < b),
                "{expr}"
            );
            accepted += 1;
        }
    }
    assert!(accepted > 100, "{accepted}");
}
