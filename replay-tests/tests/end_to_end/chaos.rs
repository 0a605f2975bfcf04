//! A short run of `scripts/chaos`.

use std::time::Duration;

use clawtrail_replay_tests::chaos;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_promise_is_broken_by_half_a_minute_of_faults() {
    let report = chaos::run(1, Duration::from_secs(30)).await;
    assert!(report.violations.is_empty(), "{report:#?}");
    assert!(report.faults.len() >= 2 && report.figures[0].1 >= 8, "{report:#?}");
}

#[test]
fn the_checker_notices_each_kind_of_violation() {
    let found = chaos::notices_each_broken_promise();
    let kinds = [
        "came under",
        "2 times",
        "acknowledged as 1",
        "never answered",
        "had no effect",
        "the consumer has",
    ];
    assert_eq!(found.len(), kinds.len());
    assert!(found.iter().zip(kinds).all(|(violation, kind)| violation.contains(kind)), "{found:?}");
}
