//! Random queries give the same rows before and after optimization.

use firesteel_types::Value;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::reference::{Reference, Row, order_rows};
use crate::optimize;
use crate::testing::analyzed;

const TABLES: &str = "
    t(a int not null unique, b int distinct 3) rows 100
    u(a int distinct 5, b int distinct 3) rows 100000
    v(a int not null distinct 9, b int) rows 1000
    w(a int, b int) rows 10";

fn rows_of(table: &str) -> Vec<Row> {
    const NULL: i128 = -1;
    let rows: &[[i128; 2]] = match table {
        "t" => &[[0, 1], [1, NULL], [2, 1], [3, 2]],
        "u" => &[[1, 1], [1, 1], [NULL, 2], [2, 0], [NULL, NULL]],
        "v" => &[[1, 2], [2, 2], [2, NULL], [4, 0]],
        _ => &[],
    };
    let value = |number| if number == NULL { Value::Null } else { Value::Int(number) };
    rows.iter().map(|row| row.map(value).to_vec()).collect()
}

/// Writes SQL as a list of choices dictates. The first alternative is always the simplest, and is
/// taken once the list is used up. Every relation has the columns `a` and `b`.
struct Writer {
    choices: std::vec::IntoIter<u8>,
    /// For each alias, how many subqueries enclose it.
    aliases: Vec<usize>,
    nesting: usize,
}

impl Writer {
    fn choose(&mut self, count: usize) -> usize {
        usize::from(self.choices.next().unwrap_or(0)) % count
    }

