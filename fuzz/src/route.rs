//! The statements by way of which a query's rows can reach the result, and must not change.

use fastrand::Rng;

use crate::parsers::literal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Direct,
    ExecuteImmediate,
    /// In a loop of a script, after a handler has taken an error.
    Script,
    TableFunction,
    AlteredView,
    /// A table in this format, which then gets a column with a default.
    Table(&'static str),
    /// Hive's `FROM`, whose two inserts divide the rows between two partitions.
    MultiInsert,
    /// A Delta table that has all rows twice, until one copy is deleted.
    Deletion,
}

impl Route {
    const INDIRECT: [Self; 8] = [
        Self::ExecuteImmediate,
        Self::Script,
        Self::TableFunction,
        Self::AlteredView,
        Self::Table("parquet"),
        Self::Table("orc"),
        Self::MultiInsert,
        Self::Deletion,
    ];

    pub fn random(random: &mut Rng) -> Self {
        let is_direct = random.u8(..4) > 0;
        if is_direct { Self::Direct } else { Self::INDIRECT[random.usize(..Self::INDIRECT.len())] }
    }

    /// Whether the last statement holds the query itself, which then keeps its order.
    pub fn runs_query_last(self) -> bool {
        matches!(self, Self::Direct | Self::ExecuteImmediate | Self::Script)
    }

    /// The last one gives the rows of `query`.
    pub fn statements(self, query: &str) -> Vec<String> {
        let templates: &[&str] = match self {
            Self::Direct => &["{query}"],
            Self::ExecuteImmediate => return vec![format!("EXECUTE IMMEDIATE {}", literal(query))],
            Self::Script => &["BEGIN DECLARE round = 0; \
                BEGIN DECLARE EXIT HANDLER FOR USER_RAISED_EXCEPTION SET round = 1; \
                SELECT raise_error('first'); END; \
                rounds: WHILE round > 0 DO SET round = round + 1; \
                IF round = 3 THEN {query}; LEAVE rounds; END IF; END WHILE; END"],
            Self::TableFunction => &[
                "CREATE OR REPLACE TEMPORARY FUNCTION routed(wanted BOOLEAN DEFAULT true) \
                 RETURNS TABLE RETURN SELECT * FROM ({query}) WHERE wanted",
                "SELECT * FROM routed()",
            ],
            Self::AlteredView => &[
                "CREATE OR REPLACE TEMPORARY VIEW routed_view AS SELECT 1",
                "ALTER VIEW routed_view AS {query}",
                "SELECT * FROM session.routed_view",
            ],
            Self::Table(_) => &[
                "DROP TABLE IF EXISTS routed",
                "CREATE TABLE routed USING {format} AS {query}",
                "ALTER TABLE routed ADD COLUMN mark INT DEFAULT 7",
                "SELECT * EXCEPT (mark) FROM routed WHERE mark = 7",
            ],
            Self::MultiInsert => &[
                "DROP TABLE IF EXISTS routed",
                "CREATE TABLE routed USING parquet PARTITIONED BY (mark) \
                 AS SELECT *, 0 AS mark FROM ({query}) LIMIT 0",
                "FROM ({query}) \
                 INSERT INTO routed PARTITION (mark = 1) SELECT * WHERE c0 IS NULL \
                 INSERT OVERWRITE routed PARTITION (mark = 2) SELECT * WHERE c0 IS NOT NULL",
                "SELECT * EXCEPT (mark) FROM routed",
            ],
            Self::Deletion => &[
                "DROP TABLE IF EXISTS routed",
                "CREATE TABLE routed USING delta AS SELECT * FROM ({query}), VALUES (1), (2) AS m(mark)",
                "DELETE FROM routed WHERE mark = 2",
                "SELECT * EXCEPT (mark) FROM routed",
            ],
        };
        let format = if let Self::Table(format) = self { format } else { "" };
        templates
            .iter()
            .map(|it| it.replace("{format}", format).replace("{query}", query))
            .collect()
    }
}
