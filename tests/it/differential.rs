//! Random queries give the same rows on both back ends, with and without what is known of cached
//! tables, and with either kind of join. `QUERIES=5000` makes it a long run.

use firesteel::{Engine, Session};

use crate::support::{builder, run, try_run};

#[derive(Clone, Copy)]
enum Kind {
    Int,
    Long,
    Decimal,
    WideDecimal,
    Double,
    String,
    Date,
}

const KINDS: [Kind; 7] = [
    Kind::Int,
    Kind::Long,
    Kind::Decimal,
    Kind::WideDecimal,
    Kind::Double,
    Kind::String,
    Kind::Date,
];
const TABLES: [(&str, u32); 3] = [("large", 2500), ("medium", 200), ("small", 12)];

/// All doubles are quarters, so that sums do not depend on their order.
fn create_table(session: &Session, name: &str, rows: u32) {
    let int =
        |salt: u32, values: u32| format!("nullif(pmod(hash(id, {rows}, {salt}), {values}), 1) - 3");
    let (short, text) = (int(7, 6), int(8, 900));
    let columns = [
        format!(
            "int(id) unique_int, {} few_ints, ({}) * 100000000000 long",
            int(1, 40),
            int(2, 50)
        ),
        format!("({}) * 0.25 decimal, ({}) * 10000000000000000000.5 wide", int(3, 500), int(4, 30)),
        format!("({}) / 4 double, date_add(DATE'1999-12-01', {}) date", int(5, 60), int(6, 500)),
        format!(
            "repeat('aü', {short} + 3) few_strings, concat(repeat('long text ', abs({short})), {text}) text"
        ),
    ];
    run(
        session,
        &format!(
            "CREATE TEMPORARY VIEW {name} AS SELECT {} FROM range({rows})",
            columns.join(", ")
        ),
    );
}

