use firesteel_types::{DataType, Value};

use super::{parse_expression, parse_schema, parse_statement, statement_end};
use crate::Statement;
use crate::unresolved::{Expression, ExpressionKind, Query, Relation};

fn query(sql: &str) -> Query {
    match parse_statement(sql) {
        Ok(Statement::Query(query)) => query,
        other => panic!("{sql}: {other:?}"),
    }
}

fn expression(sql: &str) -> Expression {
    match query(&format!("SELECT {sql}")).relation() {
        Relation::Select(select) => select.items[0].clone(),
        other => panic!("{sql}: {other:?}"),
    }
}

fn literal(sql: &str) -> (Value, String) {
    match &expression(sql).kind {
        ExpressionKind::Literal(value, data_type) => (value.clone(), data_type.to_string()),
        other => panic!("{sql}: {other:?}"),
    }
}

/// The class, line and column of the error.
fn failure(sql: &str) -> (String, usize, usize) {
    let error = parse_statement(sql).unwrap_err().located_in(sql);
    let position = error.position().unwrap_or_else(|| panic!("{error} has no place"));
    (error.class().to_owned(), position.line, position.column)
}

#[test]
fn operators_bind_as_in_spark() {
    for (sql, parsed) in [
        ("a || b * c || d", "((a || (b * c)) || d)"),
        ("a | b ^ c & d << e + f", "(a | (b ^ (c & (d << (e + f)))))"),
        ("a >>> 1 > b >> 2", "((a >>> 1) > (b >> 2))"),
        ("NOT a = b IS NULL OR c AND d", "((NOT ((a = b) IS NULL)) OR (c AND d))"),
        ("a BETWEEN b AND c AND d", "((a BETWEEN b AND c) AND d)"),
        ("-a[0].b::int", "(- CAST(a[0].b AS INT))"),
        ("a -1", "(a - 1)"),
        ("a NOT LIKE ALL ('x', 'y')", "(NOT a LIKE ANY ('x', 'y'))"),
        ("exists(a, (x, i) -> x > i)", "exists(a, (x, i) -> (x > i))"),
        ("trim(LEADING 'x' FROM a)", "ltrim('x', a)"),
        ("substring(a FROM 1 FOR b)", "substring(a, 1, b)"),
        ("position('x' IN a)", "locate('x', a)"),
    ] {
        assert_eq!(expression(sql).to_string(), parsed);
    }
}

#[test]
fn numbers_take_the_narrowest_type_or_that_of_their_suffix() {
    for (sql, value, data_type) in [
        ("-2147483648", -2147483648, "int"),
        ("2147483648", 2147483648, "bigint"),
        ("9223372036854775808", 9223372036854775808, "decimal(19,0)"),
        ("-128Y", -128, "tinyint"),
        ("0.050", 50, "decimal(3,3)"),
        ("12.", 12, "decimal(2,0)"),
        ("1.5e2BD", 150, "decimal(3,0)"),
        ("INTERVAL 1 YEAR -2 MONTHS", 10, "interval year to month"),
        ("INTERVAL -'1:30' MINUTE TO SECOND", -90_000_000, "interval minute to second"),
        ("INTERVAL '1 week 1 hour'", 169 * 3_600_000_000, "interval day to hour"),
    ] {
        assert_eq!(literal(sql), (Value::Int(value), data_type.to_owned()), "{sql}");
    }
    assert_eq!(literal("1e1"), (Value::Float(10.0), "double".to_owned()));
    assert_eq!(expression("1st").as_identifier().map(|name| &**name), Some("1st"));
}

