use clawtrail_core::identifiers::find;

use crate::{COMMIT, FILE, HOST, UUID};

pub const IDENTIFIERS: &[&str] = &[
    UUID,
    HOST,
    FILE,
    COMMIT,
    "9fceb02",
    "sha256:9f86d081884c7d659a2feaa0c55ad015",
    "0x52908400098527886e0f7030069857d2e4169ee7",
    "example.com",
    "db-1.prod.acme",
    "www.example.it",
    "localhost:8080",
    "redis:6379",
    "api.example.org:443",
    "10.0.0.1",
    "10.0.0.0/24",
    "2001:db8::8a2e:370:7334",
    "fe80::1%eth0",
    "[2001:db8::1]:443",
    "00:1a:2b:3c:4d:5e",
    "https://example.com/a/b?x=1&y=two#top",
    "https://example.org/wiki/Rust_(language)",
    "postgres://app@db.internal:5432/main",
    "ana.b+tag@example.photography",
    "root@10.0.0.1",
    "git@example.com:team/site.git",
    "react@18.2.0",
    "main.rs",
    "__init__.py",
    "backup.tar.gz",
    "IMG_0042.JPG",
    "résumé.pdf",
    "отчёт.docx",
    "Dockerfile",
    "/etc/nginx/nginx.conf",
    "/var/log",
    "~/.ssh/id_ed25519",
    "../common/notes",
    "engine/core/src",
    r"C:\Users\ana\notes.txt",
    r"C:\Program Files (x86)\Acme\run.exe",
    r"\\files\team\plan.xlsx",
    r"src\tools\new.rs",
    "01ARZ3NDEKTSV4RRFFQ69G5FAV",
    "PROJ-1234",
    "CVE-2026-31337",
    "i-0abcd1234efgh5678",
    "cus_9s6XKzkNRiz8i3",
    "order_1048576",
    "prod-db-3",
    "web-01",
];

#[track_caller]
fn assert_finds(text: &str, expected: &[&str]) {
    assert_eq!(find(text).collect::<Vec<_>>(), expected, "in {text}");
}

#[test]
fn every_kind_is_found_whole_in_every_setting() {
    let settings = [
        "§",
        "Use §.",
        "Is it §? Yes: (§), and §!",
        "Wait for §... then go",
        "Run `§` or **§**, see [this](§) and <§>",
        r#"{"id":"§","all":["§"]}"#,
        "value=§ next",
        "请检查§然后重启",
        "地址：§，备用（§）。",
        "設定は§です。「§」を確認",
    ];
    for identifier in IDENTIFIERS {
        for setting in settings {
            let expected = vec![*identifier; setting.matches('§').count()];
            assert_finds(&setting.replace('§', identifier), &expected);
        }
    }
}

#[test]
fn prose_and_code_are_no_identifiers() {
    for text in [
        "e.g. i.e. etc. U.S. U.S.A. a.m. Ph.D. 300 B.C. vs. No.5",
        "3.14 1,000.50 12:30 12:30:45 16:9 2026-04-21 21/04/2026 1.2.3 1e10 1234567 50% 24/7",
        "and/or he/she/they read/write/execute km/h TCP/IP I/O w/o </div> /new",
        "decade effaced defaced deadbeef accede",
        "It failed.Then we left.it was late.So it goes.no matter",
        "well-known state-of-the-art 5-year-old top-10 mid-2020s COVID-19 UTF-8 SHA-256",
        "wait...what note:this since:2019 timeout:5000 Node.js 1920x1080",
        "response.json() self.db console.log f64::EPSILON f64::E std::io from_utf8_lossy x[1::2]",
        r"0xffff0000 0b101010 (done).\nNext \d+\.\w \\d\\w toBase64String",
        "第3章讲的是读/写，共12.5万字。",
    ] {
        assert_finds(text, &[]);
    }
}

#[test]
fn an_identifier_is_cut_out_of_what_is_stuck_to_it() {
    assert_finds("host:192.168.1.105:2222", &[HOST]);
    assert_finds("at src/main.rs:42:7 and lib.rs:4567", &["src/main.rs", "lib.rs"]);
    assert_finds("PATH=/usr/bin:/opt/acme/bin", &["/usr/bin", "/opt/acme/bin"]);
    assert_finds("Updating 9fceb02..1a2b3c4", &["9fceb02", "1a2b3c4"]);
    assert_finds("see:https://example.com/a, _notes.md_", &["https://example.com/a", "notes.md"]);
    assert_finds("my .env and .env.local", &[".env", ".env.local"]);
    assert_finds(r#""a.txt\nb.txt\t\u4e2dc.txt""#, &["a.txt", "b.txt", "c.txt"]);
    assert_finds(r#""C:\\temp\\new.txt\nnext""#, &[r"C:\\temp\\new.txt"]);
}

#[test]
fn chinese_belongs_to_a_name_only_where_something_joins_them() {
    assert_finds("把a.yaml和b.yaml合并", &["a.yaml", "b.yaml"]);
    assert_finds("第3步修改/etc/app/下的deploy.yaml", &["/etc/app/", "deploy.yaml"]);
    assert_finds("从/var/log复制到/tmp/out", &["/var/log", "/tmp/out"]);
    assert_finds("附件：季度报告.xlsx，请查收", &["季度报告.xlsx"]);
    assert_finds("附件：2026年4月报告_v2.pdf已发", &["2026年4月报告_v2.pdf"]);
    assert_finds("请打开report_最终版.docx看看", &["report_最终版.docx"]);
    assert_finds("保存在/home/张三/文档/计划.md里", &["/home/张三/文档/计划.md"]);
    assert_finds("进入/home/张三/projects目录", &["/home/张三/projects"]);
    assert_finds(r"在D:\资料\合同.pdf中", &[r"D:\资料\合同.pdf"]);
    assert_finds("请看《产品roadmap终稿.pptx》", &["产品roadmap终稿.pptx"]);
    assert_finds("见 https://example.org/wiki/北京 一文", &["https://example.org/wiki/北京"]);
    assert_finds("访问https://example.org/然后登录", &["https://example.org/"]);
}

#[test]
fn data_is_no_identifier_and_a_long_url_loses_its_query() {
    assert_finds(&"9f86d081".repeat(40), &[]);
    assert_finds(
        &"/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAgGBgcGBQgHBwcJCQgKDBQNDAsLDBkS\n".repeat(3),
        &[],
    );
    let signed = format!("https://example.com/a.zip?signature={}", "x".repeat(400));
    assert_finds(&signed, &["https://example.com/a.zip"]);
}
