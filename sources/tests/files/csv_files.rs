use firesteel_types::DataType;

use crate::*;

const INFER: [(&str, &str); 2] = [("header", "true"), ("inferSchema", "true")];

#[test]
fn without_options_spark_reads_strings_and_no_header() {
    let shown = read("csv", "f", "a,b\n\n\"x \\\"y\\\", z\", 1\n\"p\"q,\"\"\nshort\n", &[]);
    assert_eq!(shown, "_c0 string, _c1 string\na|b\nx \"y\", z| 1\n\"p\"q|NULL\nshort|NULL");
}

#[test]
fn spark_infers_the_lowest_type_of_each_column() {
    let text = "i,l,n,n,,t,b\n007,1,1,1,2024-02-29,2024-02-29,TRUE\n\
                -1,3000000000,99999999999999999999,1e1,,2024-03-01 01:02:03,false\n";
    let expected = "i int, l bigint, n2 decimal(20,0), n3 double, _c4 date, t timestamp, b boolean\n\
                    7|1|1|1.0|2024-02-29|2024-02-29 00:00:00|true\n\
                    -1|3000000000|99999999999999999999|10.0|NULL|2024-03-01 01:02:03|false";
    assert_eq!(read("csv", "f", text, &INFER), expected);
}

#[test]
fn spark_infers_past_a_repeated_header_and_takes_few_spellings_of_numbers() {
    let shown = read("csv", "f", "a,b,c\n1.,\"1,234\",inf\na,b,c\n2,5,1\n", &INFER);
    assert_eq!(shown, "a decimal(1,0), b string, c string\n1|1,234|inf\nNULL|b|c\n2|5|1");
}

#[test]
fn options_name_separators_markers_and_patterns() {
    let options = [
        ("sep", "::"),
        ("comment", "#"),
        ("nullValue", "-"),
        ("dateFormat", "dd MMM yy"),
        ("timestampFormat", "yyyyMMdd hh:mm a"),
        ("timeZone", "+02:00"),
    ];
    let text = "# \"note\nd::t::s\n03 feb 99::20240131 12:30 AM::a:b\n-::-::-\n";
    let expected =
        "d date, t timestamp, s string\n2099-02-03|2024-01-30 22:30:00|a:b\nNULL|NULL|NULL";
    assert_eq!(read("csv", "f", text, &[&INFER[..], &options].concat()), expected);
}

#[test]
fn a_quote_that_is_not_escaped_is_handled_as_the_option_says() {
    let text = "x,y\n\"a\"b,c\nd\",e\n";
    let with = |handling| {
        let options =
            [("header", "true"), ("multiLine", "true"), ("unescapedQuoteHandling", handling)];
        read("csv", "f", text, &options)
    };
    assert_eq!(with("STOP_AT_CLOSING_QUOTE"), "x string, y string\na\"b,c\nd|e");
    assert_eq!(with("SKIP_VALUE"), "x string, y string\nNULL|c\nd\"|e");
    assert_mentions(&with("RAISE_ERROR"), &["line 2", "RAISE_ERROR"]);
    assert_mentions(&with("BACK_TO_DELIMITER"), &["NOT_IMPLEMENTED", "multiLine"]);
}

