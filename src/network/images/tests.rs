use std::io::Write;

use png::{BitDepth, ColorType};

use super::*;

/// Reads the first of these files.
fn read_with(files: &[(&str, &[u8])], reading: &Reading, shape: &[usize]) -> Result<Images, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    let reading =
        Reading { labels: reading.labels.as_ref().map(|name| folder.path().join(name)), ..reading.clone() };
    Images::read(&folder.path().join(files[0].0), &reading, shape).map_err(|error| error.to_string())
}

/// For a classifier with ten classes.
fn read(bytes: impl AsRef<[u8]>, shape: &[usize]) -> Result<Images, String> {
    read_with(&[("images", bytes.as_ref())], &Reading { classes: Some(10), ..Reading::default() }, shape)
}

/// A CSV file for a classifier with two classes, under `--label` and `--scale`.
fn read_table(text: &str, inputs: usize, label: Option<&str>, scale: Option<i32>) -> Result<Images, String> {
    let (label_column, scale) = (label.map(String::from), scale.map(Number::from));
    let reading = Reading { label_column, scale, classes: Some(2), ..Reading::default() };
    read_with(&[("table", text.as_bytes())], &reading, &[inputs])
}

fn range(images: &Images) -> Option<(f64, f64)> {
    images.range.as_ref().map(|(low, high)| (low.nearest(), high.nearest()))
}

/// The labels and the exact pixels.
fn shown(images: &Images) -> String {
    let row = |row| {
        let pixels: Vec<String> = images.pixels(row).iter().map(Number::to_string).collect();
        format!("{}: {}", images.label(row).map_or("?".into(), |label| label.to_string()), pixels.join(" "))
    };
    (0..images.count()).map(row).collect::<Vec<_>>().join("; ")
}

fn png(size: [u32; 2], colour: ColorType, samples: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size[0], size[1]);
    encoder.set_color(colour);
    encoder.set_depth(BitDepth::Eight);
    encoder.write_header().unwrap().write_image_data(samples).unwrap();
    file
}

const TWO_IMAGES: &str = "7: 0 1/255 1; 2: 0.2 0 0";
const IDX: &[u8] = &[0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 3, 0, 1, 255, 51, 0, 0];

#[test]
fn tables_as_people_save_them() {
    for text in [
        "7,0,1,255\n2,51,0,0\n",
        "\u{feff}label;p1;p2;p3\r\n\r\n7;0;1;255\r\n;;;\r\n2;51;0;0;",
        "Test digits, 2024\n\n7\t0\t1\t255\n2\t51\t0\t0\n",
        "# saved by NumPy\n7.0e+00 0.0 1.0 2.55e+02\n  2  51   0   0\n",
        "\"7\", \"0\", \"1\", \"255\"\r2, 51, 0, 0\r",
        "pixel1,pixel2,pixel3,Class\n0,1,255,7\n51,0,0,2\n",
        ",y,x1,x2,x3\n0,7,0,1,255\n1,2,51,0,0\n",
        "label,0,1,2\n7,0,1,255\n2,51,0,0\n",
    ] {
        assert_eq!(shown(&read(text, &[3]).unwrap()), TWO_IMAGES, "{text}");
    }
    let numbered: Vec<String> = (0..=20).map(|column| column.to_string()).collect();
    let images = read(format!("{}\n3{}\n", numbered.join(","), ",255".repeat(20)), &[20]).unwrap();
    assert_eq!((images.count(), images.label(0)), (1, Some(3)));
}

#[test]
fn a_mark_that_may_separate_thousands_is_refused() {
    for text in ["0,25.5,\"1,500\"", "0;25,5;1.500", "0;2;1.500", "0\t2\t1,500", "0;0,5;1,500\n0;0.5;1"] {
        assert!(read(text, &[2]).is_err_and(|error| error.contains("line 1: the mark in")), "{text}");
    }
    for text in ["0,0.250,1.500", "0 0.25 1.500", "0;0,25;1,500", "0;0.25;1.500"] {
        assert_eq!(shown(&read(text, &[2]).unwrap()), "0: 0.25 1.5");
    }
    assert_eq!(shown(&read("0,2,1.500", &[2]).unwrap()), "0: 2 1.5");
    assert!(
        read("0,2,1e999999", &[2]).is_err_and(|error| error.contains("column 3: a number may have at most"))
    );
}

