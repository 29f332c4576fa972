//! The manual against the product: its examples, its links and its map of the source.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(root().join(path)).unwrap()
}

fn files_below(folder: impl AsRef<Path>, suffix: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { files_below(path, suffix) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|own| own == suffix)).collect()
}

/// Each command in a page's `console` blocks, with the lines that follow it.
fn examples(page: &str) -> Vec<(&str, &str)> {
    let blocks = page.split("```console").skip(1).map(|rest| rest.split_once("\n```").unwrap().0);
    let calls = blocks.flat_map(|block| block.split("\n$ ").skip(1));
    calls.map(|call| call.split_once('\n').unwrap_or((call, ""))).collect()
}

/// In what is `shown`, three dots stand for any text.
fn matches(shown: &str, printed: &str) -> bool {
    let Some((first, rest)) = shown.split_once("...") else { return shown == printed };
    let Some(tail) = printed.strip_prefix(first) else { return false };
    (0..=tail.len()).filter_map(|start| tail.get(start..)).any(|tail| matches(rest, tail))
}

/// `cat` makes the file that it shows. Gives the number of calls of the program.
fn run_examples(page: &str) -> usize {
    let (folder, page, mut calls) = (tempfile::tempdir().unwrap(), read(page), 0);
    for (command, shown) in examples(&page) {
        if let Some(name) = command.strip_prefix("cat ") {
            fs::write(folder.path().join(name), shown).unwrap();
            continue;
        }
        let arguments =
            ["icpsolve ", "cargo run --release -- "].iter().find_map(|own| command.strip_prefix(own));
        let words = shlex::split(arguments.expect("an example calls the program")).unwrap();
        let located =
            |word: &String| if word.starts_with("benchmarks/") { root().join(word) } else { word.into() };
        let mut call = Command::new(env!("CARGO_BIN_EXE_icpsolve"));
        let output = call.args(words.iter().map(located)).current_dir(&folder).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && matches(shown, printed.trim_end()), "{command}: {output:?}");
        calls += 1;
    }
    calls
}

#[test]
fn the_examples_print_what_the_pages_show() {
    for page in ["README.md", "docs/tasks.md", "docs/formulas.md", "docs/robustness.md"] {
        assert!(run_examples(page) > 0, "{page}");
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let kept = heading
            .trim_start_matches(['#', ' '])
            .chars()
            .filter(|&c| c.is_alphanumeric() || " -_".contains(c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    let others = ["README.md", "benchmarks/README.md", "grammar/README.md"].map(|page| root().join(page));
    for page in files_below("docs", "md").into_iter().chain(others) {
        let text = read(&page);
        let links = text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let has_heading =
                || read(&target).lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{}: {link}", page.display());
        }
    }
}

#[test]
fn a_folder_imports_only_from_those_above_it_in_the_architecture() {
    let page = read("docs/architecture.md");
    let rows = page.lines().skip_while(|line| !line.starts_with("| Under `src/`")).skip(2);
    let layers: Vec<&str> = rows.map_while(|row| row.split('`').nth(1)).collect();
    let rank = |name: &str| {
        layers.iter().position(|layer| *layer == name).unwrap_or_else(|| panic!("no row for {name}"))
    };
    for file in files_below("src", "rs") {
        let path = file.strip_prefix(root().join("src")).unwrap().with_extension("");
        let own = path.iter().next().unwrap().to_str().unwrap();
        if ["lib", "main"].contains(&own) || path.iter().any(|part| part == "tests") {
            continue;
        }
        let text = read(&file);
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let paths = code.filter(|line| !line.contains("//")).flat_map(|line| line.split("crate::").skip(1));
        for used in paths.map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()) {
            assert!(
                rank(used) <= rank(own) && (own, used) != ("solver", "check"),
                "{} uses {used}",
                path.display()
            );
        }
    }
}

/// The compiler then holds the command line to the public library.
#[test]
fn the_command_line_is_outside_the_library() {
    let modules =
        |file: &str| read(file).lines().filter(|line| line.contains("mod ")).map(String::from).collect();
    let [program, library]: [Vec<String>; 2] = ["src/main.rs", "src/lib.rs"].map(modules);
    assert!(program == ["mod cli;"] && !library.iter().any(|line| line.ends_with(" cli;")));
    for file in files_below("src", "rs") {
        let text = read(&file);
        assert!(!text.contains("doc(hidden)"), "{} has a hidden public item", file.display());
        let borrows_source = text.contains("#[path") || text.contains("include!");
        assert!(!(file.starts_with(root().join("src/cli")) && borrows_source), "{}", file.display());
    }
}
