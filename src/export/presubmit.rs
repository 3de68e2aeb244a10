//! The rules that OSS-Fuzz's presubmit applies to a project's folder.

use std::path::Path;

pub const LONGEST_NAME: usize = 26;
const LICENCE: &str = "http://www.apache.org/licenses/LICENSE-2.0";
const LICENSED_ENDINGS: &str =
    "bash c cc cpp css Dockerfile go h htm html java js proto py rs sh ts";
const NEEDED_KEYS: [&str; 4] = ["homepage", "language", "main_repo", "primary_contact"];
const OTHER_KEYS: &str = "architectures auto_ccs base_os_version blackbox builds_per_day coverage_extra_args \
    disabled disable_remediation disable_remediation_pre_review file_github_issue fuzzing_engines help_url indexer \
    labels run_tests sanitizers selective_unpack vendor_ccs view_restrictions";

pub fn is_address(text: &str) -> bool {
    let is_plain = text.chars().all(|letter| letter.is_ascii_graphic());
    is_plain
        && text.split_once('@').is_some_and(|(user, host)| !user.is_empty() && host.contains('.'))
}

pub fn name_fault(name: &str) -> Option<String> {
    let is_legal = |letter: char| {
        letter.is_ascii_lowercase() || letter.is_ascii_digit() || "_-".contains(letter)
    };
    let rule = match name {
        _ if name.is_empty() || name.starts_with('-') || !name.chars().all(is_legal) => {
            "may have only small letters, digits, `_` and `-`"
        }
        _ if name.len() > LONGEST_NAME => "may have at most 26 characters",
        _ if name.contains("google") || name.contains("g00gle") => "may not mention Google",
        _ => return None,
    };
    Some(format!("{name:?} is no name for an OSS-Fuzz project, which {rule}"))
}

/// What presubmit would reject, each as a sentence.
pub fn faults(folder: &Path) -> Vec<String> {
    let read = |name: &Path| crate::store::read_text(&folder.join(name)).unwrap_or_default();
    let mut faults = manifest_faults(&read("project.yaml".as_ref()));
    faults.extend(dockerfile_faults(&read("Dockerfile".as_ref())));
    if read("build.sh".as_ref())
        .lines()
        .any(|line| line.split('#').next().is_some_and(|code| code.contains("-lFuzzingEngine")))
    {
        faults.push("build.sh must link $LIB_FUZZING_ENGINE, not -lFuzzingEngine".into());
    }
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    for entry in entries
        .filter_entry(|entry| entry.depth() == 0 || entry.file_name() != "third_party")
        .flatten()
    {
        let path = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        let name = entry.file_name().to_string_lossy();
        let ending = name
            .rsplit('.')
            .next()
            .filter(|ending| *ending != name || name == "Dockerfile")
            .unwrap_or_default();
        if entry.depth() == 1 && (ending == "zip" || name == "project.yml") {
            faults.push(format!("{name} may not be in the project's folder"));
        }
        if entry.file_type().is_file()
            && LICENSED_ENDINGS.split(' ').any(|it| it == ending)
            && !read(path).contains(LICENCE)
        {
            faults.push(format!("{} lacks the Apache licence header", path.display()));
        }
    }
    faults
}

fn manifest_faults(manifest: &str) -> Vec<String> {
    let top_level = manifest.lines().filter(|line| !line.starts_with([' ', '#', '-']));
    let entries: Vec<(&str, &str)> = top_level.filter_map(|line| line.split_once(':')).collect();
    let missing =
        NEEDED_KEYS.iter().filter(|needed| !entries.iter().any(|(key, _)| key == *needed));
    let mut faults: Vec<String> =
        missing.map(|key| format!("project.yaml lacks `{key}`")).collect();
    for (key, value) in entries {
        if !NEEDED_KEYS.contains(&key) && !OTHER_KEYS.split_whitespace().any(|other| other == key) {
            faults.push(format!("project.yaml may not have `{key}`"));
        } else if key == "primary_contact" && !is_address(value.trim()) {
            faults.push("project.yaml's `primary_contact` is not an email address".into());
        }
    }
    faults
}

fn dockerfile_faults(dockerfile: &str) -> Vec<String> {
    let starting = |start: &'static str| {
        dockerfile
            .lines()
            .filter(move |line| line.trim_start_matches(['#', ' ']).starts_with(start))
    };
    let rules = [
        (
            starting("FROM ").next().is_some_and(|line| line.contains(':')),
            "name its base image with a tag",
        ),
        (starting("WORKDIR ").count() == 1, "have exactly one WORKDIR, counting those in comments"),
        (
            starting("RUN apt install").chain(starting("RUN apt-get install")).next().is_none(),
            "run `apt-get update &&` before it installs",
        ),
    ];
    rules
        .iter()
        .filter(|(holds, _)| !holds)
        .map(|(_, rule)| format!("the Dockerfile must {rule}"))
        .collect()
}
