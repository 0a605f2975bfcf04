//! Ids, keys and times. Each is parsed again whenever the log is read, so it must come back as it was.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use clawtrail_awkward::cases;

use crate::events::Decision;
use crate::ids::is_name;
use crate::*;

const ID_PIECES: &[&str] = &["a", "B", "7", "-", "_", " ", "İ", "p/", "heartbeat:"];

/// Says whether the text was accepted.
#[track_caller]
fn reads_back<T: FromStr + Display + PartialEq + Debug>(text: &str) -> bool {
    let Ok(value) = text.parse::<T>() else { return false };
    assert_eq!(value.to_string().parse().ok(), Some(value), "from {text:?}");
    true
}

#[track_caller]
fn id_reads_back<T: FromStr + Display + PartialEq + Debug>(bytes_max: usize) {
    let mut accepted = 0;
    cases(2_000, |dice| {
        accepted += u32::from(reads_back::<T>(&dice.text(ID_PIECES)));
        reads_back::<T>(&dice.text_near(bytes_max, ID_PIECES));
    });
    assert!(accepted > 20, "{accepted}");
}

#[test]
fn a_name_reads_back_as_it_is_written() {
    id_reads_back::<AgentId>(64);
    id_reads_back::<AccountId>(64);
    id_reads_back::<ChannelId>(64);
    id_reads_back::<TokenName>(64);
    id_reads_back::<ApprovalId>(64);
}

#[test]
fn any_other_id_reads_back_as_it_is_written() {
    id_reads_back::<ExternalId>(256);
    id_reads_back::<ModelRef>(256);
    id_reads_back::<ProfileId>(256);
    id_reads_back::<JobId>(128);
}

#[test]
fn any_text_gives_an_agent_a_name_that_is_safe_in_a_key() {
    cases(1_000, |dice| {
        let agent: AgentId = dice.text_near(64, ID_PIECES).parse().unwrap();
        assert!(is_name(agent.as_str()), "{agent}");
        assert_eq!(SessionKey::main(&agent).agent(), agent);
    });
}

#[test]
fn a_typed_session_is_the_same_however_it_is_typed() {
    cases(1_000, |dice| {
        let typed = |text: &str| SessionKey::from_key_or_name(text, &AgentId::MAIN).ok();
        let text = dice.text(&["agent:", "agent:main:", "Work", ":"]);
        let key = typed(&text);
        assert_eq!(typed(&dice.retyped(&text)), key, "{text:?}");
        if let Some(key) = key {
            assert_eq!(typed(key.as_str()).as_ref(), Some(&key));
            assert_eq!(SessionKey::new(&key.agent(), key.rest()), key);
        }
    });
}

#[test]
fn a_short_name_makes_a_key_that_reads_back_with_any_agent() {
    let longest: AgentId = "a".repeat(64).parse().unwrap();
    cases(200, |dice| {
        let bytes = dice.pick(&[1_977, 2_037]);
        let name = dice.text_near(bytes, ID_PIECES);
        if let Ok(key) = SessionKey::from_key_or_name(&name, &AgentId::MAIN) {
            assert!(reads_back::<SessionKey>(SessionKey::new(&longest, key.rest()).as_str()));
        }
    });
}

#[test]
fn a_run_and_a_decision_are_the_same_however_they_are_typed() {
    cases(300, |dice| {
        let [millis, entropy] = [0; 2].map(|_| dice.within(0..1 << 40));
        let run = RunId(EventId::new(Timestamp::from_millis(millis as i64), entropy as u128));
        assert_eq!(dice.retyped(&run.to_string()).parse(), Ok(run));
        reads_back::<RunId>(&dice.damaged(&run.to_string()));

        let word = dice.pick(&["allow-once", "allow_always", "allow always", "no"]);
        assert_eq!(dice.retyped(word).parse(), Ok(word.parse::<Decision>().unwrap()));
    });
}

#[test]
fn a_span_is_the_sum_of_its_parts_and_reads_back() {
    cases(1_000, |dice| {
        let [hours, minutes] = [0; 2].map(|_| dice.within(0..100_000) as u64);
        let text = dice.retyped(&format!("{hours}h {minutes}m"));
        assert_eq!(text.parse().map(Span::millis), Ok((hours * 60 + minutes) * 60_000));
        assert!(reads_back::<Span>(&text));
        reads_back::<Span>(&dice.text(&[
            "18446744073709551615s",
            "500ms",
            "1.5h",
            "9999999999y",
            "1us",
        ]));
    });
}

#[test]
fn a_time_of_day_is_accepted_only_within_a_day() {
    cases(1_000, |dice| {
        let (hour, minute) = (dice.within(0..26), dice.within(0..62));
        let text = format!("{hour}:{minute:02}");
        let is_a_time = (hour < 24 && minute < 60) || (hour, minute) == (24, 0);
        assert_eq!(reads_back::<TimeOfDay>(&dice.retyped(&text)), is_a_time, "{text}");
        reads_back::<TimeOfDay>(&dice.damaged(&text));
    });
}
