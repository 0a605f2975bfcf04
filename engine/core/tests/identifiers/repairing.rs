use clawtrail_core::identifiers::{Repaired, find, missing, repair};

use crate::{COMMIT, FILE, HOST, UUID, owned};

#[track_caller]
fn assert_untouched(summary: &str, known: &[&str]) {
    assert_eq!(repair(summary, &owned(known)), Repaired { text: summary.to_owned(), mended: 0 });
}

#[test]
fn three_mangled_identifiers_come_back_in_english_and_in_chinese() {
    for (conversation, summary) in [
        ("Job {1} runs on {2}, from {3}.", "The user ran {1} on {2} with {3}."),
        ("任务{1}在{2}上运行，配置是{3}。", "用户在{2}上用{3}运行了{1}。"),
    ] {
        let fill = |text: &str, [job, host, file]: [&str; 3]| {
            text.replace("{1}", job).replace("{2}", host).replace("{3}", file)
        };
        let exact = [UUID, HOST, FILE];
        let known: Vec<_> = find(&fill(conversation, exact)).map(String::from).collect();
        let mangled = fill(summary, ["550e8400…", "192.168.1.105", "deploy-config.yaml"]);
        assert_eq!(missing(&mangled, &known).collect::<Vec<_>>(), exact);
        assert_eq!(repair(&mangled, &known), Repaired { text: fill(summary, exact), mended: 3 });
    }
}

#[test]
fn each_kind_of_damage_is_mended() {
    let digest = "sha256:2c26b46b68ffc68ff99b453c1d304134";
    let path = "/srv/acme/releases/current/app.toml";
    let url = "https://example.com/builds/7?tab=log";
    let cases: [(&str, &[&str]); 10] = [
        (UUID, &["550e8400…", "550e8400...", "550e8400……", "550e8400-...-440000", "…440000"]),
        (UUID, &["550e8400", "550e8400-e29b", "550e…0000", "550e8400-…-a716-…"]),
        (UUID, &[&UUID.to_uppercase(), &UUID.replace('-', ""), &UUID.replace('-', "\u{2011}")]),
        (UUID, &[&UUID.replace("41d4", "4d14"), &UUID.replace("55", "5"), &UUID.replace('e', "c")]),
        (HOST, &["192.168.1.105", "192.168.1.105：2222", "192.168…:2222"]),
        (FILE, &["deploy-config-…v3.yaml", "deploy-config.yaml", "deploy-config-v3.yaml"]),
        (
            FILE,
            &["deploy-config-…", "Deploy-config-2026-04-21-v3.yaml", &FILE.replace("fig", "fg")],
        ),
        (digest, &["sha256:2c26b46b", "2c26b46b68ff", "2c26b46b…"]),
        (path, &["/srv/.../app.toml", ".../current/app.toml"]),
        (url, &["https://example.com/…?tab=log"]),
    ];
    let known = owned(&[UUID, HOST, FILE, COMMIT, digest, path, url]);
    for (exact, forms) in cases {
        for form in forms {
            for setting in ["§", "See §.", "(`§`), then", "id:§ next", "使用§部署。"] {
                let expected = Repaired { text: setting.replace('§', exact), mended: 1 };
                assert_eq!(repair(&setting.replace('§', form), &known), expected, "from {form}");
            }
        }
    }
}