#[test]
fn scale_and_range() {
    for (text, pixels, expected) in [
        ("0,0.1,1", "0: 0.1 1", None),
        ("0;0,1;1", "0: 0.1 1", None),
        ("0,51,255", "0: 0.2 1", Some((0.0, 1.0))),
        ("0,-0.4,2.5", "0: -0.4 2.5", None),
        ("0,1,300", "0: 1 300", None),
        ("0,1,20\n0,0.5,30", "0: 1 20; 0: 0.5 30", None),
    ] {
        let images = read(text, &[2]).unwrap();
        assert_eq!((&*shown(&images), range(&images)), (pixels, expected));
    }
    let mut reading = Reading { scale: Some(2.into()), ..Reading::default() };
    let images = read_with(&[("a.csv", b"0,1,4")], &reading, &[2]).unwrap();
    assert_eq!((&*shown(&images), range(&images)), ("0: 0.5 2", Some((0.0, 127.5))));
    reading.range = Some((Number::ZERO, Number::ONE));
    assert!(
        read_with(&[("a.csv", b"0,1,4")], &reading, &[2])
            .is_err_and(|error| error.contains("outside --range"))
    );
}

#[test]
fn whole_numbers_are_divided_only_if_they_are_clearly_pixels() {
    let row = |value: &str, inputs: usize| format!("0{}\n", format!(",{value}").repeat(inputs));
    for (text, shape) in [
        (row("200", 784), &[1, 784][..]),
        (row("200", 6), &[1, 1, 2, 3]),
        ("label,pixel0,pixel1\n0,9,9\n".into(), &[2]),
    ] {
        let images = read(&text, shape).unwrap();
        assert_eq!((range(&images), images.scale, images.warnings), (Some((0.0, 1.0)), 255.into(), vec![]));
    }
    for (text, inputs, cause) in [
        ("age,bp,target\n59,255,1\n".into(), 2, "the header names the columns of a table"),
        (row("101", 5), 5, "no picture's shape"),
        (row("101", 4), 4, "no picture's shape"),
        (row("1", 5), 5, "no picture's shape"),
        (row("16", 64), 64, "all are small"),
    ] {
        let error = read_table(&text, inputs, None, None).err().unwrap();
        assert!(error.contains(cause) && error.contains("--scale 1"), "{error}");
        let images = read_table(&text, inputs, None, Some(1)).unwrap();
        assert!(images.scale == Number::ONE && images.warnings[0].contains("--range"));
    }
    let values =
        Images::from_values(Path::new("array"), (&[2.0, 59.0, 32.0], &[]), &Reading::default(), &[3]);
    assert!(values.is_err_and(|error| error.to_string().contains("--scale")));
}

#[test]
fn only_a_picture_is_held_to_the_unit_range() {
    let (table, picture) = ("a,b,c,d,label\n0,0.5,1,0,1\n", format!("1{}", ",0.5".repeat(64)));
    assert_eq!(range(&read_table(table, 4, None, None).unwrap()), None);
    assert_eq!(range(&read_table(&picture, 64, None, None).unwrap()), Some((0.0, 1.0)));
}

