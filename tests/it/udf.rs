//! Functions that are written in Rust.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering};

use firesteel::udf::{Aggregate, Date, Decimal, Result};
use firesteel::{Parameters, Session};

use crate::support::{BACK_ENDS, builder, class_of, run, session, text, try_run};

#[test]
fn arguments_are_cast_and_nulls_reach_only_options() {
    for session in BACK_ENDS.map(session) {
        session.register_function("Tag", |text: &str, n: i64| format!("{text}#{n}")).unwrap();
        session
            .register_function("or_dash", |text: Option<&str>| text.unwrap_or("-").to_owned())
            .unwrap();
        let sql =
            "SELECT tag(id, int(id) + 1), TAG(NULL, id), or_dash(nullif(id, 1)) FROM range(2)";
        assert_eq!(run(&session, sql), "0#1 NULL 0; 1#2 NULL -");
        assert_eq!(class_of(try_run(&session, "SELECT tag('a')")), "WRONG_NUM_ARGS");
        assert_eq!(class_of(try_run(&session, "SELECT tag('a', array())")), "DATATYPE_MISMATCH");
        assert_eq!(run(&session, "SELECT transform(array(1), x -> tag('a', x))"), "[a#1]");
    }
}

#[test]
fn nested_values_go_in_and_out() {
    for session in BACK_ENDS.map(session) {
        let ranks = |items: Vec<(String, Option<i16>)>| BTreeMap::from_iter(items);
        session.register_function("ranks", ranks).unwrap();
        let later =
            |day: Date, price: Decimal<4, 2>| (Date(day.0 + 1), Decimal::<4, 2>(price.0 * 2));
        session.register_function("later", later).unwrap();
        session.register_function("total", |items: Vec<i32>| items.iter().sum::<i32>()).unwrap();
        let sql = "SELECT ranks(array(('b', id + 0), ('a', NULL))), later('2024-02-28', id) FROM range(7, 8)";
        assert_eq!(run(&session, sql), "{a -> null, b -> 7} {2024-02-29, 14.00}");
        for sql in ["SELECT later('2024-02-28', 50)", "SELECT total(array(1, NULL))"] {
            assert_eq!(class_of(try_run(&session, sql)), "FAILED_EXECUTE_UDF");
        }
    }
}

#[test]
fn an_error_or_a_panic_ends_only_the_query() {
    for session in BACK_ENDS.map(session) {
        session.register_function("parsed", |text: &str| text.parse::<i32>()).unwrap();
        session.register_function("third", |n: i64| [7, 8][n as usize]).unwrap();
        for (sql, cause) in [("parsed(id || 'x')", "invalid digit"), ("third(id)", "out of bounds")]
        {
            let error = try_run(&session, &format!("SELECT {sql} FROM range(3)")).unwrap_err();
            assert_eq!(error.class(), "FAILED_EXECUTE_UDF");
            assert!(error.message().contains(cause), "{error}");
        }
        assert_eq!(run(&session, "SELECT if(id < 2, third(id), 0) FROM range(3)"), "7; 8; 0");
    }
}

#[test]
fn a_function_can_be_replaced_and_dropped_but_hides_no_built_in_one() {
    for session in BACK_ENDS.map(session) {
        session.register_function("f", |n: i64| n + 1).unwrap();
        let query = session.prepare("SELECT f(id) FROM range(5, 6)").unwrap();
        assert_eq!(text(query.stream(&Parameters::new())).unwrap(), "6");
        session.register_function("f", |n: i64| n * 2).unwrap();
        assert_eq!(text(query.stream(&Parameters::new())).unwrap(), "10");
        run(&session, "DROP TEMPORARY FUNCTION f");
        assert_eq!(class_of(try_run(&session, "SELECT f(1)")), "UNRESOLVED_ROUTINE");
        assert_eq!(
            class_of(session.register_function("ABS", |n: i64| n)),
            "ROUTINE_ALREADY_EXISTS"
        );
    }
}

#[test]
fn a_nondeterministic_function_is_called_for_each_row() {
    for session in BACK_ENDS.map(session) {
        let counter = AtomicI64::new(0);
        let next = move || counter.fetch_add(1, Ordering::Relaxed);
        session.register_nondeterministic_function("ticket", next).unwrap();
        assert_eq!(run(&session, "SELECT count(DISTINCT ticket()) FROM range(100)"), "100");
    }
}

/// Sums the weights of each word; it fails on a negative weight.
struct Words;

impl Aggregate for Words {
    type Input = (String, i64);
    type State = BTreeMap<String, i64>;
    type Output = String;

    fn start(&self) -> Self::State {
        BTreeMap::new()
    }

    fn update(&self, state: &mut Self::State, (word, weight): Self::Input) -> Result<()> {
        *state.entry(word).or_default() += i64::from(u32::try_from(weight)?);
        Ok(())
    }

    fn merge(&self, state: &mut Self::State, other: Self::State) -> Result<()> {
        other.into_iter().try_for_each(|entry| self.update(state, entry))
    }

    fn finish(&self, state: &Self::State) -> String {
        state.iter().map(|(word, weight)| format!("{word}={weight};")).collect()
    }
}

fn with_words(session: Session) -> Session {
    session.register_aggregate("words", Words).unwrap();
    session
}

#[test]
fn an_aggregate_works_wherever_a_built_in_one_does() {
    for session in BACK_ENDS.map(session).map(with_words) {
        let sql = "SELECT words(id % 2, 1), words(DISTINCT id % 2, 1), words(NULL, 1) = '', \
                   words('a', id) FILTER (WHERE id < 4) FROM range(100000)";
        assert_eq!(run(&session, sql), "0=50000;1=50000; 0=1;1=1; true a=6;");
        let sql =
            "SELECT words(id, 1) OVER (ORDER BY id ROWS 1 PRECEDING) FROM range(3) ORDER BY id";
        assert_eq!(run(&session, sql), "0=1;; 0=1;1=1;; 1=1;2=1;");
        let failed = try_run(&session, "SELECT words('a', -id) FROM range(2)");
        assert_eq!(class_of(failed), "FAILED_EXECUTE_UDF");
    }
}

#[test]
fn the_states_of_an_aggregate_are_spilled() {
    for engine in BACK_ENDS {
        let session = with_words(builder(engine).memory_limit(12 << 20).build().unwrap());
        let sql = "SELECT count(*), sum(length(w)) FROM (SELECT words(repeat('x', 400), 1) AS w \
                   FROM range(80000) GROUP BY id % 40000)";
        assert_eq!(run(&session, sql), "40000 16120000");
    }
}