#[test]
fn a_different_identifier_is_not_taken_for_a_slip() {
    for (other, known) in [
        ("192.168.1.106", HOST),
        ("192.168.1.106:2222", HOST),
        ("192.168.1.105:22", HOST),
        ("192.168.1.10", "192.168.1.105"),
        ("192.168.1.10…", "192.168.1.105"),
        ("deploy-config-2026-04-22-v3.yaml", FILE),
        ("deploy-config-v4.yaml", FILE),
        ("deploy-config.json", FILE),
        ("deploy-config.yaml", "deploy-config-staging.yaml"),
        ("app.log", "app-2026.log"),
        ("PROJ-123", "PROJ-1234"),
        ("PROJ-123...", "PROJ-1234"),
        ("PROJ-1235", "PROJ-1234"),
        ("9fceb03", "9fceb02"),
        ("build-9f86d08", "build-9f86d08-arm64"),
        ("worker-9f86d081884c-2", "worker-9f86d081884c-1"),
        ("db-west.example.com", "db-east.example.com"),
        ("replica-b.example.com", "replica-a.example.com"),
        ("sales-report-jun.xlsx", "sales-report-jan.xlsx"),
        ("src/models/service.py", "src/models/services.py"),
    ] {
        assert_untouched(&format!("Then {other} failed."), &[known]);
    }
}

#[test]
fn prose_is_left_alone() {
    let known = [FILE, "redis:6379", "Makefile", "2026-04-21.log", "well-known-hosts.txt"];
    assert_untouched("We deploy... the redis makefile is well-known... since 2026-04...", &known);
    assert_untouched("Port 22 of 192.168.1.105 is shut.", &[HOST]);
    assert_untouched("192.168.1.105的22端口已关闭", &[HOST]);
}

#[test]
fn nothing_is_guessed_and_nothing_known_is_touched() {
    let sibling = UUID.replace("440000", "440001");
    assert_untouched("Job 550e8400… failed.", &[UUID, &sibling]);
    assert_untouched(&sibling, &[UUID, &sibling]);
    assert_untouched(&format!("{UUID} and {sibling}"), &[UUID]);
    assert_untouched(&format!("{sibling} and {}", UUID.replace("440000", "440002")), &[UUID]);
    assert_untouched("192.168.1.105", &[HOST, "192.168.1.105:80"]);
    assert_untouched("192.168.1.105", &[HOST, "192.168.1.105"]);
    assert_untouched("192.168.1.105", &[HOST, "http://192.168.1.105/status"]);
    assert_untouched("deploy-config.yaml", &[FILE, "/etc/deploy-config.yaml"]);
    assert_untouched("9fceb02…", &[COMMIT, "9fceb02"]);
}

#[test]
fn an_identifier_listed_twice_is_one_candidate() {
    assert_eq!(repair("9fceb02", &owned(&[COMMIT, COMMIT])).text, COMMIT);
}

#[test]
fn a_summary_too_costly_to_compare_is_left_whole() {
    let mut known: Vec<_> = (0..5000).map(|number| format!("/srv/data/{number}/a.txt")).collect();
    known.push(COMMIT.to_owned());
    let strangers = |count| (0..count).map(|number| format!(" /srv/data/{number}/b.txt"));
    let summary = |count| format!("9fceb02{}", strangers(count).collect::<String>());
    assert_eq!(repair(&summary(10), &known).mended, 1);
    assert_eq!(repair(&summary(500), &known).mended, 0);
}

#[test]
fn only_a_whole_and_exact_identifier_is_present() {
    for (summary, identifier, is_present) in [
        ("at 10.0.0.15", "10.0.0.1", false),
        ("at 110.0.0.1", "10.0.0.1", false),
        ("10.0.0.15, then 10.0.0.1.", "10.0.0.1", true),
        ("在10.0.0.1上", "10.0.0.1", true),
        ("http://10.0.0.1:80/", "10.0.0.1", true),
        ("old-app.yaml app.yaml.bak App.yaml", "app.yaml", false),
        ("/etc/app.yaml", "app.yaml", true),
        ("/etc/app/conf /srv/etc/app", "/etc/app", false),
        ("api.example.com", "example.com", false),
        ("2001:db8::1:5", "2001:db8::1", false),
        ("请看季度报告.xlsx吧", "季度报告.xlsx", true),
    ] {
        let known = owned(&[identifier]);
        assert_eq!(missing(summary, &known).next().is_none(), is_present, "in {summary}");
    }
}
