use sc_core::LogP;
use sc_stats::tail;

use crate::assert_close;

#[test]
fn tails_and_inverses_match_mpmath() {
    for line in include_str!("../reference/tails.tsv").lines() {
        println!("{line}");
        let (name, numbers) = line.split_once('\t').unwrap();
        let numbers: Vec<f64> = numbers.split('\t').map(|x| x.parse().unwrap()).collect();
        let [x, a, b, ln_p] = numbers[..] else {
            panic!("four numbers");
        };
        let expected = LogP::from_ln(ln_p);
        let (found, inverse) = match name {
            "normal" => (tail::normal(-x), tail::normal_inverse(expected)),
            "t" => (tail::student_t(-x, a), tail::student_t_inverse(expected, a)),
            "chi_square" => (tail::chi_square(x, a), x),
            _ => (tail::f(x, a, b), x),
        };
        assert_close(found.ln(), ln_p, 1e-12);
        assert_close(inverse / x, 1.0, 1e-12);
    }
}

#[test]
fn tails_reach_their_limits_and_keep_nan() {
    let tails: [fn(f64) -> LogP; 5] = [
        tail::normal,
        |x| tail::student_t(x, 3.0),
        |x| tail::student_t(x, f64::INFINITY),
        |x| tail::chi_square(x, 3.0),
        |x| tail::f(x, 3.0, 8.0),
    ];
    for tail in tails {
        assert_eq!(tail(0.0), LogP::ONE);
        assert_eq!(tail(f64::INFINITY).ln(), f64::NEG_INFINITY);
        assert!(tail(f64::NAN).ln().is_nan());
    }
    assert_eq!(tail::student_t_inverse(LogP::ONE, 4.0), 0.0);
    assert_eq!(
        tail::student_t_inverse(LogP::from_p(0.0), 4.0),
        f64::INFINITY
    );
    assert_close(
        tail::student_t(2.0, 1e15).ln(),
        tail::normal(2.0).ln(),
        1e-12,
    );
}