#[test]
fn the_label_column_is_named_or_beyond_doubt() {
    let rows = "\n0,2.5,1\n1,3.5,0\n";
    let (first, last) = ("0: 2.5 1; 1: 3.5 0", "1: 0 2.5; 0: 1 3.5");
    let read =
        |header: &str, label| read_table(&format!("{header}{rows}"), 2, label, None).map(|read| shown(&read));
    for (header, label, expected) in [
        ("sex,bmi,outcome", Some("outcome"), last),
        ("sex,bmi,outcome", Some("Outcome"), last),
        ("sex,bmi,outcome\n-,kg/m²,-", Some("outcome"), last),
        ("sex,bmi,outcome", Some("0"), first),
        ("0,1,outcome", Some("outcome"), last),
        ("", Some("2"), last),
        ("", Some("last"), last),
        ("sex,bmi,target", None, last),
        ("x1,x2,y", None, last),
        ("y,x1,x2", None, first),
    ] {
        assert_eq!(read(header, label).as_deref(), Ok(expected), "{header}");
    }
    for (header, label, cause) in [
        (
            "sex,bmi,outcome",
            None,
            "both the column \"sex\" and the column \"outcome\" could; name it with --label",
        ),
        ("", None, "both the first column and column 2"),
        ("class,fare,target", None, "--label"),
        ("sex,class,survived", None, "--label"),
        ("sex,bmi,outcome", Some("result"), "no column has this name, and the positions are 0 to 2"),
        ("sex,bmi,outcome", Some("3"), "the positions are 0 to 2"),
        ("sex,bmi,sex", Some("sex"), "several columns"),
    ] {
        assert!(read(header, label).is_err_and(|error| error.contains(cause)), "{header}");
    }
    let alone = read_table("outcome,age,bmi\n0,59,2.5\n1,48,3.5\n", 2, None, None).unwrap();
    assert_eq!(alone.label_column.unwrap().name.as_deref(), Some("outcome"));
    let counted_from_1 = read_table("sex,bmi,outcome\n0,2.5,1\n1,3.5,2\n", 2, None, None);
    assert!(counted_from_1.is_err_and(|error| error.contains("--label")));
    let label_last = format!("0{0},0\n0{0},1\n", ",200".repeat(63));
    assert!(read_table(&label_last, 64, None, None).is_err_and(|error| error.contains("--label 64")));
}

#[test]
fn a_picture_of_another_shape_is_refused() {
    let (tall, colour) = (png([2, 4], ColorType::Grayscale, &[9; 8]), png([3, 3], ColorType::Rgb, &[9; 27]));
    for (bytes, shape, cause) in [
        (&tall[..], &[1, 1, 2, 4][..], "the shape [4, 2, 1], but the network takes [1, 1, 2, 4]"),
        (&png([3, 4], ColorType::Grayscale, &[9; 12]), &[1, 3, 2, 2], "the shape [4, 3, 1]"),
        (&colour, &[3, 3, 3], "whether the colours come first or last"),
        (&[0, 0, 8, 3, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 3, 1, 2, 3, 4, 5, 6], &[3, 2], "the shape [2, 3]"),
    ] {
        assert!(read(bytes, shape).is_err_and(|error| error.contains(cause)), "{shape:?}");
    }
    assert!([&[8][..], &[1, 4, 2, 1]].iter().all(|shape| read(&tall, shape).is_ok()));
}

#[test]
fn idx_files_find_their_labels() {
    let pack = |bytes: &[u8]| {
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        packed.write_all(bytes).unwrap();
        packed.finish().unwrap()
    };
    let (images, labels) = (pack(IDX), pack(&[0, 0, 8, 1, 0, 0, 0, 2, 7, 2]));
    let files = [("t-images-idx3-ubyte.GZ", &images[..]), ("t-labels-idx1-ubyte.GZ", &labels)];
    assert_eq!(shown(&read_with(&files, &Reading::default(), &[3]).unwrap()), TWO_IMAGES);
    assert_eq!(read(IDX, &[3]).unwrap().label(0), None);

    let reading = Reading { labels: Some("labels".into()), ..Reading::default() };
    let labelled = |labels: &[u8]| read_with(&[("images", IDX), ("labels", labels)], &reading, &[3]);
    assert_eq!(shown(&labelled(b"7\r\n2").unwrap()), TWO_IMAGES);
    assert!(labelled(b"7").is_err_and(|error| error.ends_with("labels: there are 1 labels for 2 images")));

    let floats = [&[0, 0, 0x0D, 2, 0, 0, 0, 1, 0, 0, 0, 1][..], &(-0.25f32).to_be_bytes()].concat();
    assert_eq!(shown(&read(floats, &[1]).unwrap()), "?: -0.25");
}