#[test]
fn strings_are_unescaped_unless_raw() {
    for (sql, text) in [
        (r#"'a\tb\'' "c""#, "a\tb'c"),
        (r"'it''s'", "it's"),
        (r"r'\n'", r"\n"),
        (r"'\%\_\q'", r"\%\_q"),
        (r"'\u00e9\101\uD83D\uDE00\U0001F600'", "éA😀😀"),
    ] {
        assert_eq!(literal(sql).0, Value::new(text), "{sql}");
    }
    assert_eq!(literal("X'10a'").0, Value::new(&[1_u8, 10][..]));
}

#[test]
fn keywords_are_names_where_no_clause_follows() {
    assert_eq!(
        query("SELECT order, 1 limit, end year FROM group window, values ORDER BY by")
            .to_string()
            .lines()
            .nth(1),
        Some("  Select order, 1 AS limit, end AS year"),
    );
}

#[test]
fn intersect_binds_tighter_and_unions_are_flat() {
    let tree = query("TABLE a UNION ALL TABLE b UNION (TABLE c) INTERSECT TABLE d LIMIT 1");
    let lines =
        "Limit 1\n  Union\n    Table a\n    Table b\n    Intersect\n      Table c\n      Table d\n";
    assert_eq!(tree.to_string(), lines);
}

#[test]
fn a_parenthesis_opens_a_query_only_if_it_holds_nothing_else() {
    assert!(matches!(expression("((SELECT 1) + 1)").kind, ExpressionKind::Infix("+")));
    let union = expression("((SELECT 1) UNION (SELECT 2))");
    assert!(matches!(union.kind, ExpressionKind::ScalarSubquery(_)));
    assert!(query("FROM ((SELECT 1) a JOIN b)").to_string().starts_with("Join"));
}

#[test]
fn types_nest_and_have_synonyms() {
    let fields = parse_schema("a ARRAY<MAP<LONG, DEC(5)>>, `b c`: STRUCT<d VARCHAR(3)>").unwrap();
    let text = DataType::Struct(fields.into()).to_string();
    assert_eq!(text, "struct<a:array<map<bigint,decimal(5,0)>>,b c:struct<d:string>>");
}

#[test]
fn a_setting_keeps_its_text() {
    let Ok(Statement::Set { key, value }) = parse_statement("SET a.b = Europe/Paris, x=1;") else {
        panic!("not a SET");
    };
    assert_eq!((&*key, &*value), ("a.b", "Europe/Paris, x=1"));
}

#[test]
fn a_statement_ends_outside_quotes_and_comments() {
    let first = "SELECT ';', `;`, '\\';', r'\\' -- ;\n /* ; /* ; */ ; */";
    assert_eq!(statement_end(&format!("{first}; SELECT 2;")), Some(first.len()));
    assert_eq!(statement_end("SELECT 'open;"), None);
}

#[test]
fn a_script_ends_after_its_last_end() {
    for script in [
        "BEGIN END",
        "begin not atomic begin select 1; end; end",
        "BEGIN a: BEGIN b: LOOP BEGIN LEAVE a; END; END LOOP b; END a; END",
        "BEGIN IF x THEN BEGIN END; ELSE BEGIN END; END IF; CASE WHEN x THEN BEGIN END; END CASE; END",
        "BEGIN SELECT begin, end, CASE WHEN a THEN begin ELSE end END FROM t; SELECT :end; END",
        "BEGIN DECLARE EXIT HANDLER FOR NOT FOUND BEGIN SELECT 1; END; WHILE x DO BEGIN END; END WHILE; END",
        "BEGIN REPEAT BEGIN END; UNTIL x END REPEAT; a mistake; END",
        "top: BEGIN SELECT 1; END top",
        "BEGIN",
        "BEGIN TRANSACTION",
        "SELECT CASE WHEN a THEN begin END",
    ] {
        assert_eq!(statement_end(&format!("{script}; SELECT 2;")), Some(script.len()), "{script}");
    }
    assert_eq!(statement_end("BEGIN SELECT 1; BEGIN END;"), None);
}

#[test]
fn errors_have_a_class_and_a_place() {
    for (sql, class, line, column) in [
        ("SELECT a\nFROM t WHERE", "PARSE_SYNTAX_ERROR", 2, 13),
        ("SELECT 'é' b c", "PARSE_SYNTAX_ERROR", 1, 14),
        ("SELEC 1", "PARSE_SYNTAX_ERROR", 1, 1),
        ("SELECT 'open", "PARSE_SYNTAX_ERROR", 1, 8),
        ("SELECT a, FROM t", "TRAILING_COMMA_IN_SELECT", 1, 11),
        ("SELECT 1 /* open", "UNCLOSED_BRACKETED_COMMENT", 1, 10),
        ("SELECT 1 + 40000S", "INVALID_NUMERIC_LITERAL_RANGE", 1, 12),
        ("SELECT CAST(1 AS number)", "UNSUPPORTED_DATATYPE", 1, 18),
        ("SELECT INTERVAL 1 MONTH 1 DAY", "INVALID_INTERVAL_FORMAT", 1, 8),
        ("WITH a AS (TABLE t), A AS (TABLE t) TABLE a", "DUPLICATED_CTE_NAMES", 1, 22),
        ("SELECT 1 FROM t LATERAL VIEW trim", "PARSE_SYNTAX_ERROR", 1, 34),
    ] {
        assert_eq!(failure(sql), (class.to_owned(), line, column), "{sql}");
    }
}

#[test]
fn a_clause_is_no_expression() {
    assert_eq!(parse_expression("FROM t").unwrap_err().class(), "PARSE_SYNTAX_ERROR");
}

#[test]
fn nesting_is_limited_but_chains_are_not() {
    let nested =
        |open: &str, close: &str, n| format!("SELECT {}1{}", open.repeat(n), close.repeat(n));
    for (open, close, allowed) in [
        ("(SELECT ", ")", 2000),
        ("NOT ", "", 4000),
        ("- ", "", 4000),
        ("a[", "]", 4000),
        ("1 + ", "", 4000),
        ("CASE WHEN a THEN ", " END", 4000),
        ("1 EXCEPT SELECT ", "", 4000),
    ] {
        query(&nested(open, close, allowed));
        assert_eq!(
            failure(&nested(open, close, 20_000)).0,
            "FAILED_TO_PARSE_TOO_COMPLEX",
            "{open}"
        );
    }
    assert_eq!(expression(&["a"; 20_000].join(" OR ")).args.len(), 20_000);
    query(&["SELECT 1"; 20_000].join(" UNION ALL "));
}

#[test]
fn no_prefix_or_gap_of_a_statement_panics() {
    let sql = "WITH w(x) AS (VALUES (1), (.5e1)) SELECT /*+ H(w) */ s.* EXCEPT (a), trim(BOTH 'é' FROM x), \
               sum(x) FILTER (WHERE x IN (1)) OVER (ORDER BY x ROWS 1 PRECEDING), INTERVAL '1' DAY, '\\u00e9' \
               FROM w NATURAL JOIN (SELECT ?::map<int,int>) s PIVOT (f(x) FOR x IN (1)) GROUP BY CUBE(x)";
    query(sql);
    for (cut, _) in sql.char_indices() {
        let rest = sql[cut..].split_once(' ').map_or("", |(_, rest)| rest);
        for damaged in [&sql[..cut], &sql[cut..], &format!("{}{rest}", &sql[..cut])] {
            let class = parse_statement(damaged).err().map(|error| error.class().to_owned());
            assert_ne!(class.as_deref(), Some("INTERNAL_ERROR"), "{damaged}");
        }
    }
}

#[test]
fn computed_identifiers_wait_for_their_values_from_the_inside_out() {
    let sql = "SELECT IDENTIFIER(IDENTIFIER(a)), IDENTIFIER('plain') FROM IDENTIFIER(b)";
    let mut statement = parse_statement(sql).unwrap();
    for (arguments, values) in [(vec!["a", "b"], vec!["c", "db.t"]), (vec!["c"], vec!["d"])] {
        let Statement::Unresolved(waiting) = statement else { panic!("{statement:?}") };
        assert_eq!(Vec::from_iter(waiting.arguments().map(ToString::to_string)), arguments);
        statement =
            waiting.resolve(sql, values.into_iter().map(String::from).collect(), None).unwrap();
    }
    let Statement::Query(resolved) = statement else { panic!("{statement:?}") };
    assert_eq!(resolved.to_string(), query("SELECT d, plain FROM db.t").to_string());
    assert_eq!(failure("SELECT IDENTIFIER(a) FROM t WHERE").0, "PARSE_SYNTAX_ERROR");
}
