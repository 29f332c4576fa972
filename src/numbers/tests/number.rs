//! Exact constants against the rational library and the standard library's parser.

use std::hash::BuildHasher;

use dashu_ratio::RBig;
use fastrand::Rng;
use rustc_hash::FxBuildHasher;

use super::{double, exact, rational};
use crate::numbers::{LiteralError, Number};

#[test]
fn an_enclosure_is_the_value_or_the_gap_around_it() {
    let rng = &mut Rng::with_seed(4);
    for _ in 0..20_000 {
        let ratio = rational(rng).to_ratio() + rational(rng).to_ratio();
        let number = Number::from(ratio.clone());
        let range = number.enclosure();
        let order = |end: f64| RBig::try_from(end).ok().map(|end| end.cmp(&ratio));
        assert_eq!(number.to_ratio(), ratio);
        assert_eq!(number.nearest(), ratio.to_f64().value().clamp(f64::MIN, f64::MAX));
        if number.as_f64().is_none() {
            assert!(range.lo_open && range.hi_open && range.lo.next_up() == range.hi);
            assert!(order(range.lo).is_none_or(|order| order.is_lt()));
            assert!(order(range.hi).is_none_or(|order| order.is_gt()));
        }
    }
}

#[test]
fn arithmetic_order_and_hashes_are_those_of_the_rationals() {
    let rng = &mut Rng::with_seed(5);
    for _ in 0..10_000 {
        let (a, b) = (rational(rng), rational(rng));
        let (x, y) = (a.to_ratio(), b.to_ratio());
        assert_eq!(a.cmp(&b), x.cmp(&y));
        assert_eq!(a.is_integer(), x.is_int());
        assert_eq!(a.checked_div(&b), (!y.is_zero()).then(|| (&x / &y).into()));
        let cases = [
            (&a + &b, &x + &y),
            (&a - &b, &x - &y),
            (&a * &b, &x * &y),
            (a.floor(), x.floor().into()),
            (-&a, -x),
        ];
        for (ours, reference) in cases {
            let reference = Number::from(reference);
            assert_eq!(FxBuildHasher.hash_one(&ours), FxBuildHasher.hash_one(&reference));
            assert_eq!(ours, reference);
        }
    }
}

#[test]
fn the_three_forms_agree_where_they_meet() {
    let parts = [
        1,
        2,
        3,
        6,
        3 << 40,
        1 << 53,
        (1 << 53) + 1,
        1 << 62,
        (1 << 62) + 1,
        (1 << 63) - 1,
        1 << 63,
        u64::MAX,
    ];
    let signed = parts.iter().flat_map(|&p| [i128::from(p), -i128::from(p)]).chain([0]);
    let values: Vec<RBig> =
        signed.flat_map(|p| parts.map(|q| RBig::from_parts(p.into(), q.into()))).collect();
    for a in &values {
        let x = Number::from(a.clone());
        assert_eq!((x.to_ratio(), x.nearest()), (a.clone(), a.to_f64().value()));
        assert_eq!(x.as_f64().is_some(), RBig::try_from(x.nearest()).unwrap() == *a);
        let [lo, hi] = [x.enclosure().lo, x.enclosure().hi].map(|end| RBig::try_from(end).unwrap());
        assert!(
            x.as_f64().is_some() || (lo < *a && *a < hi && x.enclosure().lo.next_up() == x.enclosure().hi)
        );
        for b in &values {
            let y = Number::from(b.clone());
            assert_eq!([&x + &y, &x - &y, &x * &y], [a + b, a - b, a * b].map(Number::from));
            assert_eq!(x.cmp(&y), a.cmp(b));
            assert!(b.is_zero() || &x / &y == (a / b).into());
        }
    }
}

#[test]
fn roots_are_exact_or_absent() {
    let rng = &mut Rng::with_seed(6);
    for _ in 0..1000 {
        let (x, degree) = (rational(rng), rng.u32(2..6));
        let power = x.checked_power(degree, usize::MAX).unwrap();
        assert_eq!(power.exact_root(degree), Some(if degree % 2 == 0 { x.abs() } else { x.clone() }));
        assert_eq!((&power * &2.into()).exact_root(degree).is_some(), x.is_zero());
    }
    assert_eq!(Number::from(-4).exact_root(2), None);
    assert_eq!(Number::from(3).checked_power(u32::MAX, 1000), None);
}

#[test]
fn decimals_are_read_exactly_and_printed_back() {
    let rng = &mut Rng::with_seed(7);
    for _ in 0..5000 {
        let digits = |rng: &mut Rng| (0..rng.usize(1..25)).map(|_| rng.digit(10)).collect::<String>();
        let (whole, fraction) = (digits(rng), digits(rng));
        let exponent = if rng.bool() { rng.i32(-30..30) } else { rng.i32(-400..400) };
        let text = format!("-{whole}.{fraction}e{exponent}");
        let number = Number::from_decimal(&text).unwrap();
        let scale = RBig::from(10).pow(exponent as isize - fraction.len() as isize);
        assert_eq!(number.to_ratio(), -(whole + &fraction).parse::<RBig>().unwrap() * scale);
        assert_eq!(number.nearest(), text.parse::<f64>().unwrap().max(f64::MIN));
        for number in [number, exact(double(rng)), exact(rng.f32().into())] {
            assert_eq!(Number::from_decimal(&number.to_string()), Ok(number));
        }
    }
}

#[test]
fn numerals_have_these_forms() {
    let read = |text: &str| Number::from_decimal(text).map(|number| number.to_string());
    for (text, printed) in
        [("-0.0", "0"), ("+.50", "0.5"), ("12.", "12"), ("1E2", "100"), ("-4e-3", "-0.004")]
    {
        assert_eq!(read(text).unwrap(), printed);
    }
    for text in ["", ".", "-", "1e", "e1", "--1", "1_0", "1.2.3", "0x1", "1e1.5", "nan", "١"] {
        assert_eq!(read(text), Err(LiteralError::Malformed), "{text}");
    }
    assert_eq!(read("1e99999999999"), Err(LiteralError::TooLarge));
    assert_eq!(Number::from_digits(16, "1", "8", "-1074").unwrap(), &exact(5e-324) * &exact(1.5));
    assert_eq!(Number::from_digits(8, "17", "4", "1"), Ok(31.into()));
    assert_eq!(Number::MINUS_ONE.checked_div(&30.into()).unwrap().to_string(), "-1/30");
}
