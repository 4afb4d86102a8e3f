//! Typed frames, and the ways between them, vectors, Arrow and RDDs.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use firesteel::functions::*;
use firesteel::{Engine, Result};
use serde::{Deserialize, Serialize};

use super::{names, ordered, people, values};
use crate::support::{BACK_ENDS, builder, class_of, run, session};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Suit {
    Hearts,
    Spades,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Person {
    name: String,
    age: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Everything {
    flag: bool,
    small: (i8, u8, f32),
    size: usize,
    #[serde(rename = "raw bytes")]
    bytes: Vec<u8>,
    suit: Option<Suit>,
    owner: Option<Person>,
    friends: Vec<Option<Person>>,
    scores: BTreeMap<String, Vec<f64>>,
}

fn person(name: &str, age: Option<i64>) -> Person {
    Person { name: name.to_owned(), age }
}

#[test]
fn values_come_back_as_they_went_in() -> Result<()> {
    let full = Everything {
        flag: true,
        small: (-128, 255, 0.5),
        size: 1 << 40,
        bytes: vec![0, 255],
        suit: Some(Suit::Spades),
        owner: Some(person("Ada", None)),
        friends: vec![None, Some(person("日本", Some(7)))],
        scores: [("a".to_owned(), vec![1.5]), (String::new(), vec![])].into(),
    };
    let (bytes, suit, owner, friends, scores) = Default::default();
    let given = vec![Everything { bytes, suit, owner, friends, scores, ..full }, full];
    for engine in BACK_ENDS {
        let session = session(engine);
        let dataset = session.create_dataset(given.clone())?;
        let person = "struct<name:string,age:bigint>";
        let expected = format!(
            "boolean struct<_1:tinyint,_2:smallint,_3:float> bigint binary string {person} \
             array<{person}> map<string,array<double>>"
        );
        assert_eq!(Vec::from_iter(dataset.dtypes().into_iter().map(|it| it.1)).join(" "), expected);
        assert_eq!(dataset.collect()?, given);
        let arrow = session.create_data_frame(dataset.schema(), &dataset.to_df().collect()?)?;
        assert_eq!(arrow.to_ds::<Everything>()?.map(|it| it)?.sort("suit")?.collect()?, given);
    }
    Ok(())
}

#[test]
fn a_type_without_fields_is_one_column() -> Result<()> {
    let session = session(Engine::Auto);
    let numbers = session.create_dataset([Some(1), None])?;
    assert_eq!(
        (numbers.columns(), numbers.collect()?),
        (vec!["value".to_owned()], vec![Some(1), None])
    );
    let suits = session.create_dataset([Suit::Hearts, Suit::Spades])?;
    assert_eq!(suits.filter_expr("value = 'Spades'")?.collect()?, [Suit::Spades]);
    assert_eq!(session.create_dataset(Vec::<Person>::new())?.first()?, None);
    assert_eq!(session.range(5000)?.to_ds::<u64>()?.reduce(|a, b| a + b)?, Some(12_497_500));
    let json = people().select(["name", "age"])?.to_json()?.take(1)?;
    assert_eq!(json, [r#"{"name":"Ada","age":36}"#]);
    Ok(())
}

#[test]
fn columns_are_found_by_name_and_widened() -> Result<()> {
    let typed = people().with_column_renamed("name", "NAME")?.to_ds::<Person>()?;
    let kept = typed.filter(|it| it.age.is_none_or(|age| age < 18))?;
    assert_eq!(kept.collect()?, [person("Bo", Some(17)), person("Cy", None)]);
    assert_eq!(ordered(kept.select(["id", "team"])), "2 10; 3 20");

    let row = "(1, array(named_struct('x', 0, 'AGE', 3Y, 'name', 4)), map(1, 2))";
    let nested = values(typed.session(), "a, b, c", row);
    let nested = nested.to_ds::<(f64, Vec<Person>, BTreeMap<i64, String>)>()?.collect()?;
    assert_eq!(nested, [(1.0, vec![person("4", Some(3))], [(1, "2".to_owned())].into())]);
    Ok(())
}

#[test]
fn what_does_not_fit_its_type_is_an_error() -> Result<()> {
    #[derive(Debug, Serialize, Deserialize)]
    enum Figure {
        Circle(f64),
    }
    let session = session(Engine::Auto);
    let one = |value: &str| session.sql(&format!("SELECT {value}")).unwrap();
    assert_eq!(class_of(one("1L").to_ds::<i32>()), "CANNOT_UP_CAST_DATATYPE");
    assert_eq!(class_of(one("array(1.5)").to_ds::<Vec<f64>>()), "CANNOT_UP_CAST_DATATYPE");
    assert_eq!(class_of(one("1, 2").to_ds::<i32>()), "UNSUPPORTED_DESERIALIZER");
    assert_eq!(class_of(one("1 AS age").to_ds::<Person>()), "UNRESOLVED_COLUMN");
    for value in ["NULL", "array(1, NULL)"] {
        assert_eq!(
            class_of(one(value).to_ds::<Vec<i32>>()?.collect()),
            "NOT_NULL_ASSERT_VIOLATION"
        );
    }
    assert_eq!(class_of(one("-1").to_ds::<u32>()?.collect()), "EXPRESSION_DECODING_FAILED");
    assert_eq!(class_of(one("'Clubs'").to_ds::<Suit>()?.collect()), "EXPRESSION_DECODING_FAILED");
    assert_eq!(class_of(session.create_dataset([u64::MAX])), "EXPRESSION_ENCODING_FAILED");
    assert_eq!(class_of(session.create_dataset([Figure::Circle(1.0)])), "ENCODER_NOT_FOUND");
    let panics = session.create_dataset([0])?.map(|n: i32| 1 / n)?;
    assert_eq!(class_of(panics.agg(sum("value"))?.collect()), "FAILED_EXECUTE_UDF");
    Ok(())
}

/// Like a date of `jiff` or `chrono`, it is a string to serde, and refuses the empty one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
struct Day(String);

impl TryFrom<String> for Day {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.len() == 10 { Ok(Self(text)) } else { Err("no date") }
    }
}

#[test]
fn a_schema_settles_what_the_type_does_not_tell() -> Result<()> {
    let session = session(Engine::Auto);
    let given = [(Day("2024-02-28".into()), "19.99".to_owned())];
    assert_eq!(class_of(session.create_dataset(given.clone())), "ENCODER_NOT_FOUND");
    let typed = session.parallelize(given, 1).to_ds_with_schema("day DATE, price DECIMAL(5,2)")?;
    let later = typed.select((date_add("day", 2), col("price") * 2))?.to_ds::<(Day, String)>()?;
    assert_eq!(later.collect()?, [(Day("2024-03-01".into()), "39.98".to_owned())]);
    Ok(())
}

#[test]
fn closures_are_lazy_and_run_on_several_threads() -> Result<()> {
    let threads = Arc::new(Mutex::new(HashSet::new()));
    let seen = Arc::clone(&threads);
    let numbers = session(Engine::Auto).parallelize(0..3, 3).to_ds()?;
    let doubled = numbers.flat_map(move |n: i32| {
        seen.lock().unwrap().insert(std::thread::current().id());
        // Each waits for a second thread, though not for ever.
        for _ in 0..2000 {
            if seen.lock().unwrap().len() < 2 {
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
        }
        [n, n]
    })?;
    assert!(threads.lock().unwrap().is_empty());
    assert_eq!(ordered(doubled.agg(sum("value"))), "6");
    assert!(threads.lock().unwrap().len() > 1);
    Ok(())
}

#[test]
fn a_cached_dataset_runs_its_closures_once() -> Result<()> {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&calls);
    let numbers = session(Engine::Auto).range(100)?.to_ds::<i64>()?;
    let counted = numbers.map(move |n| (n, counter.fetch_add(1, Ordering::Relaxed)))?.cache();
    assert_eq!(counted.count()?, 100);
    assert_eq!(counted.filter(|pair| pair.0 < 10)?.map(|pair| pair.0)?.distinct()?.count()?, 10);
    assert_eq!(calls.load(Ordering::Relaxed), 100);
    Ok(())
}

#[test]
fn lost_work_is_recomputed_through_sql_and_closures() -> Result<()> {
    for seed in 0..4 {
        let session = builder(Engine::Interpreted)
            .config("firesteel.faults.failTask", "0.05")
            .config("firesteel.faults.loseBlock", "0.1")
            .config("firesteel.faults.seed", seed.to_string())
            .build()?;
        let sums =
            session.parallelize(0..6000_i64, 6).map(|n| (n % 100, n)).reduce_by_key(|a, b| a + b);
        let by_tens = sums.to_df()?.group_by((col("_1") % 10).alias("key")).sum("_2")?;
        let halves = by_tens.to_ds::<(i64, i64)>()?.map(|(key, sum)| (key % 2, sum))?;
        let totals = halves.rdd()?.reduce_by_key(|a, b| a + b).to_ds()?;
        assert_eq!(names(Ok(totals.to_df())), "_1, _2");
        totals.create_temp_view("totals")?;
        assert_eq!(run(&session, "SELECT * FROM totals ORDER BY 1"), "0 8997000; 1 9000000");
    }
    Ok(())
}