struct Generator {
    state: u64,
    tables: &'static [&'static str],
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.state >> 33) as usize % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn field(&mut self, kind: Kind) -> &'static str {
        match kind {
            Kind::Int => self.pick(&["unique_int", "few_ints"]),
            Kind::Long => "long",
            Kind::Decimal => "decimal",
            Kind::WideDecimal => "wide",
            Kind::Double => "double",
            Kind::String => self.pick(&["few_strings", "text"]),
            Kind::Date => "date",
        }
    }

    fn literal(&mut self, kind: Kind) -> String {
        let number = self.below(40) as i32 - 5;
        match kind {
            Kind::Long => format!("({number}00000000000)"),
            Kind::String => format!("'{}'", self.pick(&["", "aü", "aüaü", "b", "long text 7"])),
            Kind::Date => format!("DATE'2000-{}-15'", 1 + self.below(12)),
            _ => format!("({number})"),
        }
    }

    fn value(&mut self, kind: Kind, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return format!("{}.{}", self.pick(self.tables), self.field(kind));
        };
        let (first, literal) = (self.value(kind, depth), self.literal(kind));
        match (self.below(6), kind) {
            (0, _) => format!("CASE WHEN {} THEN {first} END", self.condition(depth)),
            (1, _) => format!("if({}, {first}, {})", self.condition(depth), self.value(kind, 0)),
            (2, _) => format!("coalesce({first}, {literal})"),
            (_, Kind::String) => {
                format!("substring({first}, {}, {})", self.below(4), self.below(20))
            }
            (_, Kind::Date) => format!("date_add({first}, {})", self.below(400)),
            (3, Kind::Int) => format!("month({})", self.value(Kind::Date, depth)),
            (4, Kind::Int | Kind::Long) => format!("({first} % {})", self.pick(&[-3, 7, 1000])),
            _ => format!("({first} {} {})", self.pick(&["+", "-", "*"]), self.value(Kind::Int, 0)),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let kind = self.pick(&KINDS);
        let (value, op) = (self.value(kind, depth), self.pick(&["=", "<", ">=", "<>", "<=>"]));
        match self.below(if depth == 0 { 6 } else { 8 }) {
            0 | 1 => format!("{value} {op} {}", self.literal(kind)),
            2 => format!("{value} {op} {}", self.value(kind, 0)),
            3 => format!("{value} IS {}NULL", self.pick(&["", "NOT "])),
            4 => format!(
                "{value} {}IN ({}, {})",
                self.pick(&["", "NOT "]),
                self.literal(kind),
                self.literal(kind)
            ),
            5 => format!(
                "{} LIKE '{}'",
                self.value(Kind::String, depth),
                self.pick(&["a%", "%t%1%", "_ü%"])
            ),
            _ => format!(
                "({} {} {})",
                self.condition(depth - 1),
                self.pick(&["AND", "OR"]),
                self.condition(depth - 1)
            ),
        }
    }

    fn relation(&mut self) -> String {
        let (left, right, kind) =
            (self.pick(&TABLES).0, self.pick(&TABLES[1..]).0, self.pick(&KINDS));
        let Some(join) = self.pick(&[
            None,
            None,
            Some("INNER"),
            Some("LEFT"),
            Some("RIGHT"),
            Some("FULL"),
            Some("SEMI"),
            Some("ANTI"),
        ]) else {
            self.tables = &["a"];
            return format!("{left} a");
        };
        self.tables = &["a", "b"];
        let mut on = format!(
            "a.{} {} b.{}",
            self.field(kind),
            self.pick(&["=", "=", "<=>"]),
            self.field(kind)
        );
        if self.below(3) == 0 {
            on = format!("{on} AND {}", self.condition(0));
        }
        if matches!(join, "SEMI" | "ANTI") {
            self.tables = &["a"];
        }
        format!("{left} a {join} JOIN {right} b ON {on}")
    }

    fn query(&mut self) -> String {
        let (relation, mut columns) = (self.relation(), vec!["count(*)".to_owned()]);
        for _ in 0..self.below(6) {
            let (kind, depth) = (self.pick(&KINDS), self.pick(&[0, 1, 2]));
            let value = self.value(kind, depth);
            columns.push(match (self.below(6), kind) {
                (0 | 1, _) => value,
                (2, _) => format!("max({value}) FILTER (WHERE {})", self.condition(0)),
                (3, _) => format!("count(DISTINCT {value})"),
                (4, _) | (_, Kind::String | Kind::Date) => format!("min({value})"),
                _ => format!("sum({value})"),
            });
        }
        let filter = if self.below(3) == 0 { "true".to_owned() } else { self.condition(1) };
        format!(
            "SELECT {} FROM {relation} WHERE {filter} GROUP BY ALL ORDER BY ALL LIMIT 200",
            columns.join(", ")
        )
    }
}

#[test]
fn random_queries_agree() {
    let open = |engine, cached: bool| {
        let threshold = if cached { "1g" } else { "-1" };
        let session = builder(engine)
            .config("spark.sql.autoBroadcastJoinThreshold", threshold)
            .build()
            .unwrap();
        for (name, rows) in TABLES {
            create_table(&session, name, rows);
            if cached {
                run(&session, &format!("CACHE TABLE {name}"));
            }
        }
        session
    };
    let reference = open(Engine::Interpreted, false);
    let others =
        [open(Engine::Interpreted, true), open(Engine::Jit, true), open(Engine::Jit, false)];
    let mut generator = Generator { state: 1, tables: &[] };
    for _ in 0..std::env::var("QUERIES").map_or(40, |count| count.parse().unwrap()) {
        let sql = generator.query();
        // The zeros of doubles are equal, so either may be an extreme.
        let rows = |session| {
            try_run(session, &sql)
                .unwrap_or_else(|error| panic!("{error}\n{sql}"))
                .replace("-0.0", "0.0")
        };
        let expected = rows(&reference);
        for (position, session) in others.iter().enumerate() {
            assert_eq!(rows(session), expected, "session {position}: {sql}");
        }
    }
}
