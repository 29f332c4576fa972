//! `icpsolve attack`, on tiny classifiers. The scores of `halves` are x0 + x1 and x2 + x3.

use std::fs;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

/// Under `halves`, these need one pixel, one, three and one. The last is a tie, so its class is 0.
const IMAGES: &str = "0,200,200,100,150\n0,100,100,102,102\n0,255,255,0,0\n1,9,9,9,9\n";

const METHODS: [&str; 4] =
    ["--search greedy", "--search solve", "--search concolic", "--search concolic --order stack"];

struct Scene {
    folder: TempDir,
}

impl Scene {
    fn new(classifier: &str, images: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let network =
            format!("{}/tests/fixtures/classifiers/{classifier}_14.onnx", env!("CARGO_MANIFEST_DIR"));
        fs::copy(network, folder.path().join("net.onnx")).unwrap();
        fs::write(folder.path().join("images.csv"), images).unwrap();
        Self { folder }
    }

    /// Three images of stripes.
    fn striped(classifier: &str, inputs: usize) -> Self {
        let pixels =
            |row: usize| (0..inputs).map(move |at| format!(",{}", (at * (37 + 10 * row) + 91 * row) % 256));
        Self::new(
            classifier,
            &(0..3).map(|row| format!("0{}\n", pixels(row).collect::<String>())).collect::<String>(),
        )
    }

    fn run(&self, arguments: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_icpsolve"));
        command.current_dir(&self.folder).args(arguments.split_whitespace()).args(["--network", "net.onnx"]);
        command.output().unwrap()
    }