#[test]
fn pictures_follow_the_network() {
    let samples: Vec<u8> = (0..12).collect();
    let colour = png([2, 2], ColorType::Rgb, &samples);
    let (by_plane, by_pixel) = ([0, 3, 6, 9, 1], [0, 1, 2, 3, 4]);
    for (shape, order) in [
        ([1, 3, 2, 2], by_plane),
        ([1, 1, 3, 4], by_plane),
        ([1, 1, 1, 12], by_plane),
        ([1, 2, 2, 3], by_pixel),
        ([1, 1, 4, 3], by_pixel),
    ] {
        let images = read(&colour, &shape).unwrap();
        let pixels = images.pixels(0);
        assert_eq!(pixels[..5], order.map(|level| Number::from(level).checked_div(&255.into()).unwrap()));
        let saved = images.layout.encode(&pixels.iter().map(Number::nearest).collect::<Vec<_>>()).unwrap();
        assert_eq!(read(saved, &shape).unwrap().pixels(0), pixels);
    }
    let grey = png([2, 1], ColorType::Rgba, &[51, 51, 51, 255, 0, 0, 0, 255]);
    assert_eq!(shown(&read(grey, &[2]).unwrap()), "?: 0.2 0");
}

#[test]
fn sizes_past_the_limits_are_refused() {
    let idx = |sizes: [u32; 2], data: usize| {
        [&[0, 0, 8, 2], sizes.map(u32::to_be_bytes).as_flattened(), &vec![0; data]].concat()
    };
    let mut vast_picture = Vec::new();
    let mut writer = png::Encoder::new(&mut vast_picture, 1_000_000, 1_000_000).write_header().unwrap();
    writer.write_chunk(png::chunk::IDAT, &[]).unwrap();
    drop(writer);
    for (bytes, cause) in [
        (idx([1_000_000, 1_000_000], 10), "does not match the length"),
        (idx([10_000_001, 1], 10_000_001), "more than the limit of 10000000 images"),
        (vast_picture, "has 1000000000000 values, but the network has 1"),
        (["0,1\n", &",".repeat(2 << 20)].concat().into(), "line 2 is longer than the limit"),
    ] {
        let error = read(bytes, &[1]).err().unwrap();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn bad_files_name_their_fault() {
    let picture = png([3, 1], ColorType::Grayscale, &[1, 2, 3]);
    let cases: [(&[u8], &str); 13] = [
        (b"7,0,0,1\n#N/A,0,0,1\n", "line 2, column 1: \"#N/A\""),
        (b"label,a,b,c\n", "no images"),
        (b"7,0,x,1\n", "line 1, column 3: \"x\" is not a number"),
        (b"7,0,0,1\r\n\r\n7,0,nan,1\r\n", "line 3, column 3"),
        (b"cat,0,0,1\n7,0,0,1\n", "\"cat\" is not a class"),
        (b"0.5,0,0,1\n", "\"0.5\" is not a class"),
        (b"7,0,0,1\n7,0,1\n", "line 2 has a label and 2 pixels, but the network has 3"),
        (b"\xff\xfe7\0", "UTF-8"),
        (&IDX[..20], "does not match the length"),
        (&picture[..40], "not a readable PNG"),
        (&png([2, 1], ColorType::Grayscale, &[1, 2]), "has 2 values, but the network has 3"),
        (&png([3, 1], ColorType::Rgb, &[1, 2, 3, 0, 0, 0, 0, 0, 0]), "has 9 values"),
        (&png([3, 1], ColorType::GrayscaleAlpha, &[1, 255, 2, 255, 3, 0]), "transparent"),
    ];
    for (bytes, cause) in cases {
        let error = read(bytes, &[3]).err().unwrap();
        assert!(error.contains(cause), "{error}");
    }
}
