//! Queries whose columns have the kinds that are asked for, and the names `c0`, `c1` and so on.

use super::relation::Relation;
use super::{Generator, Kind, Scope, Source, Term};

impl Generator {
    pub(super) fn statement(&mut self, budget: usize) -> String {
        let (kinds, depth) = (self.kinds(4), self.chooser.pick(&[0, 0, 1, 1, 2]));
        let with = self.part(|this| {
            if !this.chooser.one_in(8) {
                return String::new();
            }
            let kinds = [vec![Kind::Int], this.kinds(4)].concat();
            let query = this.query(&kinds, budget.isqrt(), 1);
            // As likely as all tables together, so that it is often used twice.
            this.sources.extend(vec![Source { sql: "w".to_owned(), ..query.clone() }; 9]);
            format!("WITH w AS ({}) ", query.sql)
        });
        let query = self.query(&kinds, budget, depth);
        if !self.chooser.one_in(4) {
            return with + &query.sql;
        }
        (self.traits.is_sorted, self.traits.picks_among_equals) = (true, true);
        let sorted = if self.chooser.one_in(2) { self.limited(query) } else { self.sorted(query) };
        with + &sorted.sql
    }

    pub(super) fn query(&mut self, kinds: &[Kind], budget: usize, depth: usize) -> Source {
        self.part(|this| {
            let choice = this.chooser.below(12);
            match choice {
                9 | 10 if depth > 0 => return this.set_operation(kinds, budget, depth - 1),
                11 if depth > 0 => {
                    let query = this.query(kinds, budget, depth - 1);
                    return this.limited(query);
                }
                _ => {}
            }
            let input = this.filtered(budget, depth);
            match choice {
                4..=6 | 9 => this.grouping(kinds, input),
                7 | 8 => this.windows(kinds, input),
                _ => this.projection(kinds, input),
            }
        })
    }

    fn filtered(&mut self, budget: usize, depth: usize) -> Relation {
        let mut input = self.relation(budget, depth);
        if depth > 0 {
            input.scope.subquery_rows = budget / input.most_rows;
        }
        self.part(|this| {
            if this.chooser.below(5) >= 3 {
                input.sql += &format!(" WHERE {}", this.condition(&input.scope));
            }
        });
        input
    }

    fn select(&mut self, kinds: &[Kind], values: Vec<String>, input: &Relation) -> Source {
        let mut head = String::new();
        if input.joined.len() > 1 {
            let hints = ["MERGE", "SHUFFLE_HASH", "BROADCAST", "SHUFFLE_REPLICATE_NL"];
            let (hint, alias) = (self.chooser.pick(&hints), self.chooser.pick(&input.joined));
            head = format!("/*+ {hint}({alias}) */ ");
        }
        if self.chooser.one_in(8) {
            self.traits.picks_among_equals = true;
            head += "DISTINCT ";
        }
        let column =
            |(position, kind): (_, &Kind)| Term { sql: format!("c{position}"), kind: *kind };
        let columns: Vec<_> = kinds.iter().enumerate().map(column).collect();
        let items = values.iter().zip(&columns).map(|(value, it)| format!("{value} AS {}", it.sql));
        let sql =
            format!("SELECT {head}{} FROM {}", items.collect::<Vec<_>>().join(", "), input.sql);
        Source { sql, columns, most_rows: input.most_rows, has_id: false }
    }

    pub(super) fn projection(&mut self, kinds: &[Kind], input: Relation) -> Source {
        let depth = self.chooser.pick(&[0, 1, 1, 2, 2, 3]);
        let values = kinds.iter().map(|kind| self.value(*kind, &input.scope, depth)).collect();
        self.select(kinds, values, &input)
    }

    /// Mostly the terms themselves, and at times expressions over all of `scope`.
    fn values_over(&mut self, terms: &[Term], scope: &Scope) -> Vec<String> {
        let value = |term: &Term| {
            self.part(|this| match this.chooser.one_in(5) {
                true => this.value(term.kind, scope, 1),
                false => term.sql.clone(),
            })
        };
        terms.iter().map(value).collect()
    }

