use firesteel_plan::logical::{Node, Plan};

use crate::testing::{analyzed, context, try_analyze};

const TABLES: &str = "
    t(a int not null, b bigint, s string, price decimal(15,2), day date, p struct<x:int,y:string>)
    u(a int, c double)
    v as select a + 1 as next from t
    broken as select nothing from t
    circle as select * from circle
";

fn plan(sql: &str) -> Plan {
    analyzed(TABLES, sql).0
}

fn columns(sql: &str) -> String {
    let plan = plan(sql);
    let columns =
        plan.output().iter().map(|column| format!("{} {}", column.name, column.data_type));
    columns.collect::<Vec<_>>().join("; ")
}

fn parameters(sql: &str) -> String {
    let parameters = try_analyze(TABLES, sql, &mut context()).unwrap().parameters;
    parameters.iter().map(|of| of.data_type.to_string()).collect::<Vec<_>>().join(" ")
}

#[test]
fn columns_have_sparks_names_and_types() {
    for (sql, expected) in [
        (
            "SELECT T.A, p.x, CAST(b AS int), a + 1, 'x' FROM t",
            "A int; x int; b int; (a + 1) int; x string",
        ),
        (
            "SELECT count(*), SUM(t.a), max(s || 'x') FROM t",
            "count(1) bigint; sum(a) bigint; max(concat(s, x)) string",
        ),
        ("SELECT a <> 1 OR b IS NULL FROM t", "((NOT (a = 1)) OR (b IS NULL)) boolean"),
        (
            "SELECT price * 2, price * (1 + 1) FROM t",
            "(price * 2) decimal(17,2); (price * (1 + 1)) decimal(26,2)",
        ),
        ("SELECT * EXCEPT (a, b, s, price, day, p.x) FROM t", "p struct<y:string>"),
        (
            "SELECT *, u.* FROM v FULL JOIN u ON true JOIN u w USING (c, a)",
            "c double; a int; next int; c double; a int",
        ),
        ("SELECT a AS x, x + 1L AS y FROM t", "x int; y bigint"),
        ("SELECT a FROM t UNION SELECT c FROM u", "a double"),
        ("VALUES (1, NULL), (2.5, 'x')", "col1 decimal(11,1); col2 string"),
        ("FROM u PIVOT (sum(c) FOR a IN (1, 2 two))", "1 double; two double"),
        ("FROM u UNPIVOT (v FOR k IN (a, c))", "k string; v double"),
    ] {
        assert_eq!(columns(sql), expected, "{sql}");
    }
}

#[test]
fn a_name_shows_what_the_parts_of_its_item_have_turned_out_to_be() {
    for (item, expected) in [
        ("1 + day", "date_add(day, 1)"),
        ("day - a", "date_sub(day, a)"),
        ("day - INTERVAL 2 DAY", "date_add(day, (- extractansiintervaldays(INTERVAL '2' DAY)))"),
        ("INTERVAL 1 YEAR + day", "day + INTERVAL '1' YEAR"),
        ("a * INTERVAL 1 YEAR", "(INTERVAL '1' YEAR * a)"),
        ("a > -1.5 OR 1.5 > a OR price > 1.5", "(((a > -2) OR (2 > a)) OR (price > 1.5))"),
        ("TIMESTAMP '2020-1-2'", "TIMESTAMP '2020-01-02 00:00:00'"),
        ("to_char(day, 'y')", "date_format(day, y)"),
        ("p['x'] + p.x + t.a", "((p.x + p.x) + a)"),
        ("struct(p.*)", "struct(p.x AS x, p.y AS y)"),
        ("hash(* EXCEPT (price, day, p))", "hash(a, b, s)"),
        ("mask(s, otherChar => '-', lowerChar => 'q')", "mask(s, X, q, n, -)"),
        ("s NOT LIKE ANY ('a', 'b')", "notlikeany(s)"),
        ("upper(earlier)", "upper(lateralAliasReference(earlier))"),
        ("(SELECT max(c) FROM u WHERE c = b)", "scalarsubquery(b)"),
        ("CAST(array(a) AS ARRAY<STRING>)", "array(a)"),
        ("0.00000012", "1.2E-7"),
        (
            "count(*) OVER w",
            "count(1) OVER (PARTITION BY a ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)",
        ),
    ] {
        let sql = format!("SELECT s AS earlier, {item} FROM t WINDOW w AS (PARTITION BY t.a)");
        let found = columns(&sql);
        assert!(found.starts_with(&format!("earlier string; {expected} ")), "{found}");
    }
}

#[test]
fn every_column_that_a_plan_uses_is_defined_below() {
    for sql in [
        "SELECT a + 1 AS k, sum(b) total, total + k FROM t GROUP BY k HAVING total > 0 ORDER BY max(s)",
        "SELECT a + 1 AS a FROM t GROUP BY a + 1 HAVING a > 1 ORDER BY a",
        "SELECT a + 1 AS a FROM t GROUP BY a + 1 HAVING a + 1 > 1",
        "SELECT DISTINCT a + b FROM t ORDER BY 1",
        "SELECT nullif(a + 1, 2) FROM t GROUP BY nullif(a + 1, 2)",
        "SELECT a, grouping(a), sum(a), (SELECT max(c) FROM u WHERE u.a = t.a) FROM t GROUP BY CUBE(a, b) ORDER BY a",
        "SELECT a FROM t GROUP BY a HAVING EXISTS (SELECT 1 FROM u WHERE c > max(t.b))",
        "SELECT * FROM t, LATERAL (SELECT t.a, (SELECT max(c + k) FROM u) FROM (SELECT b AS k)) ORDER BY ALL",
        "SELECT a, count(*) FROM t GROUP BY ALL ORDER BY 2",
        "SELECT NOT a IN (SELECT c FROM u) FROM t GROUP BY a IN (SELECT c FROM u) HAVING count(*)",
        "SELECT p.x, x FROM t, u NATURAL JOIN u w",
    ] {
        assert!(plan(sql).free_columns().is_empty(), "{sql}");
    }
}