    fn pick<'a>(&mut self, options: &[&'a str]) -> &'a str {
        options[self.choose(options.len())]
    }

    fn alias(&mut self) -> usize {
        self.aliases.push(self.nesting);
        self.aliases.len() - 1
    }

    fn nested<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        self.nesting += 1;
        let written = write(self);
        self.nesting -= 1;
        written
    }

    fn subquery(&mut self, outer: &[usize], depth: usize) -> String {
        self.nested(|writer| writer.query(outer, depth))
    }

    /// Of this query or of the one around it, since a name reaches no further.
    fn column(&mut self, scope: &[usize]) -> String {
        let is_in_reach = |alias: &usize| self.aliases[*alias] + 1 >= self.nesting;
        let scope: Vec<_> = scope.iter().copied().filter(is_in_reach).collect();
        let relation = scope[scope.len() - 1 - self.choose(scope.len())];
        format!("r{relation}.{}", self.pick(&["a", "b"]))
    }

    fn value(&mut self, scope: &[usize], depth: usize) -> String {
        match self.choose(if depth == 0 { 9 } else { 12 }) {
            0..6 => self.column(scope),
            6 => self.pick(&["1", "2", "CAST(NULL AS int)"]).to_owned(),
            7 => format!("({} + {})", self.column(scope), self.value(scope, 0)),
            8 => format!("coalesce({}, {})", self.column(scope), self.value(scope, 0)),
            9 => {
                format!("CASE WHEN {} THEN {} END", self.test(scope, depth - 1), self.column(scope))
            }
            _ => {
                let (source, own) = self.nested(|writer| writer.source(scope, depth - 1));
                let value = self.aggregate(&own);
                let having = self.pick(&["", "", " HAVING count(*) <> 1", " GROUP BY 'all'"]);
                format!("(SELECT {value} FROM {source}{having})")
            }
        }
    }

    fn aggregate(&mut self, own: &[usize]) -> String {
        let function = self.pick(&["count(", "sum(", "max(", "count(DISTINCT ", "sum(DISTINCT "]);
        let filter = match self.choose(5) {
            4 => format!(" FILTER (WHERE {} > 0)", self.column(own)),
            _ => String::new(),
        };
        format!("CAST({function}{}){filter} AS int)", self.column(own))
    }

    fn test(&mut self, scope: &[usize], depth: usize) -> String {
        match self.choose(if depth == 0 { 7 } else { 14 }) {
            0..3 => format!("{} = {}", self.column(scope), self.column(scope)),
            3 | 4 => {
                let op = self.pick(&["=", "<", "<=>", "<>", ">="]);
                format!("{} {op} {}", self.column(scope), self.value(scope, depth))
            }
            5 => {
                let test = self.pick(&["IS NULL", "IS NOT NULL", "IN (1, 2)", "> 1.5", "= 1"]);
                format!("{} {test}", self.column(scope))
            }
            6 => format!("{} BETWEEN 1 AND 2", self.value(scope, depth)),
            7 | 8 => format!("({} AND {})", self.test(scope, depth), self.test(scope, depth - 1)),
            9 => format!("({} OR {})", self.test(scope, depth), self.test(scope, depth - 1)),
            10 => format!("NOT ({})", self.test(scope, depth - 1)),
            11 => {
                format!("{}EXISTS ({})", self.pick(&["", "NOT "]), self.subquery(scope, depth - 1))
            }
            12 => {
                let (value, not) = (self.column(scope), self.pick(&["", "NOT "]));
                format!("{value} {not}IN (SELECT a FROM ({}))", self.subquery(scope, depth - 1))
            }
            _ => {
                let (a, b, not) =
                    (self.column(scope), self.column(scope), self.pick(&["", "NOT "]));
                format!("({a}, {b}) {not}IN ({})", self.subquery(scope, depth - 1))
            }
        }
    }

    fn relation(&mut self, outer: &[usize], depth: usize) -> (String, usize) {
        let text = match self.choose(if depth == 0 { 1 } else { 3 }) {
            2 => format!("({})", self.query(outer, depth - 1)),
            _ => self.pick(&["t", "u", "v", "t", "u", "v", "w"]).to_owned(),
        };
        let alias = self.alias();
        (format!("{text} r{alias}"), alias)
    }

    /// A FROM and a WHERE clause, and the relations that they bring into scope.
    fn source(&mut self, outer: &[usize], depth: usize) -> (String, Vec<usize>) {
        let (mut text, first) = self.relation(outer, depth);
        let mut own = vec![first];
        for _ in 0..self.choose(2 + depth) {
            let kind = self.pick(&["", "", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI", "LEFT"]);
            let mut scope = [outer, &own].concat();
            let (relation, alias) = match (kind, self.choose(4)) {
                ("" | "LEFT", 3) if depth > 0 => {
                    let query = self.subquery(&scope, depth - 1);
                    let alias = self.alias();
                    (format!("LATERAL ({query}) r{alias}"), alias)
                }
                _ => self.relation(outer, depth),
            };
            scope.push(alias);
            text += &format!(" {kind} JOIN {relation} ON {}", self.test(&scope, depth.min(1)));
            own.extend((!matches!(kind, "SEMI" | "ANTI")).then_some(alias));
        }
        if self.choose(4) < 3 {
            text += &format!(" WHERE {}", self.test(&[outer, &own].concat(), depth));
        }
        (text, own)
    }

    fn query(&mut self, outer: &[usize], depth: usize) -> String {
        let shape = self.choose(if depth == 0 { 7 } else { 9 });
        if shape >= 7 {
            let op = self.pick(&["UNION ALL", "UNION", "EXCEPT", "INTERSECT"]);
            return format!(
                "({}) {op} ({})",
                self.query(outer, depth - 1),
                self.query(outer, depth - 1)
            );
        }
        let (source, own) = self.source(outer, depth);
        let scope = [outer, &own].concat();
        match shape {
            0..4 => {
                let (a, b) = (self.value(&scope, depth), self.value(&scope, 0));
                let distinct = if shape == 3 { "DISTINCT " } else { "" };
                let limit = self.pick(&["", "", "", " ORDER BY a, b LIMIT 2"]);
                let limit = if outer.is_empty() { limit } else { "" };
                format!("SELECT {distinct}{a} AS a, {b} AS b FROM {source}{limit}")
            }
            4 => format!(
                "SELECT {} AS a, {} AS b FROM {source}",
                self.aggregate(&own),
                self.aggregate(&own)
            ),
            _ => {
                let (key, other, value) =
                    (self.column(&own), self.column(&own), self.aggregate(&own));
                let keys = [key.clone(), format!("{key}, {other}"), format!("ROLLUP({key})")];
                format!(
                    "SELECT {key} AS a, {value} AS b FROM {source} GROUP BY {}",
                    keys[self.choose(3)]
                )
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn optimizing_keeps_the_rows(choices in prop::collection::vec(any::<u8>(), 10..120)) {
        let sql = Writer { choices: choices.into_iter(), aliases: vec![], nesting: 0 }.query(&[], 2);
        let (plan, context) = analyzed(TABLES, &sql);
        let reference = Reference { environment: &context.environment, tables: &rows_of };
        let rows = |plan| {
            let mut rows = reference.rows(plan, &vec![]).unwrap_or_else(|error| panic!("{sql}: {error}"));
            rows.sort_by(order_rows);
            rows
        };
        match optimize(plan.clone(), &mut context.clone()) {
            Ok(optimized) => {
                let text = crate::explain::logical(&optimized);
                prop_assert_eq!(rows(&plan), rows(&optimized), "{}\n{}", sql, text);
            }
            Err(error) => prop_assert!(error.message().contains("FULL JOIN"), "{sql}: {error}"),
        }
    }
}
