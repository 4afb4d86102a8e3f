use firesteel_types::DataType;

use crate::*;

const INFER: [(&str, &str); 2] = [("header", "true"), ("inferSchema", "true")];

fn detected(contents: &str) -> String {
    read("", "f.csv", contents, &[])
}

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
    assert_mentions(&read("csv", "f", text, &[("enforceSchema", "false")]), &["NOT_IMPLEMENTED"]);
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
fn files_as_people_save_them_read_like_their_clean_twin() {
    let expected =
        "zip string, kg double, day date\n01234|1234.5|2024-01-31\n99999|-0.25|2024-02-01";
    for twin in [
        "zip,kg,day\n01234,1234.5,2024-01-31\n99999,-0.25,2024-02-01\n",
        "\u{feff}zip;kg;day\r\n01234;1.234,50;31.01.2024\r\n\r\n99999;-0,25;1.2.2024\r\n;;\r\n",
        "sep=|\rzip|kg|day|\r01234|1 234.5|1/31/2024|\r99999|−0.25|2/1/2024|",
        "Report\nBy,me\n\nzip, kg, day\n01234, \"1,234.50\", 31 Jan 2024\n99999, -2.5e-1, 1 Feb 2024\n",
        "Report\t\t\nzip\tkg\tday\n01234\t1234,5\t2024/01/31\n99999\t-0,25\t2024/02/01\n",
    ] {
        assert_eq!(detected(twin), expected, "{twin}");
    }
}

#[test]
fn both_ways_of_escaping_quotes_are_found() {
    let expected = "s string, n bigint\nsay \"a\",\nb|1";
    assert_eq!(detected("s,n\n\"say \"\"a\"\",\nb\",1\n"), expected);
    assert_eq!(detected("s,n\n\"say \\\"a\\\",\r\nb\",1\n"), expected);
}

#[test]
fn what_cannot_be_known_or_held_exactly_stays_text() {
    let text = "d;n;phone;t\n01/02/2024;1,234;+491701234;2024-01-01 00:00:00.0000001\n";
    assert!(detected(text).starts_with("d string, n string, phone string, t string\n"));
    let settled = read("", "f.csv", text, &[("dateFormat", "dd/MM/yyyy"), ("locale", "de")]);
    assert_mentions(&settled, &["\n2024-02-01|1.234|"]);
    let wide = "a,b\n0.1234567890123456789,9007199254740993\n1,0.5\n";
    assert!(detected(wide).starts_with("a decimal(20,19), b decimal(17,1)\n"));
}

#[test]
fn a_first_row_like_the_others_is_data() {
    assert_eq!(detected("a,1\nb,2\n"), "_c0 string, _c1 bigint\na|1\nb|2");
    assert_eq!(detected(",x\na,b\n"), "_c0 string, x string\na|b");
}

#[test]
fn a_doubtful_file_is_an_error_and_never_a_guess() {
    assert_mentions(&detected("a,b\n1,2\n3,4,5\n6,7\n"), &["f.csv", "line 3", "3 cells"]);
    assert_mentions(&detected("a,b\nx,y,z\nu,v,w\n"), &["line 2", "3 cells"]);
    assert_mentions(&detected("price\n1,5\n2,5\n"), &["line 2", "sep"]);
    assert_mentions(&detected("a,b\n1,\"cut"), &["line 2", "never closed"]);
    let totals = "k,n\n1,2\n2,3\nTotal,5\n";
    assert_mentions(&detected(totals), &["totalRow"]);
    assert_eq!(read("", "f.csv", totals, &[("totalRow", "skip")]), "k bigint, n bigint\n1|2\n2|3");
    assert_mentions(&detected("k,n\n1,2\nTotal,5\n2,3\n"), &["k string", "Total|5"]);
}

#[test]
fn only_the_last_row_is_skipped_as_a_total() {
    let skipped = |text: &str| read("", "f.csv", text, &[("totalRow", "skip")]);
    assert_eq!(skipped("k,n\na,5\nTotal,5\nTotal,5\n"), "k string, n bigint\na|5\nTotal|5");
    // It has several parts.
    let long =
        format!("\u{feff}k,n\nTotal,5\n{}Total,5\n", format!("{:a<4000},0\n", "").repeat(1200));
    let rows = skipped(&long);
    assert_eq!((rows.matches("Total").count(), rows.lines().count()), (1, 1202));
}

#[test]
fn detected_files_are_matched_by_name() {
    let folder = Folder::new();
    folder.write("a.csv", "x,y\n1,2\n");
    folder.write("b.CSV", "Y;z\n2.5;w\n");
    let expected = "x bigint, y double, z string\n1|2.0|NULL\nNULL|2.5|w";
    assert_eq!(show(folder.open("", "*")), expected);
}