#[test]
fn each_use_of_a_relation_has_its_own_columns() {
    let plan = plan("WITH w AS (SELECT a, a FROM t) SELECT * FROM w, w x, v, v y");
    let ids: std::collections::HashSet<_> = plan.output().iter().map(|column| column.id).collect();
    assert_eq!(ids.len(), 6);
}

#[test]
fn equal_accumulators_are_shared() {
    let plan = plan("SELECT sum(c), sum(c) + 1, count(*), count(1) FROM u HAVING sum(c) > 0");
    assert!(
        plan.any(&mut |of| matches!(of.node(), Node::Aggregate { calls, .. } if calls.len() == 2))
    );
}

#[test]
fn only_a_guarantee_makes_a_column_non_nullable() {
    let nullable: Vec<_> =
        plan("SELECT a, b FROM t").output().iter().map(|of| of.nullable).collect();
    assert_eq!(nullable, [false, true]);
}

#[test]
fn parameters_take_a_roomy_type_from_their_place() {
    for (sql, expected) in [
        (
            "SELECT * FROM t WHERE a = ? AND ? < price AND s LIKE ? LIMIT ?",
            "bigint decimal(19,6) string bigint",
        ),
        ("SELECT * FROM t WHERE day BETWEEN :from AND :to OR :all", "date date boolean"),
        ("SELECT * FROM t WHERE :x IS NULL OR a IN (:x, :y)", "bigint bigint"),
        (
            "SELECT CAST(? AS tinyint), coalesce(?, c), c * ?, substring(?, ?) FROM u",
            "tinyint double double string int",
        ),
    ] {
        assert_eq!(parameters(sql), expected, "{sql}");
    }
}

#[test]
fn errors_have_a_class_and_point_at_the_cause() {
    // The place is marked with `^`.
    for (marked, class) in [
        ("SELECT ^z FROM t", "UNRESOLVED_COLUMN.WITH_SUGGESTION"),
        ("SELECT ^z", "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION"),
        ("SELECT ^a FROM t, u", "AMBIGUOUS_REFERENCE"),
        ("SELECT ^p.z FROM t", "FIELD_NOT_FOUND"),
        ("SELECT ^* IN (1) FROM u", "INVALID_USAGE_OF_STAR_OR_REGEX"),
        ("SELECT ^* IN (*)", "INVALID_USAGE_OF_STAR_OR_REGEX"),
        ("SELECT 1 FROM t, ^w", "TABLE_OR_VIEW_NOT_FOUND"),
        ("SELECT 1 FROM t JOIN ^broken", "UNRESOLVED_COLUMN.WITH_SUGGESTION"),
        ("SELECT 1 FROM ^circle", "RECURSIVE_VIEW"),
        ("WITH unused AS (SELECT ^z) SELECT 1", "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION"),
        ("SELECT ^summ(a) FROM t", "UNRESOLVED_ROUTINE"),
        ("SELECT 1 FROM t WHERE ^a = day", "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES"),
        ("SELECT 1 FROM t WHERE ^a", "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN"),
        ("SELECT 1 FROM t WHERE ^sum(a) > 0", "INVALID_WHERE_CONDITION"),
        ("SELECT a + ^b FROM t GROUP BY a", "MISSING_AGGREGATION"),
        ("SELECT ^a, sum(b) FROM t", "MISSING_GROUP_BY"),
        ("SELECT ^sum(max(b)) FROM t", "NESTED_AGGREGATE_FUNCTION"),
        ("SELECT a FROM t GROUP BY ^2", "GROUP_BY_POS_OUT_OF_RANGE"),
        ("SELECT DISTINCT a FROM t ORDER BY ^b", "UNRESOLVED_COLUMN.WITH_SUGGESTION"),
        ("SELECT 1 FROM t JOIN u USING (^b)", "UNRESOLVED_USING_COLUMN_FOR_JOIN"),
        ("SELECT 1 UNION ^SELECT 1, 2", "NUM_COLUMNS_MISMATCH"),
        ("SELECT 1 LIMIT ^-1", "INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE"),
        ("SELECT ^DATE '2021-02-30'", "INVALID_TYPED_LITERAL"),
        ("SELECT ^:x", "UNBOUND_SQL_PARAMETER"),
        ("SELECT :x + 1, ^? + 1", "INVALID_QUERY_MIXED_QUERY_PARAMETERS"),
    ] {
        let error = try_analyze(TABLES, &marked.replace('^', ""), &mut context()).unwrap_err();
        let place = error.position().map(|position| position.column - 1);
        assert_eq!((error.class(), place), (class, marked.find('^')), "{marked}");
    }
}

#[test]
fn the_nearest_name_is_suggested_first() {
    let error = try_analyze(TABLES, "SELECT prize FROM t", &mut context()).unwrap_err();
    assert!(error.message().contains("Did you mean `t.price` or"), "{error}");
}

#[test]
fn long_and_deep_queries_do_not_overflow_the_stack() {
    let deep = format!("SELECT {}a{} FROM t", "(SELECT ".repeat(250), " FROM t)".repeat(250));
    for sql in [deep, format!("SELECT {} FROM t", ["a"; 3000].join(" + "))] {
        assert_eq!(plan(&sql).output()[0].data_type.to_string(), "int");
    }
}
