//! Makes a finding as small as it can be while its verdict stays the same.

use crate::differential::{Arena, Rival};
use crate::generate::{Chooser, Database, Query};
use crate::outcome::Verdict;
use crate::reference::Reference;
use crate::variant::Variant;

pub struct Case {
    pub database: Database,
    pub query: Query,
    pub rival: Rival,
    pub verdict: Verdict,
}

impl Case {
    pub fn shrunk_script(mut self, mut reference: Option<&mut Reference>) -> String {
        let mut arena = Arena::new(&self.database, reference.as_deref_mut());
        let started = std::time::Instant::now();
        let recurs = self.shows(&mut arena, &self.query, self.rival);
        drop(arena);
        // Shrinking runs it hundreds of times.
        if recurs && started.elapsed().as_secs() < 10 {
            self.shrink_query(reference.as_deref_mut());
            self.shrink_tables(reference.as_deref_mut());
        }
        self.script(reference)
    }

    fn shows(&self, arena: &mut Arena<'_>, query: &Query, rival: Rival) -> bool {
        let baseline = arena.baseline(query);
        arena.compare(query, &baseline, rival).verdict == self.verdict
    }

    fn shrink_query(&mut self, reference: Option<&mut Reference>) {
        let database = self.database.clone();
        let arena = &mut Arena::new(&database, reference);
        let mut tried = std::collections::HashSet::new();
        loop {
            while let Rival::Variant(variant) = self.rival
                && let Some(simpler) = (variant.simplifications().map(Rival::Variant))
                    .find(|simpler| self.shows(arena, &self.query, *simpler))
            {
                self.rival = simpler;
            }
            let choices = self.query.choices.simplifications().into_iter();
            let mut queries: Vec<_> =
                choices.map(|it| Query::new(&database, Chooser::replaying(it))).collect();
            queries.retain(|query| query.sql.len() < self.query.sql.len());
            queries.sort_by_key(|query| query.sql.len());
            let mut untried = queries.into_iter().filter(|query| tried.insert(query.sql.clone()));
            match untried.find(|query| self.shows(arena, query, self.rival)) {
                Some(shorter) => self.query = shorter,
                None => return,
            }
        }
    }

    fn shrink_tables(&mut self, mut reference: Option<&mut Reference>) {
        let sql = self.query.sql.clone();
        let words: Vec<_> = sql.split(|letter: char| !letter.is_alphanumeric()).collect();
        let mut used = self.database.clone();
        used.tables.retain(|table| words.contains(&table.name.as_str()));
        for table in &mut used.tables {
            for position in (1..table.columns.len()).rev() {
                if !words.contains(&table.columns[position].name.as_str()) {
                    table.columns.remove(position);
                    table.rows.iter_mut().for_each(|row| drop(row.remove(position)));
                }
            }
        }
        self.try_database(used, reference.as_deref_mut());
        for table in 0..self.database.tables.len() {
            let mut run = self.database.tables[table].rows.len();
            // A fault that needs many rows would take a try for each of them.
            while run > self.database.tables[table].rows.len() / 64 {
                let mut start = 0;
                while start < self.database.tables[table].rows.len() {
                    let mut smaller = self.database.clone();
                    let rows = &mut smaller.tables[table].rows;
                    rows.drain(start..rows.len().min(start + run));
                    if !self.try_database(smaller, reference.as_deref_mut()) {
                        start += run;
                    }
                }
                run /= 2;
            }
        }
    }

    fn try_database(&mut self, smaller: Database, reference: Option<&mut Reference>) -> bool {
        let shows = self.shows(&mut Arena::new(&smaller, reference), &self.query, self.rival);
        if shows {
            self.database = smaller;
        }
        shows
    }

    fn script(&self, reference: Option<&mut Reference>) -> String {
        let mut arena = Arena::new(&self.database, reference);
        let baseline = arena.baseline(&self.query);
        let actual = arena.compare(&self.query, &baseline, self.rival).actual;
        let (name, variant) = match self.rival {
            Rival::Variant(variant) => (variant.to_string(), variant),
            Rival::Reference => ("the reference".to_owned(), Variant::BASELINE),
        };
        let mut statements = self.database.statements();
        let usual = Variant::BASELINE.settings(false);
        let settings = variant.settings(self.database.is_large()).into_iter();
        let changed = settings.filter(|setting| !usual.contains(setting));
        statements.extend(changed.map(|(key, value)| format!("SET {key}={value}")));
        statements.extend(variant.route.statements(&variant.text_of(&self.query.sql)));
        format!(
            "-- {:?} with seed {} against {name}\n{};\n-- baseline: {baseline}\n-- rival:    {actual}",
            self.verdict,
            self.database.seed,
            statements.join(";\n"),
        )
    }
}