    fn text(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn answers(&self, arguments: &str) -> Vec<Value> {
        let lines = self.text(&format!("{arguments} --json"));
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn attack(&self, options: &str) -> Vec<Value> {
        self.answers(&format!("attack images.csv {options}"))
    }
}

fn column(answers: &[Value], field: &str) -> Value {
    answers.iter().map(|answer| answer[field].clone()).collect()
}

fn numbers(list: &Value) -> Vec<f64> {
    serde_json::from_value(list.clone()).unwrap()
}

#[test]
fn the_default_changes_as_few_pixels_as_needed() {
    let scene = Scene::new("halves", IMAGES);
    let found = scene.attack("--threads 3");
    assert_eq!(column(&found, "row"), json!([0, 1, 2, 3]));
    assert_eq!(column(&found, "label"), json!([0, 1, 0, 0]));
    assert_eq!(column(&found, "class"), json!([1, 0, 1, 1]));
    assert_eq!(column(&found, "k"), json!([1, 1, 4, 1]));
    assert_eq!(found.iter().map(|answer| numbers(&answer["pixels"]).len()).collect::<Vec<_>>(), [1, 1, 3, 1]);
    let text = scene.text("attack images.csv --pixels 3,1");
    assert!(text.contains("\nk = 1: 75.00% attacked (3 of 4)\nk = 3: 100.00% attacked (4 of 4)\n"), "{text}");
    assert!(text.starts_with("row 0, class 0: becomes 1 with X_") && text.contains("median 1, most 3"));
}

#[test]
fn every_method_gives_a_model_that_changes_the_class() {
    let scene = Scene::new("halves", IMAGES);
    for method in METHODS {
        for select in ["gradient", "shap", "random"] {
            for (answer, line) in
                scene.attack(&format!("{method} --select {select}")).iter().zip(IMAGES.lines())
            {
                assert_eq!(answer["verdict"], "sat", "{method}, {select}: {answer}");
                let mut x: Vec<f64> =
                    line.split(',').skip(1).map(|cell| cell.parse::<f64>().unwrap() / 255.0).collect();
                let (pixels, model) = (numbers(&answer["pixels"]), answer["model"].as_object().unwrap());
                assert!(pixels.len() == model.len() && pixels.len() as u64 <= answer["k"].as_u64().unwrap());
                pixels.iter().for_each(|&at| x[at as usize] = model[&format!("X_{at}")].as_f64().unwrap());
                assert!(x.iter().all(|value| (0.0..=1.0).contains(value)));
                assert_eq!(answer["class"], u8::from(x[2] + x[3] > x[0] + x[1]));
                assert_ne!(answer["class"], answer["label"]);
            }
        }
    }
}

#[test]
fn only_the_direct_query_proves_and_never_for_the_whole_image() {
    // Two pixels reach a tie at best, which the first class wins.
    let scene = Scene::new("halves", "0,255,255,0,0\n");
    for method in METHODS {
        let [answer] = &scene.attack(&format!("{method} --pixels 1,2"))[..] else { panic!("one image") };
        let is_proof = method.ends_with("solve");
        assert_eq!(answer["verdict"], "unknown");
        assert_eq!(answer["status"], if is_proof { "chosen pixels safe" } else { "none found" });
        assert_eq!(answer["safe_pixels"].as_array().map(Vec::len), is_proof.then_some(2));
    }
    let text = scene.text("attack images.csv --search solve --pixels 2,3");
    assert!(text.contains("k = 2: 0.00% attacked (0 of 1), chosen pixels proved safe in 1\n"), "{text}");
    assert!(text.contains("k = 3: 100.00% attacked (1 of 1), chosen pixels proved safe in 0\n"), "{text}");
}

#[test]
fn a_tie_is_an_attack_on_the_later_class() {
    let found = Scene::new("halves", "0,0,0,255,255\n").attack("--search solve --pixels 2");
    assert_eq!((&found[0]["label"], &found[0]["class"]), (&json!(1), &json!(0)));
}

#[test]
fn a_proof_covers_the_exact_range() {
    // The last pixel must exceed 0.3, and no float32 within the range does.
    let scene = Scene::new("halves", "0,0.2,0.2,0.1,0\n");
    let status =
        |high| scene.attack(&format!("--search solve --pixels 1 --range 0,{high}"))[0]["status"].clone();
    assert_eq!([status("0.3"), status("0.30000000001")], ["chosen pixels safe", "attacked"]);
}

#[test]
fn relative_moves_stay_near_and_leave_zeros() {
    let scene = Scene::new("halves", "0,-300,0,-400,0\n");
    let found = scene.attack("--relative 0.2");
    assert_eq!(
        (&found[0]["pixels"], &found[0]["model"]),
        (&json!([0, 2]), &json!({"X_0": -360, "X_2": -320}))
    );
    let found = scene.attack("--relative 0.1 --search solve");
    assert_eq!(
        (&found[0]["status"], &found[0]["safe_pixels"]),
        (&json!("chosen pixels safe"), &json!([2, 0]))
    );
}

#[test]
fn shap_ranks_by_signed_value_against_the_background() {
    let scene = Scene::new("halves", "0,51,255,0,0\n");
    fs::write(scene.folder.path().join("others.csv"), "0,255,204,0,0\n0,255,102,0,0\n").unwrap();
    for (option, expected) in [("", [0.2, 1.0, 0.0, 0.0]), ("--background others.csv", [-0.8, 0.4, 0.0, 0.0])]
    {
        let found = scene.attack(&format!("--select shap --search solve --pixels 1 {option}"));
        assert!(numbers(&found[0]["shap"]).iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6));
        assert_eq!(found[0]["safe_pixels"], json!([1]));
    }
}

#[test]
fn convolutional_and_recurrent_networks_are_attacked() {
    for (classifier, inputs, methods) in
        [("cnn", 36, &METHODS[..]), ("lstm", 20, &METHODS[..2]), ("rnn", 120, &METHODS[..1])]
    {
        let scene = Scene::striped(classifier, inputs);
        for method in methods {
            let found =
                scene.attack(&format!("{method} --row 0 --pixels 12 --range -2,2 --timeout 600 --out found"));
            assert_eq!(found[0]["verdict"], "sat", "{classifier}, {method}");
            let again = scene.answers("attack found/row0_attack.csv --range -2,2 --scale 1 --pixels 1");
            assert!(again[0]["label"] == found[0]["class"] && again[0]["label"] != found[0]["label"]);
        }
    }
}

#[test]
fn the_other_commands_take_a_recurrent_network() {
    let scene = Scene::striped("lstm", 20);
    let declarations: String =
        (0..20).map(|at| format!("(declare-const X_{at} Real) (assert (<= 0.5 X_{at} 0.501))\n")).collect();
    let centre = Scene::new("lstm", &format!("0{}\n", ",0.5".repeat(20))).attack("");
    for (gap, verdict) in [(0.05, "unsat"), (-0.05, "sat")] {
        let least = numbers(&centre[0]["outputs"])[0] + gap;
        let property = format!("{declarations}(declare-const Y_0 Real) (assert (>= Y_0 {least}))");
        fs::write(scene.folder.path().join("high.vnnlib"), property).unwrap();
        assert_eq!(scene.answers("verify high.vnnlib")[0]["verdict"], verdict);
    }
    assert!(scene.text("export high.vnnlib").contains("tanh("));
}

#[test]
fn the_pictures_show_the_original_the_attack_and_the_changed_pixels() {
    let scene = Scene::new("halves", "0,255,0,0,204\n");
    assert_eq!(scene.attack("--out found")[0]["pixels"].as_array().unwrap().len(), 1);
    let [original, attack, marks] = ["original", "attack", "pixels"].map(|name| {
        let file = fs::read(scene.folder.path().join(format!("found/row0_{name}.png"))).unwrap();
        let mut levels = [0; 8];
        png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap().next_frame(&mut levels).unwrap();
        [0, 2, 4, 6].map(|at| levels[at])
    });
    assert_eq!(original, [255, 0, 0, 204]);
    assert!(original != attack && (0..4).all(|at| marks[at] == 255 * u8::from(original[at] != attack[at])));
}

#[test]
fn a_seed_repeats_its_random_choice() {
    let scene = Scene::striped("cnn", 36);
    let pixels = |options| column(&scene.attack(&format!("--select random {options}")), "pixels");
    assert_eq!(pixels("--threads 1"), pixels("--threads 3"));
    assert_ne!(pixels("--seed 1"), pixels("--seed 2"));
}

#[test]
fn no_time_means_a_timeout() {
    for method in METHODS {
        let found = Scene::new("halves", IMAGES).attack(&format!("{method} --timeout 0 --row 0-1"));
        assert_eq!(column(&found, "verdict"), json!(["timeout", "timeout"]));
    }
}

#[test]
fn bad_input_names_its_cause() {
    let cases = [
        ("0,-1,2,3,4\n", "", 1, "give --range LO,HI or --relative SHARE"),
        ("0,1,2,3\n", "", 1, "the network has 4 inputs"),
        (IMAGES, "--row 4", 1, "there is no row 4"),
        (IMAGES, "--select shap --background lost.csv", 1, "lost.csv"),
        (IMAGES, "--out images.csv", 1, "images.csv"),
        (IMAGES, "--pixels 1,0", 2, "--pixels"),
        (IMAGES, "--relative -1", 2, "not negative"),
        (IMAGES, "--order stack", 2, "--order needs --search concolic"),
        (IMAGES, "--background images.csv", 2, "--background needs --select shap"),
    ];
    for (images, options, status, expected) in cases {
        let output = Scene::new("halves", images).run(&format!("attack images.csv {options}"));
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(status) && message.contains(expected), "{options}: {message}");
    }
}