#[test]
fn a_variant_has_no_narrower_type_than_the_cells_above_it() {
    let folder = Folder::new();
    folder.write("f", "a,b\n1,x\n1.5,2\ntrue\n");
    let open = |options: &[_], fields| show(folder.open_with("csv", "f", options, fields));
    let options = [("header", "true"), ("singleVariantColumn", "v"), ("mode", "DROPMALFORMED")];
    let rows = r#"v variant {"a":1,"b":"x"} {"a":1.5,"b":"2"}"#;
    assert_eq!(open(&options, None).replace('\n', " "), rows);
    assert_mentions(&open(&options[1..], None), &[r#"{"_c0":"a","_c1":"b"}"#, r#"{"_c0":"true"}"#]);
    let fields = [Field::new("a", DataType::Variant), Field::new("b", DataType::Int)];
    assert_eq!(open(&options[..1], Some(&fields)), "a variant, b int\n1|NULL\n1.5|2\ntrue|NULL");
}

#[test]
fn the_mode_decides_what_becomes_of_a_bad_record() {
    let folder = Folder::new();
    folder.write("f", "1,a\n300,b\n3,c,d\n");
    let fields =
        [("n", DataType::Byte), ("_corrupt_record", DataType::String), ("s", DataType::String)];
    let fields = fields.map(|(name, data_type)| Field::new(name, data_type));
    let rows = |mode| show(folder.open_with("csv", "f", &[("mode", mode)], Some(&fields)));
    assert!(rows("permissive").ends_with("\n1|NULL|a\nNULL|300,b|b\n3|3,c,d|c"));
    assert!(rows("DROPMALFORMED").ends_with("string\n1|NULL|a"));
    assert_mentions(&rows("FAILFAST"), &["line 2", "'300'", "`n`", "mode"]);
}

#[test]
fn only_the_columns_that_are_read_make_a_record_malformed() {
    let folder = Folder::new();
    folder.write("f", "1,10\n2,oops\n3\n");
    let fields =
        [("id", DataType::Int), ("n", DataType::Int), ("_corrupt_record", DataType::String)];
    let fields = fields.map(|(name, data_type)| Field::new(name, data_type));
    let corrupt = |options: &[(&str, &str)], columns: &[usize]| {
        let table = folder.open_with("csv", "f", options, Some(&fields)).unwrap();
        let rows = scan(&table, columns, Vec::new()).unwrap();
        Vec::from_iter(rows.iter().map(|row| !row[columns.len() - 1].is_null()))
    };
    assert_eq!(corrupt(&[], &[0, 2]), [false, false, false]);
    assert_eq!(corrupt(&[], &[1, 2]), [false, true, false]);
    assert_eq!(corrupt(&[], &[2]), [false, true, true]);
    assert_eq!(corrupt(&[("multiLine", "true")], &[0, 2]), [false, false, true]);
}

#[test]
fn only_the_given_or_first_line_end_ends_a_record() {
    let rows = |text: &str, options: &[(&str, &str)]| {
        read("csv", "f", text, options).split_once('\n').unwrap().1.to_owned()
    };
    let multi_line = ("multiLine", "true");
    assert_eq!(rows("1,a\rb\n2,\"c\rd\"\r\n", &[("lineSep", "\n")]), "1|a\rb\n2|c\rd");
    assert_eq!(rows("1,a\nb¶2,\"c¿\nd\"¶¶", &[("lineSep", "¶")]), "1|a\nb\n2|c¿\nd");
    assert_eq!(rows("1,\"a~b\"~2,c", &[("lineSep", "~"), multi_line]), "1|a~b\n2|c");
    assert_eq!(rows("1,\"a\r\nb\"\n2,c\rd\n", &[multi_line]), "1|a\r\nb\n2|c\rd");
    assert_eq!(rows("1,\"a\r\nb\"\r\n2,c\nd\r\n", &[multi_line]), "1|a\nb\n2|c\nd");
    assert_eq!(rows("1,a\r\n\x1a", &[]), "1|a");
}

#[test]
fn digits_of_other_scripts_are_numbers_and_a_zone_is_no_wall_clock() {
    let shown = read("csv", "f", "１２,١٢\n7,3\n", &[("inferSchema", "true")]);
    assert_eq!(shown, "_c0 int, _c1 int\n12|12\n7|3");
    let folder = Folder::new();
    folder.write("f", "2021-03-04T05:06:07Z, 2.5,inf\n2021-03-04T05:06:07,１２.５,1\n");
    let types = [DataType::TimestampNtz, DataType::decimal(3, 1), DataType::Double];
    let fields =
        Vec::from_iter(["t", "n", "x"].into_iter().zip(types).map(|it| Field::new(it.0, it.1)));
    for options in [&[][..], &[("timestampNTZFormat", "yyyy-MM-dd'T'HH:mm:ss[XXX]")]] {
        let shown = show(folder.open_with("csv", "f", options, Some(&fields)));
        assert!(shown.ends_with("\nNULL|2.5|Infinity\n2021-03-04 05:06:07|12.5|1.0"), "{shown}");
    }
}

#[test]
fn options_that_check_a_file_are_honoured_or_refused() {
    let (folder, checks) = (Folder::new(), [("header", "true"), ("enforceSchema", "false")]);
    folder.write("a", "x,y\n1,2\n");
    folder.write("b", "X,Y\n3,4\n");
    assert_eq!(show(folder.open_with("csv", "*", &checks, None)), "x string, y string\n1|2\n3|4");
    folder.write("c", "y,x\n6,5\n");
    assert_mentions(&show(folder.open_with("csv", "*", &checks, None)), &["/c", "enforceSchema"]);
    for (name, enough, too_few) in [("maxColumns", "2", "1"), ("maxCharsPerColumn", "3", "2")] {
        assert!(read("csv", "f", "äöü,b\n", &[(name, enough)]).ends_with("äöü|b"));
        assert_mentions(&read("csv", "f", "äöü,b\n", &[(name, too_few)]), &["line 1", name]);
    }
    assert_mentions(&read("csv", "f", "a\n", &[("skipRows", "1")]), &["INVALID_OPTIONS"]);
}

#[test]
fn options_name_nan_and_the_infinities() {
    let words = [("nanValue", "nan"), ("positiveInf", "up"), ("negativeInf", "down")];
    let shown = read("csv", "f", "x\nnan\nup\ndown\n1.5\n", &[&INFER[..], &words].concat());
    assert_eq!(shown, "x double\nNaN\nInfinity\n-Infinity\n1.5");
}