    pub(super) fn grouping(&mut self, kinds: &[Kind], mut input: Relation) -> Source {
        self.traits.picks_among_equals = true;
        let rows = Scope { subquery_rows: 0, ..input.scope.clone() };
        let (mut keys, mut terms) = (Vec::new(), Vec::new());
        for &kind in kinds {
            let sql = self.part(|this| match this.chooser.one_in(3) {
                true => this.grouping_key(kind, &rows, &mut keys),
                false => this.aggregate(kind, &rows),
            });
            terms.push(Term { sql, kind });
        }
        self.part(|this| {
            if this.chooser.one_in(3) {
                let kind = this.kind();
                this.grouping_key(kind, &rows, &mut keys);
            }
        });
        let mut groups = Scope { terms: terms.clone(), ..Scope::default() };
        if let [first, .., last] | [first @ last] = &keys[..] {
            let (list, choice) = (keys.join(", "), self.chooser.below(12));
            input.sql += &match choice {
                9 => format!(" GROUP BY ROLLUP({list})"),
                10 => format!(" GROUP BY CUBE({list})"),
                11 => format!(" GROUP BY GROUPING SETS (({list}), ({first}), ({last}), ())"),
                _ => format!(" GROUP BY {list}"),
            };
            if choice >= 9 {
                let is_constant = |key: &String| rows.terms.iter().all(|it| !key.contains(&it.sql));
                self.traits.misleads_spark |= keys.iter().any(is_constant);
                input.most_rows *= 4;
                groups.terms.push(Term { sql: format!("grouping({last})"), kind: Kind::Int });
            }
        }
        let mut values = self.values_over(&terms, &groups);
        if keys.is_empty() {
            // Without an aggregate, it would be a projection.
            (values[0], input.most_rows) = (terms[0].sql.clone(), 1);
        }
        self.part(|this| {
            if this.chooser.one_in(6) {
                groups.terms.push(Term { sql: this.aggregate(Kind::Int, &rows), kind: Kind::Int });
                input.sql += &format!(" HAVING {}", this.condition(&groups));
            }
        });
        self.select(kinds, values, &input)
    }

    fn grouping_key(&mut self, kind: Kind, scope: &Scope, keys: &mut Vec<String>) -> String {
        let depth = self.chooser.pick(&[0, 0, 1, 2]);
        let mut key = self.value(kind, scope, depth);
        // A bare number would be a position in the select list.
        if key.trim_matches(['(', ')', '-', ' ']).parse::<i64>().is_ok() {
            key = format!("({key} + 0)");
        }
        if !keys.contains(&key) {
            keys.push(key.clone());
        }
        key
    }

    fn windows(&mut self, kinds: &[Kind], input: Relation) -> Source {
        let mut scope = Scope { subquery_rows: 0, ..input.scope.clone() };
        let term = |&kind: &Kind| {
            let sql = self.part(|this| match this.chooser.one_in(3) {
                true => this.value(kind, &scope, 0),
                false => this.window_function(kind, &scope),
            });
            Term { sql, kind }
        };
        let terms: Vec<_> = kinds.iter().map(term).collect();
        scope.terms.extend(terms.iter().cloned());
        let values = self.values_over(&terms, &scope);
        self.select(kinds, values, &input)
    }

    fn set_operation(&mut self, kinds: &[Kind], budget: usize, depth: usize) -> Source {
        (self.traits.picks_among_equals, self.traits.may_stop_early) = (true, true);
        let operator = self.chooser.pick(&["UNION", "UNION", "UNION", "EXCEPT", "INTERSECT"]);
        let all = self.chooser.pick(&[" ALL", ""]);
        let [left, right] = [(); 2].map(|()| self.query(kinds, budget, depth));
        let sql = format!("({}) {operator}{all} ({})", left.sql, right.sql);
        Source { sql, most_rows: left.most_rows + right.most_rows, ..left }
    }

    /// By all columns, so that only equal rows tie.
    fn sorted(&mut self, query: Source) -> Source {
        let key = |column: &Term| {
            column.sql.clone() + &self.rule("direction", column.kind, &Scope::default(), 0)
        };
        let mut keys: Vec<_> = query.columns.iter().map(key).collect();
        let first = self.chooser.below(keys.len());
        keys.rotate_left(first);
        Source {
            sql: format!("SELECT * FROM ({}) ORDER BY {}", query.sql, keys.join(", ")),
            ..query
        }
    }

    pub(super) fn limited(&mut self, query: Source) -> Source {
        (self.traits.picks_among_equals, self.traits.may_stop_early) = (true, true);
        self.part(|this| {
            let mut query = this.sorted(query);
            let limit = this.chooser.pick(&[1, 2, 3, 3, 5, 5, 10, 10, 10, 100, 100, 1000, 0]);
            let offset = this.chooser.pick(&["", "", "", "", " OFFSET 1", " OFFSET 3"]);
            query.sql += &format!(" LIMIT {limit}{offset}");
            Source { most_rows: query.most_rows.min(limit).max(1), ..query }
        })
    }
}