#[test]
fn the_library_finds_the_same_attacks() {
    use icpsolve::{Error, ErrorKind, Images, Network, Settings, Verdict, attack};

    let scene = Scene::new("halves", IMAGES);
    let path = |name| scene.folder.path().join(name);
    let batch = Images::file(path("images.csv")).rows(2..=2).read(&Network::read(path("net.onnx")).unwrap());
    let run = |pixels: &[usize], search| {
        let (mut options, mut findings) = (attack::Options::default(), Vec::new());
        (options.pixels, options.search) = (pixels.into(), search);
        let keep = |finding| {
            findings.push(finding);
            Ok::<(), Error>(())
        };
        attack::run(batch.as_ref().unwrap(), &options, &Settings::default(), keep)
            .map(|()| findings.remove(0))
    };
    let found = run(&[3, 2], attack::Search::Solve).unwrap();
    assert_eq!((found.row, found.label, found.verdict()), (2, Some(0), Verdict::Sat));
    assert_eq!(found.safe_pixels.as_ref().map(Vec::len), Some(2));
    let example = found.example.as_ref().unwrap();
    assert_eq!((example.k, example.class, example.changes.len()), (3, 1, 3));
    assert!(example.outputs[0].bounds().1 < example.outputs[1].bounds().0);
    found.save(path("found")).unwrap();
    assert!(path("found/row2_attack.csv").exists());
    assert_eq!(run(&[2], attack::Search::Greedy).unwrap().status, attack::Status::NoneFound);
    for pixels in [&[][..], &[0, 1]] {
        assert_eq!(run(pixels, attack::Search::Greedy).unwrap_err().kind(), ErrorKind::Setting);
    }
}

#[test]
fn a_logit_and_a_label_output_have_classes_too() {
    for (model, table, class) in [("logit", "1,0.5,0.25\n", 1), ("labelled", "very low,0.25,0.25\n", 2)] {
        let found = Scene::new(model, table).attack("--label 0 --range 0,1");
        assert_eq!(json!([found[0]["label"], found[0]["verdict"]]), json!([class, "sat"]), "{model}");
    }
}
