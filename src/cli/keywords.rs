//! The words of SQL that are coloured, completed and offered for a misspelling.

const KEYWORDS: &str = "\
    ADD ALL ALTER ANALYZE AND ANTI ANY ARRAY AS ASC BETWEEN BIGINT BINARY BOOLEAN BY CACHE CASCADE \
    CASE CAST CLEAR CLUSTER CODEGEN COLUMN COLUMNS COMMENT COMPUTE CREATE CROSS CUBE CURRENT \
    DATABASE DATABASES DATE DECIMAL DECLARE DEFAULT DESC DESCRIBE DIRECTORY DISTINCT DISTRIBUTE \
    DIV DOUBLE DROP ELSE END ESCAPE EXCEPT EXISTS EXPLAIN EXTENDED EXTERNAL FALSE FILTER FIRST \
    FLOAT FOLLOWING FOR FORMATTED FROM FULL FUNCTION FUNCTIONS GLOBAL GROUP GROUPING HAVING IF \
    IGNORE ILIKE IN INNER INSERT INT INTEGER INTERSECT INTERVAL INTO IS JOIN LAST LATERAL LAZY \
    LEFT LIKE LIMIT LOCATION MAP NATURAL NOT NULL NULLS OFFSET ON OPTIONS OR ORDER OUTER OVER \
    OVERWRITE PARTITION PARTITIONED PARTITIONS PIVOT PRECEDING RANGE RECURSIVE REFRESH RENAME \
    REPLACE RESET RETURN RETURNS RIGHT RLIKE ROLLUP ROW ROWS SCHEMA SELECT SEMI SET SETS SHOW \
    SMALLINT SORT STATISTICS STRING STRUCT TABLE TABLES TABLESAMPLE TBLPROPERTIES TEMP TEMPORARY \
    THEN TIMESTAMP TINYINT TO TRUE TRUNCATE UNBOUNDED UNCACHE UNION UNPIVOT USE USING VALUES \
    VARIABLE VIEW VIEWS WHEN WHERE WINDOW WITH";

/// They win over other keywords that are as near: `form` is FROM rather than FOR.
const MOST_USED: [&str; 7] = ["SELECT", "FROM", "WHERE", "GROUP", "ORDER", "JOIN", "TABLE"];

pub fn all() -> impl Iterator<Item = &'static str> {
    KEYWORDS.split(' ')
}

pub fn contains(word: &str) -> bool {
    all().any(|keyword| keyword.eq_ignore_ascii_case(word))
}

/// The keyword that is one slip of the fingers away from `word`.
pub fn misspelled_as(word: &str) -> Option<&'static str> {
    // Nearly every shorter word is that close to some keyword.
    if word.len() < 4 || contains(word) {
        return None;
    }
    let word = word.to_ascii_uppercase();
    MOST_USED.into_iter().chain(all()).find(|keyword| strsim::osa_distance(keyword, &word) == 1)
}
