use firesteel_types::DataType;

use super::*;

const ROWS: (&str, &str) = ("rowTag", "r");

fn read_as(contents: &str, mode: &str) -> String {
    let folder = Folder::new();
    folder.write("f", contents);
    let fields = [Field::new("a", DataType::Int), Field::new("_corrupt_record", DataType::String)];
    show(folder.open_with("xml", "f", &[ROWS, ("mode", mode)], Some(&fields)))
}

#[test]
fn rows_are_found_at_any_depth_and_give_the_schema() {
    let text = "<?xml version='1.0'?>\n<!-- <r>no</r> -->\n<rs>\n<r id='1'><a>1</a><b>x</b><b/></r>\n\
                <g><r id='2'><a>2.5</a><r>in</r></r></g><r/>\n</rs>\n";
    let expected = "_id bigint, a double, b array<string>, r string\n\
                    1|1.0|[x, ]|NULL\n2|2.5|NULL|in\nNULL|NULL|NULL|NULL";
    assert_eq!(read("xml", "f", text, &[ROWS]), expected);
    assert_eq!(read("", "f.xml", text, &[ROWS]), expected);
    assert_mentions(&read("", "f.xml", text, &[]), &["XML_ROW_TAG_MISSING"]);
    assert_mentions(&read("xml", "f", text, &[("rowTag", "R")]), &["UNABLE_TO_INFER", "<R>"]);
}

#[test]
fn a_prefix_is_part_of_the_row_tag_unless_it_is_ignored() {
    let text = "<rs><n:r><n:a>1</n:a></n:r><r><a>2</a></r></rs>";
    assert_eq!(read("xml", "f", text, &[("rowTag", "n:r")]), "n:a bigint\n1");
    assert_eq!(read("xml", "f", text, &[ROWS, ("ignoreNamespace", "true")]), "a bigint\n1\n2");
}

#[test]
fn a_bad_record_spoils_no_other() {
    let text =
        "<rs>\n<r><a>1</a></r>\n<r><a>x</a></r>\n<r><a>2</b></r></x>\n<r><a>3</a></r><r><a>4";
    let schema = "a int, _corrupt_record string";
    assert_eq!(
        read_as(text, "PERMISSIVE"),
        format!(
            "{schema}\n1|NULL\nNULL|<r><a>x</a></r>\nNULL|<r><a>2</b></r>\nNULL|</x>\n3|NULL\n\
             NULL|<r><a>4"
        )
    );
    assert_eq!(read_as(text, "DROPMALFORMED"), format!("{schema}\n1|NULL\n3|NULL"));
    assert_mentions(&read_as(text, "FAILFAST"), &["line 3: 'x' in `a` is no int"]);
    assert_mentions(&read_as("<rs><r/>", "FAILFAST"), &["'rs' is never closed"]);
    assert!(read("xml", "f", text, &[ROWS]).starts_with("_corrupt_record string, a string\n"));
}

#[test]
fn the_declaration_names_the_character_set_unless_an_option_does() {
    let declaring = |name: &str| {
        [format!("<?xml version='1.0' encoding='{name}'?><r><b>").as_bytes(), b"\xe9</b></r>"]
            .concat()
    };
    assert_eq!(read("xml", "f", declaring("ISO-8859-1"), &[ROWS]), "b string\né");
    assert_eq!(
        read("xml", "f", declaring("UTF-8"), &[ROWS, ("encoding", "latin1")]),
        "b string\né"
    );
    assert_mentions(&read("xml", "f", declaring("UTF-8"), &[ROWS]), &["not UTF-8"]);
    assert_mentions(&read("xml", "f", declaring("Martian"), &[ROWS]), &["Martian"]);
    let wide = Vec::from_iter("<r><b>é</b></r>".encode_utf16().flat_map(u16::to_be_bytes));
    assert_eq!(read("xml", "f", wide, &[ROWS]), "b string\né");
}

#[test]
fn rows_may_straddle_the_reads_of_a_large_file() {
    let rows =
        String::from_iter((0..20_000).map(|n| format!("<r n='{n}'><!-- é --><s>é</s></r>\n")));
    let folder = Folder::new();
    folder.write("f", format!("<rs>{rows}</rs>"));
    let table = folder.open_with("xml", "f", &[ROWS, ("mode", "FAILFAST")], None).unwrap();
    assert!(column(&table, 0).iter().map(|value| value.datum().as_i64()).eq(0..20_000));
}

#[test]
fn records_may_be_lines_or_variants() {
    let declared = "<?xml version='1.0' encoding='latin1'?><x>é</x>";
    assert_eq!(read("xml", "f", declared, &[ROWS, ("multiLine", "false")]), "_VALUE string\né");
    let text = "<x><a>1</a></x>\n\n<r k='v'/>\n";
    assert_eq!(
        read("xml", "f", text, &[ROWS, ("multiLine", "false")]),
        "_k string, a bigint\nNULL|1\nv|NULL"
    );
    let variants = read("xml", "f", text, &[ROWS, ("singleVariantColumn", "v")]);
    assert_eq!(variants, "v variant\n{\"_k\":\"v\"}");
}
