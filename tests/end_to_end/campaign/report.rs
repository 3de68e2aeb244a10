use std::path::Path;
use std::process::Command;

use crate::common::Tree;

const HOSTILE: &str = "</dd></pre><script>document.title = 'owned'</script><img src=x id=injected>";

pub fn the_page_shows_everything_and_keeps_text_as_text(tree: &Tree) {
    let findings = tree.json(&["findings"]);
    let accept = |finding: &serde_json::Value| {
        format!("\n[[accepted]]\nid = {}\nreason = \"{HOSTILE}\"\n", finding["id"])
    };
    let accepted: String = findings["findings"].as_array().unwrap().iter().map(accept).collect();
    tree.write("fuzz/intelligen.toml", tree.read("fuzz/intelligen.toml") + &accepted);
    tree.tool(&["run", "--runs", "10", "--seed", "1"]).assert().success();

    let page = open_in_browser(Path::new(tree.json(&["report"])["path"].as_str().unwrap()));
    for expected in [
        "<title>Fuzzing report for ledger</title>",
        "heap-buffer-overflow in <code>ledger_last</code>",
        "<h3>Reproducer</h3>",
        "<polyline points=\"0,220 ",
        "Nothing calls it directly",
        "class=\"missed\" data-note=\"0\">    if (debit &gt; credit)</li>",
        "&lt;/li&gt;&lt;/ol&gt;&lt;script&gt;",
        "&lt;/dd&gt;&lt;/pre&gt;&lt;script&gt;",
    ] {
        assert!(page.contains(expected), "{expected} is not in\n{page}");
    }
    for element in ["<script", "<img", "<link"] {
        assert!(!page.contains(element), "{element} is in\n{page}");
    }
    for link in page.split("href=\"").skip(1).filter_map(|rest| rest.split('"').next()) {
        let anchor = link.strip_prefix('#').expect("no link leaves the page");
        assert!(page.contains(&format!("id=\"{anchor}\"")), "{link} leads nowhere");
    }
}

/// The document as Chromium has parsed and run it.
fn open_in_browser(page: &Path) -> String {
    let browser = ["chromium", "chromium-browser", "google-chrome"];
    let browser = browser.iter().find_map(|name| which::which(name).ok());
    let profile = tempfile::tempdir().unwrap();
    // SAFETY: it has no preconditions.
    let is_root = unsafe { libc::geteuid() } == 0;
    let output =
        Command::new(browser.expect("this test needs Chromium; scripts/setup --tests installs it"))
            .args([
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-sync",
            ])
            .args(["--disable-background-networking", "--disable-component-update", "--dump-dom"])
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .arg(format!("file://{}", page.display()))
            .output()
            .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
